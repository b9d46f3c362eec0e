//! Sets of signals, and a thread's mask. All of it is async-signal-safe, except `take_one`.

use std::mem::MaybeUninit;
use std::ptr;

use libc::c_int;

pub(super) struct SignalSet(pub(super) libc::sigset_t);

impl SignalSet {
    fn filled_by(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) -> Self {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: `set` is writable, and all zeros is a valid one.
        unsafe {
            fill(set.as_mut_ptr());
            Self(set.assume_init())
        }
    }

    pub(super) fn of(signals: &[c_int]) -> Self {
        let mut set = Self::filled_by(libc::sigemptyset);
        for &signal in signals {
            // SAFETY: the set is initialised.
            unsafe { libc::sigaddset(&mut set.0, signal) };
        }
        set
    }

    /// A fault must reach the thread that made it.
    pub(super) fn all_but_faults() -> Self {
        let mut set = Self::filled_by(libc::sigfillset);
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSYS] {
            // SAFETY: the set is initialised.
            unsafe { libc::sigdelset(&mut set.0, signal) };
        }
        set
    }

    /// Those that have come while they were blocked.
    pub(super) fn pending() -> Self {
        Self::filled_by(libc::sigpending)
    }

    pub(super) fn has(&self, signal: c_int) -> bool {
        // SAFETY: the set is initialised.
        unsafe { libc::sigismember(&self.0, signal) == 1 }
    }

    /// Waits until one of these is pending, and discards it.
    pub(super) fn take_one(&self) {
        // SAFETY: the set is initialised, and the place for the number is writable.
        unsafe { libc::sigwait(&self.0, &mut 0) };
    }
}

/// Blocks signals on this thread until it is dropped.
pub(super) struct Blocked {
    before: SignalSet,
}

impl Blocked {
    pub(super) fn new(signals: &SignalSet) -> Self {
        let mut before = SignalSet::of(&[]);
        // SAFETY: both sets are initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &signals.0, &mut before.0) };
        Self { before }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before.0, ptr::null_mut()) };
    }
}
