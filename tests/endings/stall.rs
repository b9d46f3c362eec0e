//! Makes the inner allocator hang, to stand for work that takes too long.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// How many more threads may allocate.
static PLACES: AtomicUsize = AtomicUsize::new(UNLIMITED);
const UNLIMITED: usize = usize::MAX;

thread_local!(static HAS_PLACE: Cell<bool> = const { Cell::new(false) });

/// From now on, only the next `threads` threads that allocate are served.
pub fn after(threads: usize) {
    PLACES.store(threads, Relaxed);
}

/// Returns only if the calling thread may allocate.
pub fn wait_if_stalled() {
    if PLACES.load(Relaxed) == UNLIMITED || HAS_PLACE.replace(true) {
        return;
    }
    while PLACES.fetch_update(Relaxed, Relaxed, |places| places.checked_sub(1)).is_err() {
        thread::sleep(Duration::from_secs(1));
    }
}
