//! Linux, Android, FreeBSD and Apple's systems. This file has a thread's end, and the clock.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use super::Hooks;

mod fork;
mod fork_delay;
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) mod linux_stack;
#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "macos.rs")]
#[cfg_attr(target_os = "freebsd", path = "../missing/memory.rs")]
mod memory;
mod process;
pub(crate) mod reserve;
mod signal_set;
pub(crate) mod signals;
mod variable;

pub(crate) use std::thread_local as per_thread;

#[cfg(feature = "stacks")]
pub(crate) use fork_delay::is_holding_up_fork;
pub(crate) use fork_delay::{ForkDelay, delay_fork, forks};
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) use memory::resident_and_shared;
pub(crate) use memory::{peak_resident, resident, stack_left, system_heap};
pub(crate) use process::{at_exit, spawn, without_write_signals, write_stderr};
#[cfg(feature = "reports")]
pub(crate) use process::{open_stream, write_stdout};
pub(crate) use variable::with_heapzones_variable;

/// The pthread key whose destructor reports a thread's end, or one of the two values below.
///
/// Release and acquire order the C library's creation of the key before its use elsewhere.
static KEY: AtomicUsize = AtomicUsize::new(NOT_CREATED);
const NOT_CREATED: usize = usize::MAX;
const DELETED: usize = usize::MAX - 1;

pub(crate) fn watch_thread<H: Hooks>(token: NonNull<()>) {
    if KEY.load(Acquire) == NOT_CREATED {
        fork::watch::<H>();
        fork_delay::register();
        create_key::<H>();
    }
    set_token(token.as_ptr());
}

pub(crate) fn unwatch_thread() {
    set_token(ptr::null_mut());
}

fn set_token(token: *mut ()) {
    let key = KEY.load(Acquire);
    if key < DELETED {
        // SAFETY: `key` came from `pthread_key_create`, and is deleted only when this code is
        // unloaded or the process exits. A failure leaves the thread unwatched, which is safe.
        unsafe { libc::pthread_setspecific(key as libc::pthread_key_t, token.cast()) };
    }
}

/// If the process is out of keys, this thread goes unwatched and the next one tries again.
fn create_key<H: Hooks>() {
    let mut key = 0;
    // SAFETY: `key` is writable, and the destructor stays mapped until `delete_key` has run.
    if unsafe { libc::pthread_key_create(&mut key, Some(on_thread_exit::<H>)) } != 0 {
        return;
    }
    match KEY.compare_exchange(NOT_CREATED, key as usize, AcqRel, Acquire) {
        Ok(_) => delete_key_at_unload(),
        Err(_) => {
            // SAFETY: another thread's key won, and nobody else has seen this one.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
}

unsafe extern "C" fn on_thread_exit<H: Hooks>(token: *mut c_void) {
    if let Some(token) = NonNull::new(token.cast()) {
        // SAFETY: the C library passes this thread's value of the key, which it has just cleared.
        unsafe { H::thread_exit(token) }
    }
}

/// Stops threads that end after `dlclose` from jumping into unmapped code.
extern "C" fn delete_key(_: *mut c_void) {
    let key = KEY.swap(DELETED, AcqRel);
    if key < DELETED {
        // SAFETY: the swap made this the only call that got the key.
        unsafe { libc::pthread_key_delete(key as libc::pthread_key_t) };
    }
}

/// The C library runs the handler when the image that `__dso_handle` names is unloaded.
#[cfg(target_vendor = "apple")]
fn delete_key_at_unload() {
    unsafe extern "C" {
        static __dso_handle: u8;
        fn __cxa_atexit(
            handler: extern "C" fn(*mut c_void),
            argument: *mut c_void,
            image: *const u8,
        ) -> libc::c_int;
    }
    // SAFETY: the signature is the C++ ABI's, and the linker defines the handle in every image.
    unsafe { __cxa_atexit(delete_key, ptr::null_mut(), &raw const __dso_handle) };
}

/// An ELF loader runs `.fini_array` at unload, so there is nothing to register.
#[cfg(not(target_vendor = "apple"))]
fn delete_key_at_unload() {
    extern "C" fn at_unload() {
        delete_key(ptr::null_mut());
    }

    // SAFETY: the section holds pointers to C functions without arguments, as this one is.
    #[unsafe(link_section = ".fini_array")]
    #[used]
    static AT_UNLOAD: extern "C" fn() = at_unload;
}

pub(crate) fn now() -> Duration {
    // Apple's `CLOCK_MONOTONIC` counts whole microseconds, and goes on while the machine sleeps.
    #[cfg(target_vendor = "apple")]
    const CLOCK: libc::clockid_t = libc::CLOCK_UPTIME_RAW;
    #[cfg(not(target_vendor = "apple"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: `time` is writable, and all zeros is a valid `timespec` should the call fail.
    let time = unsafe {
        libc::clock_gettime(CLOCK, time.as_mut_ptr());
        time.assume_init()
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
