//! Moving to another zone or scope.
//!
//! The scopes' peaks must be up to date before a move. The caller sees to that with
//! [`EnteredAccounts::update_scope_peaks`], so that a guard in no scope needn't ask.
//!
//! A thread that leaves its last scope is *parked*: its meters there go on running, but the fast
//! path is shut, so they stand still. If it next enters a sibling, as an executor does, the
//! ancestors have cost it nothing. Any other event makes it leave them first.

use super::EnteredAccounts;
use crate::ledger::base::counter::{same, unlikely};
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::counters::batch::OWN;
use crate::ledger::tree::records::ScopeCounters;
use crate::ledger::tree::zone::ZoneCounters;

impl EnteredAccounts {
    /// Moves to another zone. Every call in it is a tail call, so it has no registers to save.
    #[inline(never)]
    pub(crate) fn move_to_zone(&mut self, zone: &'static ZoneCounters) {
        #[cold]
        #[inline(never)]
        fn record_peaks_and_move(entered: &mut EnteredAccounts, zone: &'static ZoneCounters) {
            entered.record_peaks();
            entered.switch_zone(zone);
        }

        if self.are_peaks_current(self.batch, self.batch.high_water.get()) {
            self.switch_zone(zone);
        } else {
            record_peaks_and_move(self, zone);
        }
    }

    /// Moves to another zone, once the peaks are up to date.
    #[inline(always)]
    fn switch_zone(&mut self, zone: &'static ZoneCounters) {
        let (batch, left) = (self.batch, self.own());
        self.restart_high_water(batch);
        let now = batch.now(OWN);
        left.leave(OWN, now);
        self.here.zone = zone;
        let own = &zone.own;
        let balance_offset = own.enter(OWN, now);
        own.reset_peak_threshold(balance_offset);
        if !self.zones.is_at(own.parent.get()) {
            unlikely();
            return self.move_among_ancestors();
        }
        self.set_limits(batch, own.own_limits(batch, OWN, balance_offset));
    }

    /// Completes a move to a zone whose parent differs from the last one's.
    #[inline(never)]
    fn move_among_ancestors(&mut self) {
        self.zones.move_to(self.batch, self.own().parent.get());
        self.set_all_limits();
    }

    /// Moves to a scope, or to none. It ends parking, even if the scope is the same.
    #[inline(never)]
    pub(crate) fn move_to_scope(&mut self, scope: Option<&'static ScopeCounters>) {
        let batch = self.batch;
        if !same(self.here.scope, scope) {
            self.make_peaks_current(batch);
            self.restart_high_water(batch);
            self.here.scope = scope;
            self.nets.move_to(batch, scope.map(|scope| &scope.net));
            self.scopes.move_to(batch, self.here.owned());
        }
        if std::mem::take(&mut self.is_parked) {
            batch.total_limit.set(self.total_limit);
            batch.unpark();
        }
        self.outer_limits = self.scope_limits().and(self.zone_limits);
        self.set_limits(batch, self.own_limits(batch));
    }

    /// How many scopes are entered.
    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        self.scopes.len
    }

    /// Shuts the fast path while the thread is between two polls, but keeps its meters running, so
    /// that polling a sibling next is cheap. It shuts it by limits that no allocation and no free
    /// can meet.
    #[inline(always)]
    pub(crate) fn park(&mut self) {
        if self.here.scope.is_some() && !std::mem::replace(&mut self.is_parked, true) {
            self.outer_limits.floor = UNLIMITED;
            self.batch.floor.set(UNLIMITED);
            self.batch.total_limit.set(i64::MIN);
            self.batch.park();
        }
    }

    /// Sets the total of allocated bytes at which the fast path ends. The thread must not be
    /// parked.
    #[inline(always)]
    pub(crate) fn set_total_limit(&mut self, limit: i64) {
        self.total_limit = limit;
        self.batch.total_limit.set(limit);
    }
}
