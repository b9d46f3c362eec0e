//! Writing, starting threads and hearing of `exit`, without changing how the host ends.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use libc::c_int;

use super::signal_set::{Blocked, SignalSet};
use crate::os::OtherThreads;

/// A process's signal goes to any thread that doesn't block it. So a host that blocks one in its
/// own threads, to take it with `sigwait`, would be killed through ours.
///
/// It waits for the thread to start and `prepare`. That takes memory, and would abort a host that had
/// used up the rest meanwhile.
///
/// In a forked child it fails if the thread doesn't start. std takes a lock for that, which a thread
/// that has vanished may hold, and whoever waited for the new one would hang.
pub(crate) fn spawn(
    prepare: fn(),
    f: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    const PATIENCE: Duration = Duration::from_secs(3);

    // The new thread inherits the mask.
    let _blocked = Blocked::new(&SignalSet::all_but_faults());
    // Whichever thread sets it first decides whether `f` runs. Relaxed: it passes nothing on.
    let is_decided = Arc::new(AtomicBool::new(false));
    let decision = Arc::clone(&is_decided);
    // It has no name, since std would copy one on the new thread, as the host's allocation.
    let thread = thread::Builder::new().spawn(move || {
        prepare();
        if !decision.swap(true, Relaxed) {
            f();
        }
    })?;
    let start = Instant::now();
    while !is_decided.load(Relaxed) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_micros(100));
    }
    if super::forks() > 0 && !is_decided.swap(true, Relaxed) {
        return Err(io::Error::new(io::ErrorKind::TimedOut, "no thread starts since the fork"));
    }
    Ok(thread)
}

pub(crate) fn without_write_signals<R>(f: impl FnOnce() -> R) -> R {
    // A closed pipe, and a file past `ulimit -f`.
    const SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

    let _blocked = Blocked::new(&SignalSet::of(&SIGNALS));
    let before = SignalSet::pending();
    let result = f();
    let after = SignalSet::pending();
    for signal in SIGNALS.into_iter().filter(|&signal| after.has(signal) && !before.has(signal)) {
        SignalSet::of(&[signal]).take_one();
    }
    result
}

pub(crate) fn write_stderr(bytes: &[u8]) {
    let _ = write(libc::STDERR_FILENO, bytes);
}

#[cfg(feature = "reports")]
pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    write(libc::STDOUT_FILENO, bytes)
}

#[cfg(feature = "reports")]
pub(crate) fn open_stream(path: &std::path::Path) -> io::Result<File> {
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

    File::options().append(true).custom_flags(libc::O_NONBLOCK).open(path).map_err(|error| {
        let is_pipe = path.metadata().is_ok_and(|it| it.file_type().is_fifo());
        let has_no_reader = is_pipe && error.raw_os_error() == Some(libc::ENXIO);
        if has_no_reader { io::ErrorKind::WouldBlock.into() } else { error }
    })
}

/// Goes round the standard library's lock, which another thread may hold for good.
fn write(stream: c_int, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: a standard stream may be borrowed at any time, and this file is never closed.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(stream) });
    without_write_signals(|| file.write_all(bytes))
}

pub(crate) fn at_exit(hook: fn(OtherThreads)) {
    static HOOK: OnceLock<fn(OtherThreads)> = OnceLock::new();

    extern "C" fn run() {
        HOOK.get().inspect(|hook| hook(OtherThreads::Unharmed));
    }

    if HOOK.set(hook).is_ok() {
        // SAFETY: `run` may run on any thread, and the C library calls it before it unloads this
        // code.
        unsafe { libc::atexit(run) };
    }
}
