//! Every call into the operating system.
//!
//! Each platform's file gives the same functions:
//!
//! - `watch_thread::<H>(token)` has `H::thread_exit(token)` called on the calling thread when it
//!   ends, and has the fork hooks in place by the time that it returns. A call from inside
//!   `thread_exit` asks for one more round, of which platforms grant at least four in all. The
//!   main thread's hook may never run, and none runs once this code has been unloaded.
//! - `unwatch_thread()` withdraws the calling thread's token.
//! - `now()` is the time since an arbitrary start. It never goes back.
//! - `resident()` is the process's resident size in bytes.
//! - `system_heap()` is what the allocator behind `System` says about itself.
//!
//! The first two run inside the global allocator, also before `main`. So they never allocate
//! through it, wait for a lock of their own, or panic. Only the last allocates at all.

use std::ptr::NonNull;

#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)),
    path = "other.rs"
)]
mod platform;
#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_vendor = "apple"
))]
mod unix;

pub(crate) use platform::{now, resident, system_heap, unwatch_thread, watch_thread};

/// What to run when a thread ends or the process forks. A process uses one implementation only.
// A platform without threads or `fork` never calls some of these.
#[allow(dead_code)]
pub(crate) trait Hooks {
    /// Runs on a watched thread as it ends. The thread may still allocate afterwards.
    ///
    /// # Safety
    ///
    /// `token` is the last one that this thread passed to `watch_thread`, and comes only once.
    unsafe fn thread_exit(token: NonNull<()>);

    /// Runs on the thread that forks, before it does.
    fn before_fork();

    /// Runs on that thread after the fork, in both parent and child.
    fn after_fork();
}

/// The system allocator's account of itself.
// Each platform builds at most one of the variants.
#[allow(dead_code)]
pub(crate) enum SystemHeap {
    /// The XML that glibc's `malloc_info` writes.
    MallocInfo(String),
    /// Bytes in blocks that are handed out, and bytes held from the system, those included.
    Totals { in_use: u64, held: u64 },
}
