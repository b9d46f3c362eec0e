//! Catches the signals that end a process, until another thread has made the report.
//!
//! The handler notes the signal and stops its thread, so that the report shows the program as the
//! signal found it. Whoever sees [`caught`] reports, and then calls [`end_by_caught`].
//!
//! The handler uses only atomics and calls that POSIX lists as async-signal-safe. All atomics are
//! `SeqCst`: it writes `CAUGHT` and reads `CATCHER`, while [`release`] does the reverse, and one of
//! the two must end the process.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr};

use libc::{SIG_DFL, SIGABRT, SIGINT, SIGTERM, c_int, sighandler_t};

use super::signal_set::SignalSet;
use crate::os::LONGEST_DEATH;

pub(crate) const EXIST: bool = true;

const SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGABRT];

/// How long the handler stops its thread, which may hold a lock that the report needs.
const LONGEST_STOP: Duration = Duration::from_secs(1);

/// The id of the process that will report, or 0. A forked child inherits the handler, but not the
/// thread that reports.
static CATCHER: AtomicI32 = AtomicI32::new(0);

/// The first signal that came, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Catches each of the signals that the host neither handles nor ignores.
pub(crate) fn catch() {
    CAUGHT.store(0, SeqCst);
    CATCHER.store(process_id(), SeqCst);
    for signal in SIGNALS.into_iter().filter(|&signal| handler(signal) == SIG_DFL) {
        set_handler(signal, ours());
    }
}

/// Undoes [`catch`]. A signal that came meanwhile ends the process now.
pub(crate) fn release() {
    if !is_catching() {
        return;
    }
    for signal in SIGNALS.into_iter().filter(|&signal| handler(signal) == ours()) {
        set_handler(signal, SIG_DFL);
    }
    CATCHER.store(0, SeqCst);
    end_by_caught();
}

pub(crate) fn caught() -> Option<i32> {
    Some(CAUGHT.load(SeqCst)).filter(|&signal| signal != 0 && is_catching())
}

/// Returns only if the process survives the signal, as the first process of a container does.
pub(crate) fn end_by_caught() {
    let signal = CAUGHT.load(SeqCst);
    if signal != 0 {
        end_by(signal);
        CAUGHT.store(0, SeqCst);
    }
}

extern "C" fn on_signal(signal: c_int) {
    const STEP: Duration = Duration::from_millis(10);

    // The host has put its own handler in since, and that one calls the one before it.
    if handler(signal) != ours() {
        return;
    }
    if !is_catching() {
        return end_by(signal);
    }
    let _ = CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst);
    // `abort` ends the process as soon as a handler returns.
    let stop = if signal == SIGABRT { LONGEST_DEATH } else { LONGEST_STOP };
    for _ in (0..stop.as_millis() / STEP.as_millis()).take_while(|_| caught().is_some()) {
        // SAFETY: with no descriptors it only sleeps. All signals are blocked, so it doesn't fail
        // and leaves `errno` alone.
        unsafe { libc::poll(ptr::null_mut(), 0, STEP.as_millis() as c_int) };
    }
    if signal == SIGABRT || !is_catching() {
        end_by_caught();
    }
}

fn end_by(signal: c_int) {
    set_handler(signal, SIG_DFL);
    // SAFETY: the set is initialised, and the default action runs none of the program's code.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &SignalSet::of(&[signal]).0, ptr::null_mut());
        libc::raise(signal);
    }
}

fn is_catching() -> bool {
    CATCHER.load(SeqCst) == process_id()
}

fn process_id() -> libc::pid_t {
    // SAFETY: `getpid` has no preconditions.
    unsafe { libc::getpid() }
}

fn ours() -> sighandler_t {
    // A function may have several addresses. A static holds one of them.
    static HANDLER: extern "C" fn(c_int) = on_signal;
    HANDLER as sighandler_t
}

fn handler(signal: c_int) -> sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and a null action only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn set_handler(signal: c_int, handler: sighandler_t) {
    // SAFETY: all zeros is a valid `sigaction`. The handler is the default, or `on_signal`, which
    // has the signature that these flags ask for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_mask = SignalSet::all_but_faults().0;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}
