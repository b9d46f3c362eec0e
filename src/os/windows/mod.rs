//! Windows. This file has the end of a thread and of the process, and the clock.
//!
//! Both ends are seen by a TLS callback. A fiber-local slot's callback would also run when a fiber
//! is deleted, and `process::exit` skips the C library's exit handlers. The loader finds TLS
//! callbacks through the images that are loaded, so unloading a DLL leaves nothing to undo.

// The project's checks set `heapzones_native_tls`, to run what MSVC compiles with the GNU toolchain.
#![allow(unexpected_cfgs)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

use super::{Hooks, OtherThreads};

mod memory;
#[cfg(not(any(target_env = "msvc", heapzones_native_tls)))]
pub(crate) mod own_tls;
#[path = "../missing/posix.rs"]
mod posix;
mod variable;

#[cfg(any(target_env = "msvc", heapzones_native_tls))]
pub(crate) use std::thread_local as per_thread;

pub(crate) use memory::{peak_resident, reserve, resident, stack_left, system_heap};
#[cfg(not(any(target_env = "msvc", heapzones_native_tls)))]
pub(crate) use own_tls::per_thread;
pub(crate) use posix::*;
pub(crate) use variable::with_heapzones_variable;

const DLL_PROCESS_DETACH: u32 = 0;
const DLL_THREAD_DETACH: u32 = 3;

/// As many as POSIX grants a key's destructor.
const EXIT_ROUNDS: usize = 4;

#[derive(Clone, Copy)]
struct Watch {
    hook: unsafe fn(NonNull<()>),
    token: NonNull<()>,
}

per_thread! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// The threads that have a `Watch`. It is read only when no other thread is left to change it.
static WATCHED: AtomicUsize = AtomicUsize::new(0);

static AT_EXIT: OnceLock<fn(OtherThreads)> = OnceLock::new();

// The linker sorts `.CRT$XL?` by name, so this runs after the standard library's `.CRT$XLB`, and
// thus after the destructors of thread-locals.
// SAFETY: the section holds `PIMAGE_TLS_CALLBACK` pointers, as this one is.
#[unsafe(link_section = ".CRT$XLY")]
#[used]
static TLS_CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_tls_event;

extern "system" fn on_tls_event(_image: *mut c_void, reason: u32, _reserved: *mut c_void) {
    match reason {
        DLL_THREAD_DETACH => end_thread(),
        DLL_PROCESS_DETACH => end_process(),
        _ => {}
    }
}

fn end_thread() {
    for watch in std::iter::from_fn(|| replace_watch(None)).take(EXIT_ROUNDS) {
        // SAFETY: the token is this thread's last, and `replace_watch` hands it out once.
        unsafe { (watch.hook)(watch.token) };
    }
    #[cfg(not(any(target_env = "msvc", heapzones_native_tls)))]
    // SAFETY: the loader calls this from no code of ours, so none of the values is in use.
    unsafe {
        own_tls::free_all();
    }
}

/// Other threads have been killed by now, without their callbacks.
fn end_process() {
    if let Some(hook) = AT_EXIT.get() {
        let is_alone = WATCHED.load(Relaxed) == usize::from(WATCH.with(Cell::get).is_some());
        hook(if is_alone { OtherThreads::Unharmed } else { OtherThreads::Killed });
    }
}

fn replace_watch(new: Option<Watch>) -> Option<Watch> {
    let old = WATCH.with(|watch| watch.replace(new));
    WATCHED.fetch_add(usize::from(new.is_some()).wrapping_sub(old.is_some().into()), Relaxed);
    old
}

/// Keeps the linker from discarding the callback.
fn keep_callback() {
    // SAFETY: a static is readable.
    unsafe { (&raw const TLS_CALLBACK).read_volatile() };
}

pub(crate) fn watch_thread<H: Hooks>(token: NonNull<()>) {
    keep_callback();
    replace_watch(Some(Watch { hook: H::thread_exit, token }));
}

pub(crate) fn unwatch_thread() {
    replace_watch(None);
}

pub(crate) fn at_exit(hook: fn(OtherThreads)) {
    keep_callback();
    let _ = AT_EXIT.set(hook);
}

pub(crate) fn now() -> Duration {
    let (mut ticks, mut per_second) = (0, 0);
    // SAFETY: both places are writable.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut per_second);
    }
    let (ticks, per_second) = (ticks as u64, per_second.max(1) as u64);
    let nanos = u128::from(ticks % per_second) * 1_000_000_000 / u128::from(per_second);
    Duration::new(ticks / per_second, nanos as u32)
}
