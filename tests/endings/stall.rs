//! Makes the inner allocator hang, to stand for work that takes too long.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// The one thread that may allocate, or one of the values below.
static SERVED: AtomicUsize = AtomicUsize::new(ALL);
const ALL: usize = 0;
const NONE: usize = 1;
const THE_NEXT: usize = 2;

pub fn every_thread() {
    SERVED.store(NONE, Relaxed);
}

#[allow(dead_code, reason = "its test needs several features")]
pub fn all_but_the_next_thread() {
    SERVED.store(THE_NEXT, Relaxed);
}

/// Returns only if the calling thread may allocate.
pub fn wait_if_stalled() {
    // SAFETY: `pthread_self` has no preconditions.
    let this_thread = unsafe { libc::pthread_self() } as usize;
    let _ = SERVED.compare_exchange(THE_NEXT, this_thread, Relaxed, Relaxed);
    while ![ALL, this_thread].contains(&SERVED.load(Relaxed)) {
        thread::sleep(Duration::from_secs(1));
    }
}
