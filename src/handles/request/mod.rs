//! Requests: scopes that can be stopped.
//!
//! A request is a future under `limited`, or an HTTP exchange under `MemoryLayer`. Its scope carries
//! a [`RequestNote`], so any thread inside the scope can find the request. The allocator only notes
//! that a budget was passed. Stopping happens later, where it is safe to take a lock and to wake a
//! task:
//!
//! - `review` looks at the budgets above the calling thread, at the end of each poll.
//! - `stops` stops requests, and picks the largest when a shared budget is exceeded.
//! - `watch` has a task woken when a request that it belongs to is stopped.
//! - `tally` counts the requests that have ended in each zone.

pub(crate) mod review;
pub(crate) mod stops;
pub(crate) mod tally;
pub(crate) mod watch;

use crate::handles::budget::OverBudget;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::ledger::{Budget, Scope, UNLIMITED};
use crate::os;
use crate::runtime::request_note::{Cause, Reason, RequestNote};
use crate::runtime::{self, ScopeHandle, library};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The owner's handle of a request. Dropping it abandons the request, which then still limits the
/// tasks that it has left behind: a client must not be able to lift a limit by hanging up.
pub(crate) struct Request {
    scope: StatsScope,
}

impl Request {
    pub(crate) fn start(parent: Option<&StatsScope>, zone: Zone, limit: Option<u64>) -> Self {
        review::enable();
        limit.inspect(|_| say_if_nothing_is_enforced());
        let parent = parent.map(|parent| &parent.0);
        let scope = ScopeHandle::for_request(parent, RequestNote::new(zone.id), limit);
        Self { scope: StatsScope(scope) }
    }

    pub(crate) fn scope(&self) -> &StatsScope {
        &self.scope
    }

    pub(crate) fn set_zone(&self, zone: Zone) {
        self.note().zone.store(zone.id, Relaxed);
    }

    /// Stops a request that has not begun, because a scope above it is over its budget.
    #[cfg(feature = "axum")]
    pub(crate) fn refuse(&self, error: OverBudget) -> OverBudget {
        let OverBudget { reason, limit, current, .. } = error;
        with_signal(|| self.note().signal.stop(Cause { reason, scope: None, limit, current }));
        error
    }

    /// Ends a request that has its output, or has been stopped. If it was not stopped, it no longer
    /// limits what outlives it.
    pub(crate) fn finish(self) {
        self.end(true);
    }

    /// Ends a request that has never run, without counting it.
    pub(crate) fn discard(self) {
        self.note().signal.end(true);
    }

    fn end(&self, has_output: bool) {
        let (scope, note) = (self.scope.0.record(), self.note());
        let was_stopped = note.signal.end(has_output);
        let cause = was_stopped.then(|| with_signal(|| note.signal.cause())).flatten();
        if has_output && cause.is_none() {
            scope.owned.set_limit(Budget::Soft, None);
        } else {
            // Tasks that it leaves behind must still find the request.
            scope.keep_for_descendants();
        }
        let zone = note.zone.load(Relaxed);
        tally::count_end(zone, self.scope.stats().max);
        cause.inspect(|cause| tally::count_stop(zone, cause.reason));
    }

    fn note(&self) -> &RequestNote {
        self.scope.0.request().expect("a request's scope has its note")
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if !self.note().signal.has_ended() {
            self.end(false);
        }
    }
}

/// Says on stderr, once, that limits do nothing because nothing is counted.
#[inline]
pub(crate) fn say_if_nothing_is_enforced() {
    static IS_SAID: AtomicBool = AtomicBool::new(false);

    if runtime::is_idle() && !IS_SAID.load(Relaxed) && !IS_SAID.swap(true, Relaxed) {
        os::write_stderr(if runtime::is_switched_off() {
            b"heapzones: the allocator is switched off, so nothing is enforced: no memory limit holds\n"
        } else {
            b"heapzones: the allocator is not installed, so nothing is enforced: no memory limit holds\n"
        });
    }
}

/// Runs `f`, which may take the mutex of a stop signal. A fork waits for that.
fn with_signal<R>(f: impl FnOnce() -> R) -> R {
    let _no_fork = os::delay_fork();
    f()
}

/// The limit of the request that has this scope.
pub(crate) fn limit_of(scope: &Scope) -> Option<u64> {
    Some(scope.owned.lowest_limit()).filter(|&limit| limit != UNLIMITED).map(|it| it as u64)
}

/// The error of the request that has this scope, and was stopped for this cause.
fn error_of(scope: &Scope, cause: Cause) -> OverBudget {
    let Cause { reason, scope: name, limit, current } = cause;
    // The request may have grown further between passing its limit and hearing of that.
    let current = if reason == Reason::Own { current.max(scope.stats().max) } else { current };
    let scope = name.map(|name| library(|| name.path.clone()));
    OverBudget { zone: None, scope, limit, current, reason }
}
