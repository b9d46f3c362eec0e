//! Every call into the operating system.
//!
//! Each platform gives the same names. These five are used inside the global allocator, also before
//! `main`, so they never allocate through it, wait for a lock of their own, or panic:
//!
//! - `per_thread!` is `thread_local!` for a constant without a destructor. The value stays in place
//!   until the thread's exit hook has run.
//! - `watch_thread::<H>(token)` has `H::thread_exit(token)` called on the calling thread when it
//!   ends, and has the fork hooks in place by the time that it returns. A call from inside
//!   `thread_exit` asks for one more round, of which platforms grant at least four in all. The
//!   main thread's hook may never run, and none runs once this code has been unloaded.
//! - `unwatch_thread()` withdraws the calling thread's token.
//! - `write_stderr(bytes)` writes without a buffer, and ignores errors.
//! - `with_heapzones_variable(f)` calls `f` with the bytes of `HEAPZONES`. There are none if it is
//!   unset, or if the program has more privileges than the user who set it.
//!
//! Figures:
//!
//! - `now()` is the time since an arbitrary start. It never goes back.
//! - `resident()` and `peak_resident()` are the process's resident size in bytes, and its highest.
//! - `stack_left()` is how many bytes of the calling thread's stack are unused, where that is known.
//! - `system_heap()` is what the allocator behind `System` says about itself.
//!
//! Living in another's process:
//!
//! - `delay_fork()` keeps other threads from forking until its result is dropped.
//! - `is_holding_up_fork()` is whether the calling thread has such a delay, or is itself forking.
//! - `forks()` is the number of forks between the program's start and this process.
//! - `spawn(prepare, f)` starts a thread that calls both, and takes none of the host's signals.
//! - `without_write_signals(f)` makes a write in `f` fail, where it would have ended the process.
//! - `write_stdout(bytes)` writes without a buffer.
//! - `open_stream(path)` opens a pipe or device for writing. Where the system allows it, neither
//!   that nor a write waits for a reader: they fail with `WouldBlock`.
//! - `at_exit(hook)` has `process::exit` call `hook`. A process uses one hook only.
//! - `reserve::hold()` sets some address space aside, and `reserve::release()` gives it back.
//! - `signals` catches those that end a process.

use std::ptr::NonNull;

// Miri knows few of the system's calls.
#[cfg_attr(all(not(miri), windows), path = "windows/mod.rs")]
#[cfg_attr(
    all(
        not(miri),
        any(
            target_os = "linux",
            target_os = "android",
            target_os = "freebsd",
            target_vendor = "apple"
        )
    ),
    path = "unix/mod.rs"
)]
#[cfg_attr(
    any(
        miri,
        not(any(
            windows,
            target_os = "linux",
            target_os = "android",
            target_os = "freebsd",
            target_vendor = "apple"
        ))
    ),
    path = "other.rs"
)]
mod platform;

mod cgroup;
#[cfg(feature = "reports")]
pub(crate) mod file_lock;
pub(crate) mod image;
pub(crate) mod items;
pub(crate) mod pressure;
pub(crate) mod purge;
#[cfg(feature = "stacks")]
pub(crate) mod unwind;

pub(crate) use platform::*;

/// The bytes that `reserve::hold` sets aside. They are never touched, so they are not resident.
#[allow(dead_code, reason = "not every platform can set any aside")]
const RESERVE: usize = 8 << 20;

/// What to run when a thread ends or the process forks. A process uses one implementation only.
#[allow(dead_code, reason = "a platform without threads or `fork` never calls some of these")]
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

    /// Runs after that, in the child alone.
    fn in_child();
}

/// The system allocator's account of itself.
#[allow(dead_code, reason = "each platform builds at most one of the variants")]
pub(crate) enum SystemHeap {
    /// The XML that glibc's `malloc_info` writes.
    MallocInfo(String),
    /// Bytes in blocks that are handed out, and bytes held from the system, those included.
    Totals { in_use: u64, held: u64 },
}

/// What has become of the other threads when the hook of `at_exit` runs.
#[allow(dead_code, reason = "only Windows kills them")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OtherThreads {
    /// They still run, or there were none.
    Unharmed,
    /// They were stopped wherever they were, perhaps holding a lock.
    Killed,
}

/// Whether the hook of `at_exit` runs under the loader's lock, where it must load no library and
/// wait for no new thread.
pub(crate) const EXITS_UNDER_LOADER_LOCK: bool = cfg!(windows);

/// How long a process that a signal is ending may wait for its report.
pub(crate) const LONGEST_DEATH: std::time::Duration = std::time::Duration::from_secs(5);
