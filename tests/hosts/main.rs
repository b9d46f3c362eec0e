//! The places where allocators crash or hang: teardown, fork, unloading, limits and long lives.
//!
//! Each test runs in a process of its own, so an abort or a hang fails only that test.

mod blocks;
#[cfg(unix)]
mod busy;
mod child;
#[cfg(unix)]
mod every_call;
mod footprint;
#[cfg(unix)]
mod fork;
mod growth;
mod limits;
mod long_lives;
mod startup;
mod threads;
// The guest has the same features as these tests, and a library with jemalloc in it can't be loaded.
#[cfg(all(target_os = "linux", target_env = "gnu", not(feature = "jemalloc")))]
mod unload;

use std::hint::black_box;
use std::thread;

use heapzones::{Zone, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// What a `max` may be off by, for each thread.
const BOUND: u64 = 64 * 1024;

/// Exactly `bytes` on the heap, which the optimiser can't remove.
fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// A zone's `current` and `total`.
fn held(zone: Zone) -> (u64, u64) {
    let stats = zone.stats();
    (stats.current, stats.total)
}

/// The library's own live bytes.
fn overhead() -> u64 {
    heapzones::snapshot().overhead
}

/// Runs `work` on a new thread, and waits until that thread's destructors have run too.
fn on_new_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|threads| threads.spawn(work).join().unwrap())
}
