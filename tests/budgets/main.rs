//! Budgets and assertions, with the allocator installed. Each test has its own zones.

mod assertions;
mod limits;
mod threads;

use heapzones::{Zone, ZoneAlloc};
use std::hint::black_box;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// One block of exactly this size, unless it is refused.
fn try_block(size: usize) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    block.try_reserve_exact(size).ok()?;
    Some(black_box(block))
}

/// Whether an empty vector's block could be grown to this size.
fn grow(block: &mut Vec<u8>, size: usize) -> bool {
    black_box(block).try_reserve_exact(size).is_ok()
}

fn hard_zone(name: &str, limit: u64) -> Zone {
    let zone = Zone::named(name);
    zone.set_hard_budget(Some(limit));
    zone
}
