//! The signal that stops a request, and wakes the tasks that wait for that.
//!
//! # States
//!
//! ```text
//!            stop                        end
//! running --------> STOPPED ----------------------> STOPPED | ENDED
//!    |  end, when its future is dropped                   ^ stop
//!    +----------------------------------> ENDED ----------+
//!    |  end, with its output
//!    +----------------------------------> ENDED | FINISHED
//! ```
//!
//! Any thread may stop a request, and only its owner ends it. A request whose future was dropped
//! can still be stopped, because the tasks that it spawned may go on growing.
//!
//! # Orderings
//!
//! Every change of state is one read-modify-write, so exactly one `stop` succeeds. `stop` makes its
//! change while it holds the mutex, and `wait` reads the state while it holds it. So a waiter is
//! either in the list that `stop` takes, or sees the stop itself: no wake-up is lost. The mutex also
//! passes on the cause, which is why the state needs only relaxed accesses.

use crate::sync::{AtomicU32, Mutex, Ordering};
use std::collections::BTreeMap;

const STOPPED: u32 = 1;
const ENDED: u32 = 2;
const FINISHED: u32 = 4;

pub(crate) struct StopSignal<Cause, Waiter> {
    state: AtomicU32,
    guarded: Mutex<Guarded<Cause, Waiter>>,
}

struct Guarded<Cause, Waiter> {
    cause: Option<Cause>,
    waiters: BTreeMap<WaiterKey, Waiter>,
    next_key: u64,
}

/// Names one waiter in the list of one signal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WaiterKey(u64);

/// What the one successful call of [`StopSignal::stop`] has to do next.
pub(crate) struct Stopped<Waiter> {
    /// The waiters, which the caller wakes.
    pub(crate) waiters: BTreeMap<WaiterKey, Waiter>,
    /// Whether the owner had already ended the request, and so will never learn of the stop.
    pub(crate) had_ended: bool,
}

impl<Cause: Clone, Waiter> StopSignal<Cause, Waiter> {
    pub(crate) fn new() -> Self {
        let guarded = Guarded { cause: None, waiters: BTreeMap::new(), next_key: 0 };
        Self { state: AtomicU32::new(0), guarded: Mutex::new(guarded) }
    }

    /// Stops the request, unless it has finished or was stopped before.
    pub(crate) fn stop(&self, cause: Cause) -> Option<Stopped<Waiter>> {
        self.guarded.with(|guarded| {
            let stop = |state| (state & (STOPPED | FINISHED) == 0).then_some(state | STOPPED);
            let before =
                self.state.fetch_update(Ordering::Relaxed, Ordering::Relaxed, stop).ok()?;
            guarded.cause = Some(cause);
            let waiters = std::mem::take(&mut guarded.waiters);
            Some(Stopped { waiters, had_ended: before & ENDED != 0 })
        })
    }

    /// Ends the request for its owner, and returns whether it had been stopped. One that
    /// `has_output` and had not been stopped is finished: nothing can stop it any more.
    pub(crate) fn end(&self, has_output: bool) -> bool {
        let finished = |state| if has_output && state & STOPPED == 0 { FINISHED } else { 0 };
        let end = |state| Some(state | ENDED | finished(state));
        let before = self.state.fetch_update(Ordering::Relaxed, Ordering::Relaxed, end);
        before.is_ok_and(|state| state & STOPPED != 0)
    }

    /// Lists a waiter for the stop. Gives it back if the stop has already come.
    pub(crate) fn wait(&self, waiter: Waiter) -> Result<WaiterKey, Waiter> {
        self.guarded.with(|guarded| {
            if self.is_stopped() {
                return Err(waiter);
            }
            guarded.next_key += 1;
            guarded.waiters.insert(WaiterKey(guarded.next_key), waiter);
            Ok(WaiterKey(guarded.next_key))
        })
    }

    /// Takes a waiter off the list, unless a stop has taken it.
    pub(crate) fn cancel_wait(&self, key: WaiterKey) -> Option<Waiter> {
        self.guarded.with(|guarded| guarded.waiters.remove(&key))
    }

    /// Why the request was stopped, if it was.
    pub(crate) fn cause(&self) -> Option<Cause> {
        self.is_stopped().then(|| self.guarded.with(|guarded| guarded.cause.clone()))?
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        self.state.load(Ordering::Relaxed) & STOPPED != 0
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.state.load(Ordering::Relaxed) & ENDED != 0
    }

    #[inline]
    pub(crate) fn has_finished(&self) -> bool {
        self.state.load(Ordering::Relaxed) & FINISHED != 0
    }
}
