//! Makes the inner allocator hang, to stand for work that takes too long.

// Not every set of features has a test for each way.
#![allow(dead_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// How many more threads may allocate.
static PLACES: AtomicUsize = AtomicUsize::new(UNLIMITED);
const UNLIMITED: usize = usize::MAX;

/// The next block above this size never comes.
static TRAP: AtomicUsize = AtomicUsize::new(UNLIMITED);

thread_local!(static HAS_PLACE: Cell<bool> = const { Cell::new(false) });

/// From now on, only the next `threads` threads that allocate are served.
pub fn after(threads: usize) {
    PLACES.store(threads, Relaxed);
}

/// Stalls the next thread that asks for more than `bytes`.
pub fn next_block_above(bytes: usize) {
    TRAP.store(bytes, Relaxed);
}

pub fn has_caught_block() -> bool {
    TRAP.load(Relaxed) == UNLIMITED
}

/// Returns only if the calling thread may allocate so many bytes.
pub fn wait_if_stalled(bytes: usize) {
    if bytes > TRAP.load(Relaxed) && bytes > TRAP.swap(UNLIMITED, Relaxed) {
        loop {
            thread::sleep(Duration::from_secs(1));
        }
    }
    if PLACES.load(Relaxed) == UNLIMITED || HAS_PLACE.replace(true) {
        return;
    }
    while PLACES.fetch_update(Relaxed, Relaxed, |places| places.checked_sub(1)).is_err() {
        thread::sleep(Duration::from_secs(1));
    }
}
