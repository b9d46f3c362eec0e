//! Moving to another zone or scope.
//!
//! The scopes must have the batch's high before a move. [`Counting::note_high_in_scopes`] is left to the
//! caller, so that a guard in no scope needn't ask.
//!
//! A thread that leaves its last scope is *parked*: its meters there go on running, but the fast path
//! is shut, so they stand still. If it next enters a sibling, as an executor does, the ancestors have
//! cost it nothing. Any other event makes it leave them first.

use super::Counting;
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::base::word::{same, unlikely};
use crate::ledger::counters::batch::OWN;
use crate::ledger::tree::records::ScopeCounters;
use crate::ledger::tree::zone::ZoneCounters;

impl Counting {
    /// Each call in it comes last, so it has no registers to save.
    #[inline(never)]
    pub(crate) fn move_to_zone(&mut self, zone: &'static ZoneCounters) {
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
        let (batch, left) = (self.batch, self.own());
        self.end_calm_stay(batch);
        let now = batch.now(OWN);
        left.leave(OWN, now);
        self.here.zone = zone;
        let own = &zone.own;
        let lead = own.enter(OWN, now);
        own.find_own_room(lead);
        if !self.zones.is_at(own.parent.get()) {
            unlikely();
            return self.move_among_ancestors();
        }
        self.set_limits(batch, own.own_limits(batch, OWN, lead));
    }

    #[inline(never)]
    fn move_among_ancestors(&mut self) {
        self.zones.move_to(self.batch, self.own().parent.get());
        self.set_all_limits();
    }

    /// It ends parking, even if the scope is the same.
    #[inline(never)]
    pub(crate) fn move_to_scope(&mut self, scope: Option<&'static ScopeCounters>) {
        let batch = self.batch;
        if !same(self.here.scope, scope) {
            self.be_calm(batch);
            self.end_calm_stay(batch);
            self.here.scope = scope;
            self.nets.move_to(batch, scope.map(|scope| &scope.net));
            self.scopes.move_to(batch, self.here.owned());
        }
        if std::mem::take(&mut self.is_parked) {
            batch.total_limit.set(self.total_limit);
            batch.unpark();
        }
        self.outer = self.scope_limits().and(self.of_zones);
        self.set_limits(batch, self.own_limits(batch));
    }

    /// How many scopes are entered.
    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        self.scopes.len
    }

    /// No allocation is below the limit of the total then, and no free above the floor.
    #[inline(always)]
    pub(crate) fn park(&mut self) {
        if self.here.scope.is_some() && !std::mem::replace(&mut self.is_parked, true) {
            self.outer.floor = UNLIMITED;
            self.batch.floor.set(UNLIMITED);
            self.batch.total_limit.set(i64::MIN);
            self.batch.park();
        }
    }

    /// The thread is not parked.
    #[inline(always)]
    pub(crate) fn set_total_limit(&mut self, limit: i64) {
        self.total_limit = limit;
        self.batch.total_limit.set(limit);
    }
}
