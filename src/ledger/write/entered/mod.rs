//! The accounts that a thread is in: their peaks, and how far the fast path may go in them.
//!
//! The fast path keeps only the batch's high-water mark. A *checkpoint* updates the peaks from that
//! mark and restarts it at the present level. There is one when the thread moves, when the process
//! has a new peak, and before a flush. Usually the mark is below every peak threshold, and a few
//! comparisons show that there is nothing to update.
//!
//! `events.rs` has the allocations and frees, and `moves.rs` the changes of zone and scope.

mod events;
mod invariants;
mod moves;

use super::accounts::Accounts;
use super::chain::Chain;
use super::peak_reporter::PeakReporter;
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::counters::batch::{Batch, NETS, OWN, SCOPES, ZONES};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::recent_high::RecentHigh;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::zone::ZoneCounters;

pub(super) struct EnteredAccounts {
    pub(super) batch: &'static Batch,
    /// The zone and scope that the thread is in, or parked in.
    pub(super) here: Accounts,
    zones: Chain<ZONES>,
    scopes: Chain<SCOPES>,
    nets: Chain<NETS>,
    peak_reporter: PeakReporter,
    root: &'static ZoneCounters,
    recent_high: &'static RecentHigh,
    /// A [net](Batch::net) up to which neither the process nor a balance in `zones` has a new peak.
    peak_threshold: i64,
    /// The combined limits of `peak_reporter` and `zones`.
    zone_limits: Limits,
    /// `zone_limits` combined with the scopes' limits. Only those of the zone's own balance are
    /// missing, since they change with every guard.
    outer_limits: Limits,
    /// The value that the batch's `total_limit` has whenever the thread is not parked.
    total_limit: i64,
    pub(super) is_parked: bool,
}

impl EnteredAccounts {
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
            peak_reporter: PeakReporter::new(&ledger.peak, &ledger.root().account),
            root,
            recent_high: &ledger.recent_high,
            peak_threshold: 0,
            zone_limits: Limits::NONE,
            outer_limits: Limits::NONE,
            total_limit: i64::MIN,
            is_parked: false,
        }
    }

    /// The current zone's balance without descendants. It is in no chain: its parent is the
    /// innermost of `zones`.
    #[inline(always)]
    fn own(&self) -> &'static LocalBalance {
        &self.here.zone.own
    }

    /// Enters the root zone, for a new thread.
    pub(super) fn start(&mut self) {
        self.peak_reporter.start();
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
        self.own().reset_peak_threshold(self.own().enter(OWN, self.batch.now(OWN)));
    }

    fn leave_own(&self) {
        self.own().leave(OWN, self.batch.now(OWN));
    }

    /// Reports all that is left to the process's peak, and leaves the zone. The thread is in no
    /// scope.
    pub(super) fn finish(&mut self) {
        self.report_all();
        self.recent_high.note(self.process_bytes());
        self.leave_zone();
    }

    /// The root's live bytes, without what other threads have not published.
    #[inline(always)]
    pub(super) fn process_bytes(&self) -> i64 {
        self.root.all().known_bytes(self.batch)
    }

    /// Reports the thread's whole net to the process's peak.
    pub(super) fn report_all(&mut self) {
        self.full_checkpoint();
        self.peak_reporter.note_event(self.batch, &self.here.zone.at_peak, 0, None);
        self.set_all_limits();
    }

    /// Whether a high-water mark makes no new peak for the process or a zone, and no other thread
    /// has reported one.
    #[inline(always)]
    fn are_peaks_current(&self, batch: &Batch, high_water: i64) -> bool {
        high_water <= self.own().peak_threshold.get()
            && batch.net(high_water) <= self.peak_threshold
            && self.peak_reporter.is_unchanged()
    }

    #[inline(always)]
    fn refresh_peak_threshold(&mut self, batch: &Batch) {
        let zone_limits = self
            .zones
            .peak_threshold(batch)
            .map_or(UNLIMITED, |peak_threshold| batch.net(peak_threshold));
        self.peak_threshold = zone_limits.min(self.peak_reporter.report_threshold);
    }

    /// Raises the zones' peaks that the batch's high-water mark has passed.
    #[inline(always)]
    fn update_peaks(&mut self, batch: &Batch) {
        let high_water = batch.high_water.get();
        self.update_own_peak(high_water);
        self.zones.update_peaks(batch, high_water);
    }

    #[inline(always)]
    fn update_own_peak(&self, high_water: i64) {
        if high_water > self.own().peak_threshold.get() {
            self.own().peak_threshold.set(self.own().raise_peak(high_water));
        }
    }

    /// Updates all peaks from the high-water mark, and restarts it.
    #[inline(always)]
    fn checkpoint(&mut self, batch: &Batch) {
        self.make_peaks_current(batch);
        self.update_scope_peaks();
        self.restart_high_water(batch);
    }

    /// Updates the peaks of the process and the zones, if any needs it.
    #[inline(always)]
    fn make_peaks_current(&mut self, batch: &Batch) {
        if !self.are_peaks_current(batch, batch.high_water.get()) {
            self.record_peaks();
        }
    }

    /// Restarts the high-water mark at the present level. All peaks must include it already.
    #[inline(always)]
    fn restart_high_water(&mut self, batch: &Batch) {
        let level = batch.level();
        self.peak_reporter.sync_zone(level, &self.here.zone.at_peak);
        batch.high_water.set(level);
    }

    #[cold]
    #[inline(never)]
    fn record_peaks(&mut self) {
        if self.peak_reporter.needs_report(self.batch) {
            return self.full_checkpoint();
        }
        self.update_peaks(self.batch);
        self.refresh_peak_threshold(self.batch);
    }

    /// A checkpoint that also reports to the process's peak, and works out all limits again.
    #[cold]
    #[inline(never)]
    fn full_checkpoint(&mut self) {
        self.peak_reporter.report_and_sync(self.batch, &self.here.zone.at_peak);
        self.update_peaks(self.batch);
        self.update_scope_peaks();
        self.batch.high_water.set(self.batch.level());
        self.set_all_limits();
    }

    /// Raises the scopes' peaks that the batch's high-water mark has passed.
    #[inline(always)]
    pub(super) fn update_scope_peaks(&self) {
        if self.here.scope.is_some() {
            let (batch, high_water) = (self.batch, self.batch.high_water.get());
            self.scopes.update_peaks(batch, high_water);
            self.nets.update_peaks(batch, high_water);
        }
    }

    /// The number of the process's last peak, after reporting any that this thread has made.
    #[inline]
    pub(super) fn peak_number(&mut self) -> i64 {
        if self.peak_reporter.needs_report(self.batch) {
            self.full_checkpoint();
        }
        self.peak_reporter.number()
    }

    /// How far the process is below its peak.
    pub(super) fn below_peak(&mut self) -> i64 {
        self.peak_number();
        self.peak_reporter.below_peak(self.batch)
    }

    #[inline(always)]
    fn own_limits(&self, batch: &Batch) -> Limits {
        self.own().own_limits(batch, OWN, self.own().balance_offset())
    }

    #[inline(always)]
    fn scope_limits(&self) -> Limits {
        self.here.scope.map_or(Limits::NONE, |it| it.owned.limits.get().and(it.net.limits.get()))
    }

    /// Calls `change` while no zone is entered.
    pub(super) fn outside_zones(&mut self, change: impl FnOnce()) {
        self.full_checkpoint();
        self.leave_zone();
        change();
        self.enter_zone();
    }

    /// Works out all limits from the present budgets, and opens the fast path if they allow.
    pub(super) fn review_budgets(&mut self) {
        self.outside_zones(|| ());
        self.scopes.while_left(self.batch, || ());
        self.set_all_limits();
        self.batch.open_or_close();
    }

    /// Works out the peak threshold and the batch's limits from all the chains.
    #[inline]
    fn set_all_limits(&mut self) {
        let batch = self.batch;
        self.refresh_peak_threshold(batch);
        self.zone_limits = self.peak_reporter.limits(batch).and(self.zones.limits());
        self.outer_limits = self.zone_limits.and(self.scope_limits());
        if self.is_parked {
            self.outer_limits.floor = UNLIMITED;
        }
        self.set_limits(batch, self.own_limits(batch));
    }

    /// Sets the batch's limits, given those of the zone's own balance. `outer_limits` must be up to
    /// date.
    #[inline(always)]
    fn set_limits(&mut self, batch: &Batch, own: Limits) {
        let limits = own.and(self.outer_limits);
        batch.ceiling.set(limits.ceiling);
        batch.floor.set(limits.floor + batch.credited[NETS].bytes.get());
        batch.set_size_limit(limits.size);
        if cfg!(debug_assertions) {
            self.assert_invariants();
        }
    }
}
