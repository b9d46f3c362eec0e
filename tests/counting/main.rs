//! Exact figures through the public API, with the allocator installed. Each test has its own zones.

mod futures;
mod inner;
mod racing;
mod scopes;
mod threads;
mod zones;

use heapzones::{StatsScope, Zone, ZoneAlloc};
use std::hint::black_box;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// The bound of a peak, for each thread.
const BOUND: u64 = 64 << 10;

/// One block of exactly this size.
fn block(size: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(size))
}

/// (current, max, total)
fn triple(zone: Zone) -> (u64, u64, u64) {
    let stats = zone.stats();
    (stats.current, stats.max, stats.total)
}

fn scope_triple(scope: &StatsScope) -> (u64, u64, u64) {
    let stats = scope.stats();
    (stats.current, stats.max, stats.total)
}
