//! The accounts that a thread is in: their peaks, and how far the fast path may go in them.
//!
//! A *stay* is the time for which the batch's high has run. It ends when the thread changes its place,
//! when the process has a new peak, and before a *flush*, which publishes what has left the window.

mod events;
mod moves;

use super::accounts::Accounts;
use super::chain::Chain;
use super::holders::Holders;
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::counters::batch::{Batch, NETS, OWN, SCOPES, ZONES};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::recent_high::RecentHigh;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::zone::ZoneCounters;

pub(super) struct Counting {
    pub(super) batch: &'static Batch,
    /// Where the thread is.
    pub(super) here: Accounts,
    zones: Chain<ZONES>,
    scopes: Chain<SCOPES>,
    nets: Chain<NETS>,
    holders: Holders,
    root: &'static ZoneCounters,
    recent_high: &'static RecentHigh,
    /// A net up to which neither the process nor one of `zones` has a new peak.
    room: i64,
    /// The limits of the holders and of `zones`.
    of_zones: Limits,
    /// Those and the scopes': all but the own balance's, which change most often.
    outer: Limits,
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
            zones: Chain::default(),
            scopes: Chain::default(),
            nets: Chain::default(),
            holders: Holders::new(&ledger.peak, &ledger.root().account),
            root,
            recent_high: &ledger.recent_high,
            room: 0,
            of_zones: Limits::NONE,
            outer: Limits::NONE,
            total_limit: i64::MIN,
            is_parked: false,
        }
    }

    /// The own balance of the thread's zone, which has no chain: its parent is the innermost of `zones`.
    #[inline(always)]
    fn own(&self) -> &'static LocalBalance {
        &self.here.zone.own
    }

    /// Enters the zone, which is the root.
    pub(super) fn start(&mut self) {
        self.holders.start();
        self.enter_zone();
    }

    fn enter_zone(&mut self) {
        self.zones.move_to(self.batch, self.own().parent.get());
        self.enter_own();
        self.set_all_limits();
    }

    fn leave_zone(&mut self) {
        self.leave_own();
        self.zones.move_to(self.batch, None);
    }

    fn enter_own(&self) {
        self.own().find_own_room(self.own().enter(OWN, self.batch.now(OWN)));
    }

    fn leave_own(&self) {
        self.own().leave(OWN, self.batch.now(OWN));
    }

    /// Leaves the zone, in no scope, and tells the process's peak all that is left to tell.
    pub(super) fn finish(&mut self) {
        self.tell_all();
        self.recent_high.note(self.process_level());
        self.leave_zone();
    }

    /// The root's live bytes, without what other threads have not published.
    #[inline(always)]
    pub(super) fn process_level(&self) -> i64 {
        self.root.all().known_bytes(self.batch)
    }

    pub(super) fn tell_all(&mut self) {
        self.end_stay_slowly();
        self.holders.note_event(self.batch, &self.here.zone.at_peak, 0, None);
        self.set_all_limits();
    }

    /// Whether a high is no new peak for the process or a zone, and no other thread has reported one.
    #[inline(always)]
    fn is_calm(&self, batch: &Batch, high: i64) -> bool {
        high <= self.own().room.get() && batch.net(high) <= self.room && self.holders.is_still()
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
        self.apply_own_high(high);
        self.zones.apply_highs(batch, high);
    }

    #[inline(always)]
    fn apply_own_high(&self, high: i64) {
        if high > self.own().room.get() {
            self.own().room.set(self.own().raise_peak(high));
        }
    }

    /// Hands the batch's high to all that need it, and starts it again.
    #[inline(always)]
    fn end_stay(&mut self, batch: &Batch) {
        self.be_calm(batch);
        self.note_high_in_scopes();
        self.end_calm_stay(batch);
    }

    #[inline(always)]
    fn be_calm(&mut self, batch: &Batch) {
        if !self.is_calm(batch, batch.high.get()) {
            self.calm_down();
        }
    }

    /// The scopes have the high.
    #[inline(always)]
    fn end_calm_stay(&mut self, batch: &Batch) {
        let level = batch.level();
        self.holders.settle(level, &self.here.zone.at_peak);
        batch.high.set(level);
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
        self.note_high_in_scopes();
        self.batch.high.set(self.batch.level());
        self.set_all_limits();
    }

    #[inline(always)]
    pub(super) fn note_high_in_scopes(&self) {
        if self.here.scope.is_some() {
            let (batch, high) = (self.batch, self.batch.high.get());
            self.scopes.apply_highs(batch, high);
            self.nets.apply_highs(batch, high);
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

    #[inline(always)]
    fn own_limits(&self, batch: &Batch) -> Limits {
        self.own().own_limits(batch, OWN, self.own().lead())
    }

    #[inline(always)]
    fn scope_limits(&self) -> Limits {
        self.here.scope.map_or(Limits::NONE, |it| it.owned.limits.get().and(it.net.limits.get()))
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
        self.batch.open_or_close();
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
        self.set_limits(batch, self.own_limits(batch));
    }

    #[inline(always)]
    fn set_limits(&mut self, batch: &Batch, own: Limits) {
        let limits = own.and(self.outer);
        self.set_range(batch, limits.ceiling, limits.floor + batch.credited[NETS].bytes.get());
        batch.set_size_limit(limits.size);
    }

    #[inline(always)]
    fn set_range(&self, batch: &Batch, ceiling: i64, floor: i64) {
        batch.ceiling.set(ceiling);
        batch.floor.set(floor);
        debug_assert!(self.is_parked || batch.floor.get() <= batch.level());
        debug_assert!((batch.level()..=batch.ceiling.get()).contains(&batch.high.get()));
    }
}
