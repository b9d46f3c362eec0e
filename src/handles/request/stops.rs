//! Stopping requests, and choosing which to stop when a shared budget is exceeded.
//!
//! The largest are stopped first, until what the stopped ones hold *covers* the excess: that memory
//! is about to be freed, so nobody else need be stopped for it.

use super::{tally, with_signal};
use crate::handles::parcel::unscoped;
use crate::handles::zone::Zone;
use crate::ledger::Scope;
use crate::os;
use crate::runtime::request_note::{Cause, Reason, RequestNote};
use crate::runtime::shared::Shared;
use crate::runtime::{self, ScopeHandle, ScopeName};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

/// How long a stopped request's memory covers an excess. What it holds for longer is not about to be
/// freed.
const GRACE: Duration = Duration::from_millis(100);

/// The requests that were stopped lately, oldest first. Each decision drops those that are older
/// than [`GRACE`]. Its lock also makes the decisions one at a time, so that two threads don't each
/// stop a request for the same excess.
static RECENT: Shared<Recent> = Shared::new(VecDeque::new());

type Recent = VecDeque<(ScopeHandle, Duration)>;

/// What a shared budget applies to.
#[derive(Clone, Copy)]
pub(crate) enum SharedBudget {
    Scope(&'static Scope),
    Process,
}

/// A request that has just been stopped.
pub(crate) struct Victim {
    pub(crate) zone: Zone,
    /// The nearest named scope above it.
    pub(crate) tenant: Option<Arc<ScopeName>>,
    pub(crate) bytes: u64,
}

/// The requests that one caller has stopped. Call its methods as the library, and then
/// [`wake`](Self::wake) with no lock held, since a waker is the host's code.
#[derive(Default)]
pub(crate) struct Stops {
    pub(crate) victims: Vec<Victim>,
    wakers: Vec<Waker>,
}

impl Stops {
    /// Stops one request, unless it has finished or was stopped before.
    pub(super) fn stop(&mut self, scope: &'static Scope, request: &RequestNote, cause: Cause) {
        if !request.signal.is_stopped() {
            self.stop_and_list(&mut RECENT.lock(), scope, request, cause);
        }
    }

    /// Stops the largest requests in an account until they cover what `current` is above `limit`.
    /// Returns whether that is covered.
    pub(crate) fn stop_largest(
        &mut self,
        budget: SharedBudget,
        limit: u64,
        current: impl Fn() -> u64,
    ) -> bool {
        let mut recent = RECENT.lock();
        forget_old(&mut recent);
        let mut stopped: Vec<_> = recent
            .iter()
            .filter_map(|(scope, _)| Candidate::under(scope.clone(), budget))
            .collect();
        let current = current();
        // Other threads may be allocating or freeing for a stopped request. So it is read before
        // and after the total, and the higher reading counts: otherwise a bystander could be
        // stopped for bytes that a stopped request held.
        stopped.iter_mut().for_each(Candidate::read_again);
        let covered = cover_by_outermost(&stopped);
        let excess = current.saturating_sub(limit).saturating_sub(covered.values().sum());
        if excess == 0 {
            return true;
        }

        let mut running: Vec<_> = ScopeHandle::requests()
            .filter(|scope| scope.request().is_some_and(|request| !request.signal.is_stopped()))
            .filter_map(|scope| Candidate::under(scope, budget))
            .filter(|request| request.enclosing.is_empty())
            .collect();
        running.sort_by_key(|request| Reverse(request.bytes));
        let gain = |request: &Candidate| {
            request.bytes.saturating_sub(covered.get(&request.id()).copied().unwrap_or(0))
        };
        let sizes: Vec<_> = running.iter().map(|request| (request.bytes, gain(request))).collect();
        let (count, is_covered) = how_many_to_stop(&sizes, excess, limit);
        let (reason, name) = match budget {
            SharedBudget::Scope(scope) => (Reason::Shared, ScopeName::own(scope)),
            SharedBudget::Process => (Reason::Process, None),
        };
        let cause = Cause { reason, scope: name, limit, current };
        for Candidate { scope, .. } in &running[..count] {
            if let Some(request) = scope.request() {
                self.stop_and_list(&mut recent, scope.record(), request, cause.clone());
            }
        }
        is_covered
    }

    fn stop_and_list(
        &mut self,
        recent: &mut Recent,
        scope: &'static Scope,
        request: &RequestNote,
        cause: Cause,
    ) {
        let (reason, zone) = (cause.reason, request.zone.load(Relaxed));
        let Some(stopped) = with_signal(|| request.signal.stop(cause)) else { return };
        scope.keep_for_descendants();
        if stopped.had_ended {
            tally::count_stop(zone, reason);
        }
        forget_old(recent);
        recent.extend(ScopeHandle::try_another(scope).map(|scope| (scope, os::now())));
        self.wakers.extend(stopped.waiters.into_values());
        let (zone, bytes) = (Zone::of(runtime::zone_by_id(zone)), live_bytes(scope));
        self.victims.push(Victim { zone, tenant: ScopeName::nearest(scope), bytes });
    }

    /// Wakes the tasks of the stopped requests. What an executor allocates for that is no request's.
    pub(crate) fn wake(self) {
        if !self.wakers.is_empty() {
            unscoped(|| self.wakers.into_iter().for_each(Waker::wake));
        }
    }
}

fn forget_old(recent: &mut Recent) {
    let now = os::now();
    while recent.pop_front_if(|(_, stopped)| now.saturating_sub(*stopped) > GRACE).is_some() {}
}

pub(super) fn live_bytes(scope: &Scope) -> u64 {
    scope.sum().live.bytes.max(0) as u64
}

/// A request under a shared budget, and what it holds.
struct Candidate {
    scope: ScopeHandle,
    bytes: u64,
    /// The requests that lie between it and the budget's scope, innermost first.
    enclosing: Vec<*const Scope>,
}

impl Candidate {
    /// `None` if the request is not under the budget.
    fn under(scope: ScopeHandle, budget: SharedBudget) -> Option<Self> {
        let (mut enclosing, mut is_inside) = (Vec::new(), matches!(budget, SharedBudget::Process));
        for ancestor in scope.ancestors() {
            if matches!(budget, SharedBudget::Scope(top) if ptr::eq(top, ancestor.scope())) {
                is_inside = true;
                break;
            }
            enclosing.extend(ancestor.request().map(|_| ptr::from_ref(ancestor.scope())));
        }
        is_inside.then(|| Self { bytes: live_bytes(scope.record()), scope, enclosing })
    }

    fn id(&self) -> *const Scope {
        self.scope.record()
    }

    fn read_again(&mut self) {
        self.bytes = self.bytes.max(live_bytes(self.scope.record()));
    }
}

/// What the stopped requests hold, added up under the outermost request that each is part of. One
/// that is inside another stopped request counts only with that.
fn cover_by_outermost(stopped: &[Candidate]) -> HashMap<*const Scope, u64> {
    let ids: HashSet<_> = stopped.iter().map(Candidate::id).collect();
    let mut covered = HashMap::new();
    for request in stopped.iter().filter(|it| !it.enclosing.iter().any(|id| ids.contains(id))) {
        let outermost = request.enclosing.last().copied().unwrap_or(request.id());
        *covered.entry(outermost).or_default() += request.bytes;
    }
    covered
}

/// How many requests to stop, and whether they cover the excess. Each is given as the bytes that it
/// holds and the bytes that stopping it adds to the cover, largest first.
///
/// If all together are too small, the memory is somebody else's. Stopping small requests would then
/// fail them for nothing, so only those above 1% of the budget go.
fn how_many_to_stop(requests: &[(u64, u64)], excess: u64, limit: u64) -> (usize, bool) {
    let mut cover = 0u64;
    let enough = requests.iter().position(|&(_, gain)| {
        cover = cover.saturating_add(gain);
        cover >= excess
    });
    match enough {
        Some(last) => (last + 1, true),
        None => (requests.partition_point(|&(bytes, _)| bytes > limit / 100), false),
    }
}
