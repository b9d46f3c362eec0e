//! Counting a thread's events in the accounts that they belong to, once those are known.
//!
//! A *stay* is the time for which the batch's high has run. It ends when the thread changes its place,
//! when the process has a new peak, and before a *flush*, which publishes what has left the window.
//!
//! A thread that leaves its last scope is *parked*: its meters there go on running, but the fast path
//! is shut, so they stand still. If it next enters a sibling, as an executor does, the ancestors have
//! cost it nothing. Any other event makes it leave them first.

use super::chain::Chain;
use super::holders::{Holders, net};
use crate::ledger::base::limits::{UNLIMITED, WINDOW};
use crate::ledger::base::word::{Amount, same};
use crate::ledger::counters::batch::{Batch, FastLimit, Moment, NETS, OWN, SCOPES, ZONES};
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

    /// Publishes what is due in those that are not entered.
    #[cold]
    pub(super) fn publish_frees(self, keep: Option<i64>) {
        for innermost in [Some(self.zone.own()), self.owned()].into_iter().flatten() {
            let resting = innermost.chain().take_while(|balance| !balance.meter.is_running());
            let is_due =
                |balance: &&LocalBalance| keep.is_none() || balance.to_floor.get() < WINDOW / 2;
            resting.filter(is_due).for_each(|balance| balance.publish(keep));
        }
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
    own: Chain<OWN>,
    zones: Chain<ZONES>,
    scopes: Chain<SCOPES>,
    nets: Chain<NETS>,
    holders: Holders,
    /// The limits of all but the zone's own balance, which change less often.
    outer: Limits,
    /// What the batch's fast limit was last set to.
    pub(super) fast: FastLimit,
    /// The batch's limit of that name, unless the thread is parked.
    total_limit: i64,
    pub(super) is_parked: bool,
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
            own: Chain::default(),
            zones: Chain::default(),
            scopes: Chain::default(),
            nets: Chain::default(),
            holders: Holders::new(&ledger.peak, &ledger.root().account),
            outer: Limits::NONE,
            fast: FastLimit::Nothing,
            total_limit: i64::MIN,
            is_parked: false,
        }
    }

    /// Enters the zone, which is the root.
    pub(super) fn start(&mut self) {
        self.holders.start();
        self.enter_zone();
    }

    fn enter_zone(&mut self) {
        let own = self.here.zone.own();
        self.zones.step_to(self.batch, own.parent.get());
        self.own.step_to(self.batch, Some(own));
        self.set_all_limits();
    }

    fn leave_zone(&mut self) {
        self.own.step_to(self.batch, None);
        self.zones.step_to(self.batch, None);
    }

    /// Leaves the zone, in no scope, and tells the process's peak all that is left to tell.
    pub(super) fn finish(&mut self) {
        self.tell_all();
        self.leave_zone();
    }

    pub(super) fn tell_all(&mut self) {
        self.end_stay_slowly();
        self.holders.note_event(self.batch, &self.here.zone.at_peak, 0, None);
        self.set_all_limits();
    }

    /// Hands the batch's high to all that need it, and starts it again.
    #[inline(always)]
    fn end_stay(&mut self, batch: &Batch, now: Moment) {
        let high = batch.high.get();
        if self.holders.has_news(high.wrapping_sub(now.credited)) {
            return self.end_stay_slowly();
        }
        self.holders.settle(now.level, &self.here.zone.at_peak);
        self.restart_high(batch, high, now.level);
    }

    #[cold]
    #[inline(never)]
    fn end_stay_slowly(&mut self) {
        self.holders.settle_news(self.batch, &self.here.zone.at_peak);
        self.restart_high(self.batch, self.batch.high.get(), self.batch.level());
        self.set_all_limits();
    }

    #[inline(always)]
    fn restart_high(&self, batch: &Batch, high: i64, level: i64) {
        self.own.note_high(batch, high);
        self.zones.note_high(batch, high);
        if self.here.scope.is_some() {
            self.scopes.note_high(batch, high);
            self.nets.note_high(batch, high);
        }
        batch.high.set(level);
    }

    #[inline(always)]
    fn has_news(&self, high: i64) -> bool {
        self.holders.has_news(net(self.batch, high))
    }

    /// The number of the process's last peak, this thread's so far included.
    #[inline]
    pub(super) fn peak_number(&mut self) -> i64 {
        if self.has_news(self.batch.high.get()) {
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
        let (batch, now) = (self.batch, self.batch.now());
        self.end_stay(batch, now);
        self.here.zone = zone;
        let own = zone.own();
        let limits = self.own.move_to(batch, now, Some(own));
        if self.zones.is_at(own.parent.get()) {
            self.set_limits(batch, limits, now.credited);
        } else {
            self.move_zones_above(own);
        }
    }

    #[inline(never)]
    fn move_zones_above(&mut self, own: &LocalBalance) {
        self.zones.move_to(self.batch, self.batch.now(), own.parent.get());
        self.set_all_limits();
    }

    /// The same, for the paths that are not worth a copy of it.
    #[inline(never)]
    pub(super) fn step_to_zone(&mut self, zone: &'static ZoneCounters) {
        self.move_to_zone(zone);
    }

    /// It ends parking, even if the scope is the same.
    #[inline(never)]
    pub(super) fn move_to_scope(&mut self, scope: Option<&'static ScopeCounters>) {
        let (batch, now) = (self.batch, self.batch.now());
        let limits = if same(self.here.scope, scope) {
            self.scopes.limits().and(self.nets.limits())
        } else {
            self.end_stay(batch, now);
            self.here.scope = scope;
            let of_nets = self.nets.move_to(batch, now, scope.map(|scope| &scope.net));
            self.scopes.move_to(batch, now, self.here.owned()).and(of_nets)
        };
        if std::mem::take(&mut self.is_parked) {
            batch.total_limit.set(self.total_limit);
            batch.unpark();
        }
        self.outer = limits.and(self.holders.limits(batch)).and(self.zones.limits());
        self.set_limits(batch, self.own.limits(), now.credited);
    }

    /// How many scopes are entered.
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.scopes.len
    }

    /// No allocation is below the limit of the total then, and no free above the floor.
    #[inline(always)]
    pub(super) fn park(&mut self) {
        if self.here.scope.is_some() && !std::mem::replace(&mut self.is_parked, true) {
            self.outer.floor = UNLIMITED;
            self.batch.floor.set(UNLIMITED);
            self.batch.total_limit.set(i64::MIN);
            self.batch.park();
        }
    }

    /// The thread is not parked.
    #[inline(always)]
    pub(super) fn set_total_limit(&mut self, limit: i64) {
        self.total_limit = limit;
        self.batch.total_limit.set(limit);
    }

    /// Calls `change` while no zone is entered.
    pub(super) fn outside_zones(&mut self, change: impl FnOnce()) {
        self.end_stay_slowly();
        self.leave_zone();
        change();
        self.enter_zone();
    }

    /// Looks at every budget again, and sets the fast limit even if it seems to be right.
    pub(super) fn review_budgets(&mut self) {
        self.outside_zones(|| ());
        self.scopes.while_left(self.batch, || ());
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

    /// Counts a free of another owner's, unless a limit or a peak needs attention first. Returns
    /// whether [`Accounts::publish_frees`] must follow.
    #[inline(always)]
    pub(super) fn try_credit(&mut self, owner: Accounts, amount: Amount) -> Option<bool> {
        let (batch, high) = (self.batch, self.batch.high.get());
        let floor = batch.floor.get() + amount.bytes;
        let is_elsewhere = owner.scope.is_some() && !same(owner.scope, self.here.scope);
        if batch.level() < floor
            || self.has_news(high)
            || !self.own.has_room(batch, high)
            || !self.zones.has_room(batch, high)
            || (is_elsewhere && !self.scopes.has_room(batch, high))
        {
            return None;
        }
        batch.floor.set(floor);
        owner.zone.at_peak.add(-amount.bytes, self.holders.number());
        Some(self.credit_chains(batch, high, owner, amount))
    }

    /// Counts any free of another owner's.
    #[inline(never)]
    pub(super) fn credit(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        let (batch, keep) = (self.batch, (!exact).then(|| keep_after(-amount.bytes)));
        self.own.apply_highs(batch, batch.high.get());
        self.zones.apply_highs(batch, batch.high.get());
        if owner.scope.is_some() && !same(owner.scope, self.here.scope) {
            self.scopes.apply_highs(batch, batch.high.get());
        }
        if let Some(is_due) = if exact { None } else { self.try_credit(owner, amount) } {
            return if is_due {
                owner.publish_frees(keep)
            };
        }
        self.end_stay_slowly();
        if self.credit_chains(batch, batch.level(), owner, amount) || exact {
            owner.publish_frees(keep);
        }
        self.flush(owner.zone, -amount.bytes, exact);
    }

    #[inline(always)]
    fn credit_chains(&self, batch: &Batch, high: i64, owner: Accounts, amount: Amount) -> bool {
        if self.here.scope.is_some() {
            self.nets.note_high(batch, high);
            self.scopes.note_high(batch, high);
        }
        batch.credited[NETS].add(amount);
        let own = owner.zone.own();
        self.own.credit(batch, own, amount)
            | own.parent.get().is_some_and(|above| self.zones.credit(batch, above, amount))
            | owner.owned().is_some_and(|owned| self.scopes.credit(batch, owned, amount))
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
        self.own.flush(batch, keep);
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
        self.leave_zone();
        let Self { scopes, nets, holders, .. } = self;
        scopes.while_left(batch, || {
            nets.while_left(batch, || {
                batch.totals.allocated.bytes.add(bytes);
                holders.note_event(batch, &owner.zone.at_peak, bytes, None);
                owner.zone.own().chain().for_each(|balance| balance.grow(bytes));
                outwards(owner.scope).for_each(|scope| scope.owned.grow(bytes));
                outwards(here.scope).for_each(|scope| scope.net.grow(bytes));
            });
        });
        batch.high.set(batch.level());
        self.enter_zone();
    }

    /// Moves live blocks from one owner's accounts to another's.
    pub(super) fn transfer(&mut self, from: Accounts, to: Accounts, amount: Amount) {
        self.end_stay_slowly();
        from.zone.at_peak.add(-amount.bytes, self.holders.number());
        to.zone.at_peak.add(amount.bytes, self.holders.number());
        let (batch, zones) = (self.batch, &mut self.zones);
        let ends = [from, to].map(|it| Some(it.zone.own()));
        self.own.while_left(batch, || zones.transfer(batch, ends[0], ends[1], amount));
        self.scopes.transfer(self.batch, from.owned(), to.owned(), amount);
        self.set_all_limits();
    }

    #[inline]
    fn set_all_limits(&mut self) {
        let batch = self.batch;
        let of_scopes = self.scopes.limits().and(self.nets.limits());
        self.outer = self.holders.limits(batch).and(self.zones.limits()).and(of_scopes);
        if self.is_parked {
            self.outer.floor = UNLIMITED;
        }
        self.set_limits(batch, self.own.limits(), batch.credited[NETS].bytes.get());
    }

    #[inline(always)]
    fn set_limits(&mut self, batch: &Batch, own: Limits, credited: i64) {
        let limits = own.and(self.outer);
        batch.ceiling.set(limits.ceiling);
        batch.floor.set(limits.floor + credited);
        if limits.fast != self.fast {
            self.fast = limits.fast;
            batch.set_fast_limit(limits.fast);
        }
        debug_assert!(self.is_parked || batch.floor.get() <= batch.level());
        debug_assert!((batch.level()..=batch.ceiling.get()).contains(&batch.high.get()));
    }
}
