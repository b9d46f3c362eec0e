//! WebAssembly, and systems without a file of their own.
//!
//! Counting needs nothing from here. Where a thread's end goes unseen, its slot is never reused.

use super::SystemHeap;
#[cfg(target_os = "freebsd")]
pub(crate) use super::unix::{now, unwatch_thread, watch_thread};

#[cfg(not(target_os = "freebsd"))]
pub(crate) fn watch_thread<H: super::Hooks>(_token: std::ptr::NonNull<()>) {}

#[cfg(not(target_os = "freebsd"))]
pub(crate) fn unwatch_thread() {}

#[cfg(not(target_os = "freebsd"))]
pub(crate) fn now() -> std::time::Duration {
    use std::sync::OnceLock;
    use std::time::{Duration, Instant};

    static START: OnceLock<Instant> = OnceLock::new();

    // Bare WebAssembly has no clock, and `Instant::now` panics there.
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return Duration::ZERO;
    }
    START.get_or_init(Instant::now).elapsed()
}

pub(crate) fn resident() -> Option<u64> {
    None
}

pub(crate) fn system_heap() -> Option<SystemHeap> {
    None
}
