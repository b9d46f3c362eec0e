//! Counting a thread's events in the accounts that they belong to, once those are known.
//!
//! A *stay* is the time for which the batch's high has run. It ends when the thread changes its place,
//! when the process has a new peak, and before a *flush*, which publishes what has left the window.

use super::chain::Chain;
use super::holders::Holders;
use crate::ledger::base::word::{Amount, same};
use crate::ledger::counters::batch::{Batch, FastLimit, NETS, SCOPES, ZONES};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::shared::keep_after;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::records::{ScopeCounters, outwards};
use crate::ledger::tree::zone::ZoneCounters;

/// One thread's counters for a zone and a scope, and through them for all ancestors.
#[derive(Clone, Copy)]
pub(crate) struct Accounts {
    pub(crate) zone: &'static ZoneCounters,
    pub(crate) scope: Option<&'static ScopeCounters>,
}

impl Accounts {
    #[inline(always)]
    fn owned(self) -> Option<&'static LocalBalance> {
        self.scope.map(|scope| &scope.owned)
    }
}

impl PartialEq for Accounts {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.zone, other.zone) && same(self.scope, other.scope)
    }
}

pub(super) struct Counting {
    pub(super) batch: &'static Batch,
    /// Where the thread is.
    pub(super) here: Accounts,
    zones: Chain<ZONES>,
    scopes: Chain<SCOPES>,
    nets: Chain<NETS>,
    holders: Holders,
    /// The limits of all but the zones, which change less often.
    outer: Limits,
    /// What the batch's fast limit was last set to.
    pub(super) fast: FastLimit,
}

impl Counting {
    pub(super) fn new(
        ledger: &'static Ledger,
        batch: &'static Batch,
        root: &'static ZoneCounters,
    ) -> Self {
        Self {
            batch,
            here: Accounts { zone: root, scope: None },
            zones: Chain::default(),
            scopes: Chain::default(),
            nets: Chain::default(),
            holders: Holders::new(&ledger.peak, &ledger.root().account),
            outer: Limits::NONE,
            fast: FastLimit::Nothing,
        }
    }

    /// Enters the zone, which is the root.
    pub(super) fn start(&mut self) {
        self.holders.start();
        self.zones.step_to(self.batch, Some(self.here.zone.own()));
        self.set_all_limits();
    }

    /// Leaves the zone, in no scope, and tells the process's peak all that is left to tell.
    pub(super) fn finish(&mut self) {
        self.tell_all();
        self.zones.step_to(self.batch, None);
    }

    pub(super) fn tell_all(&mut self) {
        self.end_stay_slowly();
        self.holders.note_event(self.batch, &self.here.zone.at_peak, 0, None);
        self.set_all_limits();
    }

    /// Hands the batch's high to all that need it, and starts it again.
    #[inline(always)]
    fn end_stay(&mut self) {
        let batch = self.batch;
        if self.holders.has_news(batch) {
            return self.end_stay_slowly();
        }
        self.holders.settle(batch, &self.here.zone.at_peak);
        self.restart_high();
    }

    #[inline(never)]
    fn end_stay_slowly(&mut self) {
        self.holders.settle_news(self.batch, &self.here.zone.at_peak);
        self.restart_high();
        self.set_all_limits();
    }

    #[inline(always)]
    fn restart_high(&self) {
        let batch = self.batch;
        self.zones.note_high(batch);
        if self.here.scope.is_some() {
            self.scopes.note_high(batch);
            self.nets.note_high(batch);
        }
        batch.high.set(batch.level());
    }

    /// The number of the process's last peak, this thread's so far included.
    #[inline]
    pub(super) fn peak_number(&mut self) -> i64 {
        if self.holders.has_news(self.batch) {
            self.end_stay_slowly();
        }
        self.holders.number()
    }

    /// How far the process is below its peak.
    pub(super) fn below_peak(&mut self) -> i64 {
        self.peak_number();
        self.holders.below_peak(self.batch)
    }

    #[inline(always)]
    pub(super) fn move_to_zone(&mut self, zone: &'static ZoneCounters) {
        self.end_stay();
        self.here.zone = zone;
        self.zones.move_to(self.batch, Some(zone.own()));
        self.set_limits();
    }

    /// Returns how many more scopes the thread is in than before.
    pub(super) fn move_to(&mut self, to: Accounts) -> isize {
        self.end_stay();
        let (batch, from) = (self.batch, std::mem::replace(&mut self.here, to));
        if !std::ptr::eq(from.zone, to.zone) {
            self.zones.step_to(batch, Some(to.zone.own()));
        }
        if same(from.scope, to.scope) {
            self.set_limits();
            return 0;
        }
        self.nets.move_to(batch, to.scope.map(|scope| &scope.net));
        let growth = self.scopes.move_to(batch, to.owned());
        self.set_all_limits();
        growth
    }

    /// Calls `change` while no zone is entered.
    pub(super) fn outside_zones(&mut self, change: impl FnOnce()) {
        self.end_stay_slowly();
        self.zones.step_to(self.batch, None);
        change();
        self.zones.step_to(self.batch, Some(self.here.zone.own()));
        self.set_all_limits();
    }

    /// Looks at every budget again, and sets the fast limit even if it seems to be right.
    pub(super) fn review_budgets(&mut self) {
        self.end_stay_slowly();
        self.zones.while_left(self.batch, |_| ());
        self.scopes.while_left(self.batch, |_| ());
        self.set_all_limits();
        self.batch.set_fast_limit(self.fast);
    }

    #[inline(always)]
    pub(super) fn allocate(&mut self, bytes: i64, exact: bool) {
        let allocated = &self.batch.totals.allocated;
        if exact || !self.batch.try_rise(allocated.bytes.get().wrapping_add(bytes)) {
            self.end_stay_slowly();
            allocated.add(Amount { bytes, blocks: 1 });
            self.flush(self.here.zone, bytes, exact);
        }
    }

    /// Counts a free of the current owner's.
    #[inline(always)]
    pub(super) fn free(&mut self, amount: Amount, exact: bool) {
        if exact || !self.batch.try_fall(amount) {
            self.end_stay_slowly();
            self.batch.totals.freed.add(amount);
            self.flush(self.here.zone, -amount.bytes, exact);
        }
    }

    /// Counts a free of another owner's.
    #[inline(always)]
    pub(super) fn credit(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        let batch = self.batch;
        let floor = batch.floor.get() + amount.bytes;
        if exact || batch.level() < floor || self.holders.has_news(batch) {
            return self.credit_and_flush(owner, amount, exact);
        }
        batch.floor.set(floor);
        owner.zone.at_peak.add(-amount.bytes, self.holders.number());
        self.credit_chains(owner, amount, false);
    }

    #[inline(never)]
    fn credit_and_flush(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        self.end_stay_slowly();
        self.credit_chains(owner, amount, exact);
        self.flush(owner.zone, -amount.bytes, exact);
    }

    #[inline(always)]
    fn credit_chains(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        let batch = self.batch;
        self.nets.credit_all(batch, amount);
        self.zones.credit(batch, owner.zone.own(), amount, exact);
        if let Some(owned) = owner.owned() {
            self.scopes.credit(batch, owned, amount, exact);
        }
    }

    /// Follows an event that ended a stay, and changed the own balance of `zone` by `change`.
    ///
    /// The high takes in a rise only after the balances have looked at the other threads' again: on
    /// top of an old estimate, a large block would make a peak that never was.
    ///
    /// The process's peak hears of a rise before the balances, and of a fall after them. So blocks that
    /// meet in the root's `max` meet in the holders too.
    #[inline(never)]
    fn flush(&mut self, zone: &ZoneCounters, change: i64, exact: bool) {
        let (batch, keep) = (self.batch, (!exact).then(|| keep_after(change)));
        batch.high.set(batch.high.get().min(batch.level()));
        if change > 0 {
            self.holders.note_event(batch, &zone.at_peak, change, keep);
        }
        self.zones.flush(batch, keep);
        self.scopes.flush(batch, keep);
        self.nets.flush(batch, keep);
        batch.high.set(batch.level());
        if change <= 0 {
            self.holders.note_event(batch, &zone.at_peak, change, keep);
        }
        self.set_all_limits();
    }

    /// Counts more bytes for a block of `owner`'s, which need not be where the thread is.
    pub(super) fn grow(&mut self, owner: Accounts, bytes: i64) {
        self.end_stay_slowly();
        let (batch, here) = (self.batch, self.here);
        let Self { zones, scopes, nets, holders, .. } = self;
        zones.while_left(batch, |_| {
            scopes.while_left(batch, |_| {
                nets.while_left(batch, |_| {
                    batch.totals.allocated.bytes.add(bytes);
                    holders.note_event(batch, &owner.zone.at_peak, bytes, None);
                    owner.zone.own().chain().for_each(|balance| balance.grow(bytes));
                    outwards(owner.scope).for_each(|scope| scope.owned.grow(bytes));
                    outwards(here.scope).for_each(|scope| scope.net.grow(bytes));
                });
            });
        });
        batch.high.set(batch.level());
        self.set_all_limits();
    }

    /// Moves live blocks from one owner's accounts to another's.
    pub(super) fn transfer(&mut self, from: Accounts, to: Accounts, amount: Amount) {
        self.end_stay_slowly();
        from.zone.at_peak.add(-amount.bytes, self.holders.number());
        to.zone.at_peak.add(amount.bytes, self.holders.number());
        self.zones.transfer(self.batch, Some(from.zone.own()), Some(to.zone.own()), amount);
        self.scopes.transfer(self.batch, from.owned(), to.owned(), amount);
        self.set_all_limits();
    }

    #[inline]
    fn set_all_limits(&mut self) {
        self.outer =
            self.holders.limits(self.batch).and(self.scopes.limits()).and(self.nets.limits());
        self.set_limits();
    }

    #[inline(always)]
    fn set_limits(&mut self) {
        let (batch, limits) = (self.batch, self.zones.limits().and(self.outer));
        batch.ceiling.set(limits.ceiling);
        batch.floor.set(limits.floor + batch.credited[NETS].bytes.get());
        if limits.fast != self.fast {
            self.fast = limits.fast;
            batch.set_fast_limit(limits.fast);
        }
        debug_assert!((batch.floor.get()..=batch.high.get()).contains(&batch.level()));
        debug_assert!(batch.high.get() <= batch.ceiling.get());
    }
}
