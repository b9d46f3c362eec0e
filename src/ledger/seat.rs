//! A place for one thread inside a scope.
//!
//! A scope has as many seats as it has had threads inside at once. Totals stay in the seat when its
//! occupant leaves, so a reader never meets them in transit to the scope.

use super::base::word::{Link, Tally, Word, same};
use super::gauge::{Gauge, Move};
use super::run::Flow;
use super::scope::Scope;
use super::slot::Slot;
use crate::sync::Ordering;
use std::iter::successors;

#[repr(align(64))]
pub(super) struct Seat {
    pub(super) scope: &'static Scope,
    /// The scope's next seat.
    pub(super) next: Option<&'static Seat>,
    pub(super) occupant: Link<Slot>,
    /// The occupant's seat in the nearest ancestor.
    pub(super) above: Link<Seat>,
    /// The last run folded here, plus the index of the totals that include it. A fold writes the
    /// other totals and then this, so a reader can tell at any moment whether to add the run.
    stamp: Word,
    totals: [Totals; 2],
    pub(super) current: Gauge,
    net: Gauge,
}

struct Totals {
    allocated: Tally,
    freed: Tally,
    released: Word,
}

impl Totals {
    fn new() -> Self {
        Self { allocated: Tally::new(), freed: Tally::new(), released: Word::new(0) }
    }

    #[inline]
    fn read(&self) -> Flow {
        Flow {
            allocated: self.allocated.read(),
            freed: self.freed.read(),
            released: self.released.read(),
        }
    }

    #[inline]
    fn set(&self, flow: Flow) {
        self.allocated.set(flow.allocated);
        self.freed.set(flow.freed);
        self.released.set(flow.released);
    }
}

impl std::ops::Add for Flow {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            allocated: self.allocated + other.allocated,
            freed: self.freed + other.freed,
            released: self.released.wrapping_add(other.released),
        }
    }
}

impl Seat {
    pub(super) fn new(scope: &'static Scope, next: Option<&'static Seat>) -> Self {
        Self {
            scope,
            next,
            occupant: Link::null(),
            above: Link::null(),
            stamp: Word::new(0),
            totals: [Totals::new(), Totals::new()],
            current: Gauge::new(),
            net: Gauge::new(),
        }
    }

    /// `innermost`, then its occupant's seats in the ancestors.
    #[inline]
    pub(super) fn chain(innermost: Option<&'static Seat>) -> impl Iterator<Item = &'static Seat> {
        successors(innermost, |seat| seat.above.get())
    }

    /// For the record's next scope.
    pub(super) fn reset(&self) {
        self.stamp.set(0);
        self.totals[0].set(Flow::default());
        self.current.reset();
        self.net.reset();
    }

    /// Under the shard's lock, while the slot has no run open.
    pub(super) fn take(&self, slot: &'static Slot, above: Option<&'static Seat>) {
        let account = &self.scope.account;
        account.visitors.store(account.visitors() + 1, Ordering::Release);
        // The last occupant's run numbers mean nothing in this slot.
        self.stamp.set(self.stamp.get() & 1);
        self.current.open(&account.level);
        self.net.open(&self.scope.net);
        self.above.set(above);
        self.occupant.set(Some(slot));
    }

    /// Under the shard's lock, while the slot has no run open. Publishing everything is what keeps
    /// the peaks exact for a task that moves between threads.
    pub(super) fn leave(&self) {
        let account = &self.scope.account;
        self.current.close(&account.level);
        self.net.close(&self.scope.net);
        self.occupant.set(None);
        account.visitors.store(account.visitors() - 1, Ordering::Release);
    }

    /// Folds the run numbered `run`, which moved the scope's own blocks by `owned`.
    #[inline(always)]
    pub(super) fn fold(&self, run: i64, flow: Flow, owned: Move, net: Move, exact: bool) {
        let side = self.stamp.get() & 1;
        let sum = self.totals[side as usize].read() + flow;
        self.totals[(side ^ 1) as usize].set(sum);
        self.stamp.set(run | (side ^ 1));
        self.current.fold(&self.scope.account.level, owned, run, exact);
        self.net.fold(&self.scope.net, net, run, exact);
    }

    /// For a reader: the totals, with the occupant's open run.
    #[inline(always)]
    pub(super) fn flow(&self) -> Flow {
        let with_run = self.occupant.get().and_then(|slot| self.flow_with_run(slot));
        // Later folds may overwrite these totals meanwhile, but only with newer ones.
        with_run.unwrap_or_else(|| self.totals_at(self.stamp.read()))
    }

    #[inline(never)]
    fn flow_with_run(&self, slot: &Slot) -> Option<Flow> {
        let (run, glimpse) = (&slot.run, slot.run.glimpse()?);
        let stamp = self.stamp.read();
        let sum = self.totals_at(stamp) + run.flow(run.home_flow(), self.scope.depth.read()).0;
        let is_unfolded = stamp & !1 != glimpse.number;
        (is_unfolded && self.is_held_by(slot) && run.is_still(&glimpse)).then_some(sum)
    }

    /// For a reader: the highest `current` and `net`, with the occupant's open run.
    #[inline]
    pub(super) fn highs(&self) -> (i64, i64) {
        let (current, net) =
            self.occupant.get().and_then(|slot| self.open_highs(slot)).unwrap_or_default();
        (current.max(self.current.high()), net.max(self.net.high()))
    }

    #[inline(never)]
    fn open_highs(&self, slot: &Slot) -> Option<(i64, i64)> {
        let run = slot.run.glimpse()?;
        let is_joint = self.scope.depth.read() <= run.scope_joint;
        let owned = if is_joint { run.joint_high } else { run.high };
        let current = self.current.high_with(run.number, owned).unwrap_or(0);
        let net = self.net.high_with(run.number, run.joint_high).unwrap_or(0);
        (self.is_held_by(slot) && slot.run.is_still(&run)).then_some((current, net))
    }

    fn totals_at(&self, stamp: i64) -> Flow {
        self.totals[(stamp & 1) as usize].read()
    }

    /// Seats change hands only between runs, so within one glimpse this holds for the whole run.
    fn is_held_by(&self, slot: &Slot) -> bool {
        same(self.occupant.get(), Some(slot))
    }
}
