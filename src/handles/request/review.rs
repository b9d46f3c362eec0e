//! Enforcing the budgets of the scopes that the calling thread is in.

use super::stops::{SharedBudget, Stops, live_bytes};
use super::{error_of, with_signal};
use crate::handles::budget::OverBudget;
use crate::ledger::{Budget, Scope, UNLIMITED};
use crate::runtime::request_note::{Cause, Reason};
use crate::runtime::{self, Entered, ScopeName, library};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Whether the process has ever started a request. Until then there is nobody to stop. Relaxed:
/// whatever hands a request's scope to another thread passes this on too.
static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// A review first calls `ON_HEAP_CHANGE` if the heap is further than `HEAP_STEP` from `HEAP_SEEN`.
/// Relaxed: any recent values will do.
static HEAP_SEEN: AtomicU64 = AtomicU64::new(0);
static HEAP_STEP: AtomicU64 = AtomicU64::new(u64::MAX);
static ON_HEAP_CHANGE: OnceLock<fn()> = OnceLock::new();

#[inline]
pub(super) fn enable() {
    if !is_enabled() {
        IS_ENABLED.store(true, Relaxed);
    }
}

#[inline]
pub(crate) fn is_enabled() -> bool {
    IS_ENABLED.load(Relaxed)
}

/// Has each review call `act` first, once the counted heap has grown or shrunk by more than `step`
/// from what it is now. `None` ends that. Only the governor uses it, with the same `act` every time.
pub(crate) fn on_heap_change(step: Option<u64>, act: fn()) {
    ON_HEAP_CHANGE.get_or_init(|| act);
    HEAP_SEEN.store(runtime::process_bytes(), Relaxed);
    HEAP_STEP.store(step.unwrap_or(u64::MAX), Relaxed);
}

/// What a review has found for the calling thread.
pub(crate) enum Verdict {
    /// No scope is over its budget, or other requests have been stopped to cover the excess.
    Within,
    /// A scope is over its budget, and stopping requests does not cover the excess.
    Over(OverBudget),
    /// The request that the thread works for has been stopped.
    Stopped(OverBudget),
}

/// When a request was stopped, relative to the poll that has just ended.
#[cfg(feature = "axum")]
pub(crate) enum Stop {
    /// The polled code may have seen the stop, and cut its work short.
    DuringPoll(OverBudget),
    AfterPoll(OverBudget),
}

/// Stops the requests that the budgets above the calling thread demand, and wakes them. Returns the
/// error of the thread's own request, if that is stopped now.
#[inline]
pub(crate) fn enforce() -> Option<OverBudget> {
    match is_enabled().then(review)? {
        Verdict::Stopped(error) => Some(error),
        Verdict::Within | Verdict::Over(_) => None,
    }
}

/// The error of the thread's request, if that or an enclosing one has already been stopped or has
/// passed its own limit. It suits the start of a poll, since by itself it stops no request for a
/// shared budget.
#[inline]
pub(crate) fn known_stop() -> Option<OverBudget> {
    let is_doomed = |entered: Entered<'_>| {
        entered
            .request()
            .is_some_and(|it| it.signal.is_stopped() || entered.scope().owned.tripped().is_some())
    };
    runtime::with_entered(|mut scopes| scopes.any(is_doomed)).then(enforce)?
}

/// Enforces the budgets at the end of a poll, and says whether a stop had come before that.
#[cfg(feature = "axum")]
#[inline]
pub(crate) fn enforce_after_poll() -> Option<Stop> {
    if !is_heap_far_from_seen() && !is_action_needed() {
        return None;
    }
    known_stop().map(Stop::DuringPoll).or_else(|| enforce().map(Stop::AfterPoll))
}

/// Enforces the budgets above the calling thread, and says where that leaves the thread.
pub(crate) fn review() -> Verdict {
    if is_heap_far_from_seen() {
        ON_HEAP_CHANGE.get().inspect(|act| act());
    }
    if !is_action_needed() {
        return Verdict::Within;
    }
    let mut stops = Stops::default();
    let verdict =
        library(|| runtime::with_entered(|scopes| act(&scopes.collect::<Vec<_>>(), &mut stops)));
    stops.wake();
    verdict
}

#[inline]
fn is_heap_far_from_seen() -> bool {
    let step = HEAP_STEP.load(Relaxed);
    step != u64::MAX && runtime::process_bytes().abs_diff(HEAP_SEEN.load(Relaxed)) > step
}

fn is_action_needed() -> bool {
    runtime::with_entered(|mut scopes| scopes.any(needs_action))
}

#[inline]
fn needs_action(entered: Entered<'_>) -> bool {
    match entered.request() {
        Some(request) => request.signal.is_stopped() || trip_of(entered.scope()).is_some(),
        None => excess_of(entered.scope()).is_some(),
    }
}

/// The limit that a scope has ever passed, and its live bytes then.
#[inline]
fn trip_of(scope: &Scope) -> Option<(u64, u64)> {
    scope.look_for_trip();
    scope.owned.tripped().map(|(limit, current)| (limit as u64, current as u64))
}

/// The limit that a scope is above now, and its live bytes.
#[inline]
fn excess_of(scope: &Scope) -> Option<(u64, u64)> {
    let limit = Some(scope.owned.lowest_limit()).filter(|&limit| limit != UNLIMITED)?;
    let current = scope.owned.live_above(limit, || scope.parts())?;
    Some((limit as u64, current as u64))
}

/// Stops the requests that the budgets of `scopes` demand. Those are the scopes that the thread is
/// in, innermost first. Call it as the library.
#[cold]
fn act(scopes: &[Entered<'_>], stops: &mut Stops) -> Verdict {
    let (mut own_request, mut over) = (None, None);
    for entered in scopes {
        let scope = entered.scope();
        if let Some(request) = entered.request() {
            own_request.get_or_insert((scope, request));
            if let Some((limit, current)) = trip_of(scope) {
                stops.stop(
                    scope,
                    request,
                    Cause { reason: Reason::Own, scope: None, limit, current },
                );
            }
        } else if let Some((limit, current)) = excess_of(scope) {
            scope.owned.trip(limit as i64, current as i64);
            let is_covered = cover_excess(scope, stops);
            if !(is_covered && own_request.is_some()) && over.is_none() {
                let reason = Reason::Shared;
                let name = ScopeName::own(scope).map(|name| name.path.clone());
                over = Some(OverBudget { zone: None, scope: name, limit, current, reason });
            }
        }
    }
    if let Some((scope, request)) = own_request {
        // A request is stopped with any request that encloses it. To the inner one, the outer one's
        // limit is a shared budget.
        let mut causes =
            scopes.iter().filter_map(|it| with_signal(|| it.request()?.signal.cause()));
        if let Some(cause) = causes.next() {
            let reason = if cause.reason == Reason::Own { Reason::Shared } else { cause.reason };
            stops.stop(scope, request, Cause { reason, ..cause });
        }
        if let Some(cause) = with_signal(|| request.signal.cause()) {
            return Verdict::Stopped(error_of(scope, cause));
        }
    }
    over.map_or(Verdict::Within, Verdict::Over)
}

/// Stops requests under a scope that is over a budget. Returns whether that covers the excess, which
/// it never does for a hard budget.
fn cover_excess(scope: &'static Scope, stops: &mut Stops) -> bool {
    let current = || live_bytes(scope);
    let [soft, hard] = [Budget::Soft, Budget::Hard].map(|it| scope.owned.limit(it) as u64);
    stops.stop_largest(SharedBudget::Scope(scope), soft, current) && current() <= hard
}
