//! Phases and cycles on the real allocator. Each test has zones of its own, and holds `alone()`
//! because some read the whole process.

mod all_threads;
mod arenas;
#[path = "../hosts/child.rs"]
mod child;
mod cycles;
#[cfg(feature = "cli")]
mod gate;
mod inputs;
mod runs;
#[cfg(feature = "cli")]
#[path = "../reports/support.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod support;
mod threads;

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

fn stats(name: &str) -> heapzones::PhaseStats {
    let stats = heapzones::Zone::named(name).phase_stats();
    stats.expect("the zone has had a run")
}

/// Not from a snapshot, whose own large blocks can add pages to the table of tags.
fn overhead() -> u64 {
    ALLOC.footprint().overhead
}

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the table of tags may add to `overhead` by chance: three pages for each of three new ranges
/// of addresses. A leak of one small record a run comes to more.
const TAG_PAGES: u64 = 9 * 4096;
