//! The allocations and frees that the fast path turns away, and the flushes that they cause.

use super::EnteredAccounts;
use crate::ledger::base::counter::{Amount, unlikely};
use crate::ledger::counters::batch::{Batch, NETS, OWN};
use crate::ledger::counters::shared::keep_after;
use crate::ledger::tree::records::outwards;
use crate::ledger::tree::zone::ZoneCounters;
use crate::ledger::write::accounts::Accounts;

impl EnteredAccounts {
    /// Counts an allocation, and flushes if it passes the ceiling.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, bytes: i64, exact: bool) {
        let allocated = &self.batch.totals.allocated;
        if exact || !self.batch.try_rise(allocated.bytes.get().wrapping_add(bytes)) {
            self.checkpoint(self.batch);
            allocated.add(Amount { bytes, blocks: 1 });
            self.flush(self.here.zone, bytes, exact);
        }
    }

    /// Counts a free of the current owner's block, and flushes if it passes the floor.
    #[inline(always)]
    pub(crate) fn free(&mut self, amount: Amount, exact: bool) {
        if exact || !self.batch.try_fall(amount) {
            self.checkpoint(self.batch);
            self.batch.totals.freed.add(amount);
            self.flush(self.here.zone, -amount.bytes, exact);
        }
    }

    /// Counts a free of another owner's block, unless a limit or a peak needs attention first.
    /// Returns whether [`Accounts::publish_frees`] must follow, or `None` if nothing was counted.
    #[inline(always)]
    pub(crate) fn try_credit(&mut self, owner: Accounts, amount: Amount) -> Option<bool> {
        let (batch, high_water) = (self.batch, self.batch.high_water.get());
        if !self.are_peaks_current(batch, high_water) {
            unlikely();
            self.update_own_peak(high_water);
            self.refresh_peak_threshold(batch);
            self.are_peaks_current(batch, high_water).then_some(())?;
        }
        let floor = batch.floor.get() + amount.bytes;
        if batch.level() < floor || !self.try_update_scope_peaks(batch, owner, high_water) {
            unlikely();
            return None;
        }
        batch.floor.set(floor);
        owner.zone.at_peak.add(-amount.bytes, self.peak_reporter.number());
        Some(self.credit_chains(batch, owner, amount))
    }

    /// Counts a free of another owner's block, whatever that takes.
    #[inline(never)]
    pub(crate) fn credit(&mut self, owner: Accounts, amount: Amount, exact: bool) {
        let (batch, keep) = (self.batch, (!exact).then(|| keep_after(-amount.bytes)));
        self.make_peaks_current(batch);
        self.update_scope_peaks();
        if let Some(is_due) = if exact { None } else { self.try_credit(owner, amount) } {
            return if is_due {
                owner.publish_frees(keep)
            };
        }
        self.checkpoint(batch);
        if self.credit_chains(batch, owner, amount) || exact {
            owner.publish_frees(keep);
        }
        self.flush(owner.zone, -amount.bytes, exact);
    }

    /// Updates the peaks of the scopes whose offsets a free of `owner`'s block may lower. Returns
    /// false if that takes more than the innermost.
    #[inline(always)]
    fn try_update_scope_peaks(&self, batch: &Batch, owner: Accounts, high_water: i64) -> bool {
        self.here.scope.is_none()
            || (self.nets.try_update_peaks(batch, high_water)
                && (owner.scope.is_none() || self.scopes.try_update_peaks(batch, high_water)))
    }

    /// Adds a free to the owner's balances and to the thread's net. Returns whether a balance that
    /// is not entered must be published.
    #[inline(always)]
    fn credit_chains(&mut self, batch: &Batch, owner: Accounts, amount: Amount) -> bool {
        batch.credited[NETS].add(amount);
        let own = &owner.zone.own;
        let mut is_due = own.credit(amount);
        if let Some(is_above_due) = self.zones.credit(batch, own.parent.get(), amount) {
            // The thread's net has fallen, while the entered zones may not have.
            self.peak_threshold = self.peak_threshold.wrapping_sub(amount.bytes);
            is_due |= is_above_due;
        }
        if owner.scope.is_some() {
            is_due |= self.scopes.credit(batch, owner.owned(), amount) == Some(true);
        }
        is_due
    }

    /// Publishes what an event has taken out of the window. The event came just after a checkpoint,
    /// and changed the own balance of `zone` by `change`.
    ///
    /// The high-water mark takes in a rise only after the balances have looked at the other
    /// threads' again. On top of a stale estimate, a large block would make a peak that never was.
    ///
    /// The process's peak hears of a rise before the balances do, and of a fall after them. So
    /// blocks that are together in the root's `max` are together in `at_peak` too.
    #[inline(never)]
    fn flush(&mut self, zone: &ZoneCounters, change: i64, exact: bool) {
        let (batch, keep) = (self.batch, (!exact).then(|| keep_after(change)));
        // The level after a rise, or before a fall.
        self.recent_high.note(self.process_bytes() - change.min(0));
        batch.high_water.set(batch.high_water.get().min(batch.level()));
        if change > 0 {
            self.peak_reporter.note_event(batch, &zone.at_peak, change, keep);
        }
        if keep.is_none() || self.own_limits(batch).are_passed(batch) {
            self.own().flush(OWN, batch.now(OWN), keep);
            self.own().reset_peak_threshold(self.own().balance_offset());
        }
        self.zones.flush(batch, keep);
        self.scopes.flush(batch, keep);
        self.nets.flush(batch, keep);
        batch.high_water.set(batch.level());
        if change <= 0 {
            self.peak_reporter.note_event(batch, &zone.at_peak, change, keep);
        }
        self.set_all_limits();
    }

    /// Counts the growth of a charge of `owner`'s, which need not be where the thread is.
    pub(crate) fn grow(&mut self, owner: Accounts, bytes: i64) {
        self.full_checkpoint();
        self.recent_high.note(self.process_bytes());
        let (batch, here) = (self.batch, self.here);
        self.leave_zone();
        let Self { scopes, nets, peak_reporter, .. } = self;
        scopes.while_left(batch, || {
            nets.while_left(batch, || {
                batch.totals.allocated.bytes.add(bytes);
                peak_reporter.note_event(batch, &owner.zone.at_peak, bytes, None);
                owner.zone.own.chain().for_each(|balance| balance.grow(bytes));
                outwards(owner.scope).for_each(|scope| scope.owned.grow(bytes));
                outwards(here.scope).for_each(|scope| scope.net.grow(bytes));
            });
        });
        batch.high_water.set(batch.level());
        self.enter_zone();
    }

    /// Moves live blocks from one owner's accounts to another's.
    pub(crate) fn transfer(&mut self, from: Accounts, to: Accounts, amount: Amount) {
        self.full_checkpoint();
        from.zone.at_peak.add(-amount.bytes, self.peak_reporter.number());
        to.zone.at_peak.add(amount.bytes, self.peak_reporter.number());
        self.leave_own();
        self.zones.transfer(self.batch, Some(&from.zone.own), Some(&to.zone.own), amount);
        self.enter_own();
        self.scopes.transfer(self.batch, from.owned(), to.owned(), amount);
        self.set_all_limits();
    }
}
