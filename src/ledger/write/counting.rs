//! Counting a thread's events in the accounts that they belong to, once those are known.
//!
//! A *stay* is the time for which the batch's high has run. It ends when the thread changes its place,
//! when the process has a new peak, and before a *flush*, which publishes what has left the window.
//!
//! A thread that leaves its last scope is *parked*: its meters there go on running, but the fast path
//! is shut, so they stand still. If it next enters a sibling, as an executor does, the ancestors have
//! cost it nothing. Any other event makes it leave them first.

use super::accounts::Accounts;
use super::chain::Chain;
use super::holders::Holders;
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::base::word::{Amount, same, unlikely};
use crate::ledger::counters::batch::{Batch, FastLimit, NETS, OWN, SCOPES, ZONES};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::shared::keep_after;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::records::{ScopeCounters, outwards};
use crate::ledger::tree::zone::ZoneCounters;

pub(super) struct Counting {
    pub(super) batch: &'static Batch,
    /// Where the thread is.
    pub(super) here: Accounts,
    /// The own balance of that zone, which has no chain: its parent is the innermost of `zones`.
    own: &'static LocalBalance,
    zones: Chain<ZONES>,
    scopes: Chain<SCOPES>,
    nets: Chain<NETS>,
    holders: Holders,
    /// A net up to which neither the process nor one of `zones` has a new peak.
    room: i64,
    /// The limits of the holders and of `zones`.
    of_zones: Limits,
    /// Those and the scopes': all but the own balance's, which change most often.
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
            own: root.own(),
            zones: Chain::default(),
            scopes: Chain::default(),
            nets: Chain::default(),
            holders: Holders::new(&ledger.peak, &ledger.root().account),
            room: 0,
            of_zones: Limits::NONE,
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
        self.own = self.here.zone.own();
        self.zones.step_to(self.batch, self.own.parent.get());
        self.enter_own();
        self.set_all_limits();
    }

    fn leave_zone(&mut self) {
        self.leave_own();
        self.zones.step_to(self.batch, None);
    }

    fn enter_own(&self) {
        self.own.enter(self.batch, OWN, (UNLIMITED, Limits::NONE));
    }

    fn leave_own(&self) {
        self.own.leave(self.batch, OWN);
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

    /// Whether a high is no new peak for the process or a zone, and no other thread has reported one.
    #[inline(always)]
    fn is_calm(&self, batch: &Batch, high: i64) -> bool {
        high <= self.own.room.get() && batch.net(high) <= self.room && self.holders.is_still()
    }

    #[inline(always)]
    fn find_room(&mut self, batch: &Batch) {
        let of_zones = self.zones.room(batch).map_or(UNLIMITED, |room| batch.net(room));
        self.room = of_zones.min(self.holders.summit);
    }

    /// Raises the zones' peaks that the batch's high has passed.
    #[inline(always)]
    fn apply_highs(&mut self, batch: &Batch) {
        let high = batch.high.get();
        if high > self.own.room.get() {
            self.own.room.set(self.own.raise_peak(high));
        }
        self.zones.apply_highs(batch, high);
    }

    /// Hands the batch's high to all that need it, and starts it again.
    #[inline(always)]
    fn end_stay(&mut self, batch: &Batch) {
        if !self.is_calm(batch, batch.high.get()) {
            self.calm_down();
        }
        self.end_calm_stay(batch);
    }

    #[inline(always)]
    fn end_calm_stay(&mut self, batch: &Batch) {
        let level = batch.level();
        self.holders.settle(level, &self.here.zone.at_peak);
        self.restart_high(batch, level);
    }

    #[cold]
    #[inline(never)]
    fn calm_down(&mut self) {
        if self.holders.has_news(self.batch) {
            return self.end_stay_slowly();
        }
        self.apply_highs(self.batch);
        self.find_room(self.batch);
    }

    #[cold]
    #[inline(never)]
    fn end_stay_slowly(&mut self) {
        self.holders.settle_news(self.batch, &self.here.zone.at_peak);
        self.apply_highs(self.batch);
        self.restart_high(self.batch, self.batch.level());
        self.set_all_limits();
    }

    /// The zones have the high.
    #[inline(always)]
    fn restart_high(&self, batch: &Batch, level: i64) {
        self.note_high_in_scopes(batch);
        batch.high.set(level);
    }

    #[inline(always)]
    fn note_high_in_scopes(&self, batch: &Batch) {
        if let Some(scope) = self.here.scope {
            let high = batch.high.get();
            Chain::<SCOPES>::note_high(&scope.owned, batch, high);
            Chain::<NETS>::note_high(&scope.net, batch, high);
        }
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

    /// Each call in it comes last, so it has no registers to save.
    #[inline(never)]
    pub(super) fn move_to_zone(&mut self, zone: &'static ZoneCounters) {
        #[cold]
        #[inline(never)]
        fn calm_down_and_move(counting: &mut Counting, zone: &'static ZoneCounters) {
            counting.calm_down();
            counting.move_calmly(zone);
        }

        if self.is_calm(self.batch, self.batch.high.get()) {
            self.move_calmly(zone);
        } else {
            calm_down_and_move(self, zone);
        }
    }

    #[inline(always)]
    fn move_calmly(&mut self, zone: &'static ZoneCounters) {
        let batch = self.batch;
        self.end_calm_stay(batch);
        self.here.zone = zone;
        let own = zone.own();
        std::mem::replace(&mut self.own, own).leave(batch, OWN);
        let (_, limits) = own.enter(batch, OWN, (UNLIMITED, Limits::NONE));
        if self.zones.is_at(own.parent.get()) {
            self.set_limits(batch, limits);
        } else {
            unlikely();
            self.move_zones_above();
        }
    }

    #[inline(never)]
    fn move_zones_above(&mut self) {
        self.zones.move_to(self.batch, self.own.parent.get());
        self.set_all_limits();
    }

    /// It ends parking, even if the scope is the same.
    #[inline(never)]
    pub(super) fn move_to_scope(&mut self, scope: Option<&'static ScopeCounters>) {
        let batch = self.batch;
        let limits = if same(self.here.scope, scope) {
            self.scope_limits()
        } else {
            self.end_stay(batch);
            match std::mem::replace(&mut self.here.scope, scope).zip(scope) {
                Some((from, to)) if same(from.parent.get(), to.parent.get()) => {
                    let of_nets = self.nets.swap(batch, &from.net, &to.net);
                    self.scopes.swap(batch, &from.owned, &to.owned).and(of_nets)
                }
                _ => {
                    self.nets.step_to(batch, scope.map(|scope| &scope.net));
                    self.scopes.step_to(batch, self.here.owned());
                    self.scope_limits()
                }
            }
        };
        if std::mem::take(&mut self.is_parked) {
            batch.total_limit.set(self.total_limit);
            batch.unpark();
        }
        self.outer = limits.and(self.of_zones);
        self.set_limits(batch, self.own.limits.get());
    }

    #[inline(always)]
    fn scope_limits(&self) -> Limits {
        self.here.scope.map_or(Limits::NONE, |it| it.owned.limits.get().and(it.net.limits.get()))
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
            self.end_stay(self.batch);
            allocated.add(Amount { bytes, blocks: 1 });
            self.flush(self.here.zone, bytes, exact);
        }
    }

    /// Counts a free of the current owner's.
    #[inline(always)]
    pub(super) fn free(&mut self, amount: Amount, exact: bool) {
        if exact || !self.batch.try_fall(amount) {
            self.end_stay(self.batch);
            self.batch.totals.freed.add(amount);
            self.flush(self.here.zone, -amount.bytes, exact);
        }
    }

    /// Counts a free of another owner's, unless a limit or a peak needs attention first. Returns
    /// whether [`Accounts::publish_frees`] must follow.
    #[inline(always)]
    pub(super) fn try_credit(&mut self, owner: Accounts, amount: Amount) -> Option<bool> {
        let (batch, high) = (self.batch, self.batch.high.get());
        let is_elsewhere = owner.scope.is_some() && !same(owner.scope, self.here.scope);
        if !self.is_calm(batch, high) {
            unlikely();
            self.find_room(batch);
            self.is_calm(batch, high).then_some(())?;
        }
        let floor = batch.floor.get() + amount.bytes;
        if batch.level() < floor || (is_elsewhere && !self.scopes.has_room(batch, high)) {
            unlikely();
            return None;
        }
        batch.floor.set(floor);
        owner.zone.at_peak.add(-amount.bytes, self.holders.number());
        Some(self.credit_chains(batch, owner, amount))
    }

    /// Counts any free of another owner's.
    #[inline(never)]
    pub(super) fn credit(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        let (batch, keep) = (self.batch, (!exact).then(|| keep_after(-amount.bytes)));
        self.apply_highs(batch);
        if owner.scope.is_some() && !same(owner.scope, self.here.scope) {
            self.scopes.apply_highs(batch, batch.high.get());
        }
        if let Some(is_due) = if exact { None } else { self.try_credit(owner, amount) } {
            return if is_due {
                owner.publish_frees(keep)
            };
        }
        self.end_stay(batch);
        if self.credit_chains(batch, owner, amount) || exact {
            owner.publish_frees(keep);
        }
        self.flush(owner.zone, -amount.bytes, exact);
    }

    #[inline(always)]
    fn credit_chains(&mut self, batch: &Batch, owner: Accounts, amount: Amount) -> bool {
        self.note_high_in_scopes(batch);
        batch.credited[NETS].add(amount);
        let own = owner.zone.own();
        let mut is_due = own.credit(amount);
        if let Some(is_above_due) = self.zones.credit(batch, own.parent.get(), amount) {
            // The net has fallen, and the innermost may not have.
            self.room = self.room.wrapping_sub(amount.bytes);
            is_due |= is_above_due;
        }
        if owner.scope.is_some() {
            is_due |= self.scopes.credit(batch, owner.owned(), amount) == Some(true);
        }
        is_due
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
        if keep.is_none() || self.own.limits.get().are_passed(batch) {
            self.own.flush(OWN, batch.now(OWN), keep);
            self.own.set_limits(batch, OWN, self.own.meter.lead(), (UNLIMITED, Limits::NONE));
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
        self.leave_own();
        self.zones.transfer(self.batch, Some(from.zone.own()), Some(to.zone.own()), amount);
        self.enter_own();
        self.scopes.transfer(self.batch, from.owned(), to.owned(), amount);
        self.set_all_limits();
    }

    #[inline]
    fn set_all_limits(&mut self) {
        let batch = self.batch;
        self.find_room(batch);
        self.of_zones = self.holders.limits(batch).and(self.zones.limits());
        self.outer = self.of_zones.and(self.scope_limits());
        if self.is_parked {
            self.outer.floor = UNLIMITED;
        }
        self.set_limits(batch, self.own.limits.get());
    }

    #[inline(always)]
    fn set_limits(&mut self, batch: &Batch, own: Limits) {
        let limits = own.and(self.outer);
        batch.ceiling.set(limits.ceiling);
        batch.floor.set(limits.floor + batch.credited[NETS].bytes.get());
        if limits.fast != self.fast {
            self.fast = limits.fast;
            batch.set_fast_limit(limits.fast);
        }
        debug_assert!(self.is_parked || batch.floor.get() <= batch.level());
        debug_assert!((batch.level()..=batch.ceiling.get()).contains(&batch.high.get()));
    }
}
