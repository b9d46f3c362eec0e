//! WebAssembly, Miri, and systems without a folder of their own.
//!
//! Counting needs nothing from here. Where a thread's end goes unseen, its record is never reused.

use std::ptr::NonNull;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

#[path = "missing/memory.rs"]
mod memory;
#[path = "missing/posix.rs"]
mod posix;

pub(crate) use std::thread_local as per_thread;

pub(crate) use memory::*;
pub(crate) use posix::*;

pub(crate) fn watch_thread<H: super::Hooks>(_token: NonNull<()>) {}

pub(crate) fn unwatch_thread() {}

pub(crate) fn now() -> Duration {
    static START: OnceLock<Instant> = OnceLock::new();

    // Bare WebAssembly has no clock, and `Instant::now` panics there.
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return Duration::ZERO;
    }
    START.get_or_init(Instant::now).elapsed()
}

pub(crate) fn at_exit(_hook: fn(super::OtherThreads)) {}

pub(crate) mod reserve {
    pub(crate) fn hold() {}

    pub(crate) fn release() {}
}

#[cfg(all(any(unix, target_os = "wasi"), not(miri)))]
pub(crate) fn with_heapzones_variable<R>(f: impl FnOnce(&[u8]) -> R) -> R {
    use std::ffi::{CStr, c_char};

    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *const c_char;
    }
    // SAFETY: the name ends in NUL. Whoever changes the environment must keep other threads from
    // reading it.
    let value = unsafe { getenv(c"HEAPZONES".as_ptr()) };
    // SAFETY: a value is a C string, which lives until the environment changes.
    f(if value.is_null() { &[] } else { unsafe { CStr::from_ptr(value) }.to_bytes() })
}

#[cfg(not(all(any(unix, target_os = "wasi"), not(miri))))]
pub(crate) fn with_heapzones_variable<R>(f: impl FnOnce(&[u8]) -> R) -> R {
    f(&[])
}
