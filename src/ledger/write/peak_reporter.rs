//! One thread's side of the [process's peak](crate::ledger::counters::peak). It reports new peaks,
//! and keeps each zone's [`AtPeak`] in step with their numbers.
//!
//! The thread's *net* is all that it has allocated less all that it has freed. It reports its net
//! when that has moved by a window, and also when it makes a new peak.

use crate::ledger::base::limits::MARGIN;
use crate::ledger::counters::account::Account;
use crate::ledger::counters::batch::{Batch, NETS};
use crate::ledger::counters::local::Limits;
use crate::ledger::counters::peak::{AtPeak, PeakState, ProcessPeak};
use crate::ledger::counters::shared::is_due;

/// How many reports in a row a thread must make before it assumes that no other is reporting.
const UNCONTENDED_REPORTS: u8 = 4;

pub(super) struct PeakReporter {
    peak: &'static ProcessPeak,
    root: &'static Account,
    /// The process's peak when this thread last looked.
    seen: PeakState,
    resets: i64,
    /// The thread's net as it was last reported.
    reported: i64,
    /// The net above which the process has a new peak to report.
    pub(super) report_threshold: i64,
    /// The level up to which changes have been added to the current zone's [`AtPeak`].
    synced_level: i64,
    /// Above zero while other threads report too.
    contention: u8,
}

impl PeakReporter {
    pub(super) fn new(peak: &'static ProcessPeak, root: &'static Account) -> Self {
        Self {
            peak,
            root,
            seen: PeakState::default(),
            resets: 0,
            reported: 0,
            report_threshold: 0,
            synced_level: 0,
            contention: 0,
        }
    }

    /// Starts afresh for a new thread, which assumes that no other is reporting.
    pub(super) fn start(&mut self) {
        (self.contention, self.resets) = (0, self.peak.resets());
        self.see(self.peak.load());
    }

    /// The number of the process's last peak, as far as this thread knows.
    #[inline(always)]
    pub(super) fn number(&self) -> i64 {
        self.seen.number
    }

    /// How far the process is below its peak, as far as this thread knows.
    pub(super) fn below_peak(&self, batch: &Batch) -> i64 {
        (self.seen.distance() + self.reported - batch.net(batch.level())).max(0)
    }

    #[inline]
    pub(super) fn limits(&self, batch: &Batch) -> Limits {
        Limits::around(batch, self.reported + batch.credited[NETS].bytes.get())
    }

    /// Whether no other thread has reported since this one looked.
    #[inline(always)]
    pub(super) fn is_unchanged(&self) -> bool {
        self.peak.is_unchanged(self.seen)
    }

    /// Whether the batch's high-water mark is a new peak, or another thread has reported.
    #[inline(always)]
    pub(super) fn needs_report(&self, batch: &Batch) -> bool {
        batch.net(batch.high_water.get()) > self.report_threshold || !self.is_unchanged()
    }

    /// Adds the change of level since the last call to the current zone. No report may be needed.
    #[inline(always)]
    pub(super) fn sync_zone(&mut self, level: i64, zone: &AtPeak) {
        if level != self.synced_level {
            zone.add(level - std::mem::replace(&mut self.synced_level, level), self.seen.number);
        }
    }

    /// Catches up with other threads' reports, reports the high-water mark if it is a new peak, and
    /// brings the current zone up to the batch's level. The caller then restarts the high-water
    /// mark.
    pub(super) fn report_and_sync(&mut self, batch: &Batch, zone: &AtPeak) {
        let (level, mut high_water) = (batch.level(), batch.high_water.get());
        if !self.is_unchanged() || self.peak.resets() != self.resets {
            let now = self.peak.load();
            self.contention = UNCONTENDED_REPORTS;
            if self.peak.resets() != self.resets {
                // A reset shuts the fast path, so all in the batch came before it. The new peak
                // includes that, whether or not it had been reported.
                self.reported = batch.net(level);
                self.sync_zone(level, zone);
                (self.resets, self.contention, high_water) = (self.peak.resets(), 0, level);
            }
            self.see(now);
        }
        if batch.net(high_water) > self.report_threshold {
            let before = self.report(batch.net(high_water), batch.net(level));
            zone.add(high_water - std::mem::replace(&mut self.synced_level, high_water), before);
        }
        self.sync_zone(level, zone);
    }

    /// Handles an event that the batch has just counted on the slow path, and that changed `zone`
    /// by `change`. It reports if that is due, and leaves `keep` bytes unreported.
    pub(super) fn note_event(
        &mut self,
        batch: &Batch,
        zone: &AtPeak,
        change: i64,
        keep: Option<i64>,
    ) {
        self.synced_level = batch.level();
        let now = batch.net(self.synced_level);
        // The zone changes before the report, so that a reader who finds the new peak finds the
        // block too.
        let assumed = self.seen.number;
        zone.add(change, assumed);
        if now > self.report_threshold || keep.is_none_or(|keep| is_due(now - self.reported, keep))
        {
            let reported = now - keep.unwrap_or(0);
            let before = self.report(now.max(reported), reported);
            // An allocation comes before the peak that it makes, and a free after.
            let number = if change > 0 { before } else { self.seen.number };
            if number != assumed {
                zone.add(-change, assumed);
                zone.add(change, number);
            }
        }
    }

    /// Reports that the net has been at `high_water`, and is now to be taken as `reported`. Returns
    /// the number of the peak before that.
    fn report(&mut self, high_water: i64, reported: i64) -> i64 {
        let [before, after] = self.peak.report(high_water - self.reported, high_water - reported);
        self.contention = if before == self.seen {
            self.contention.saturating_sub(1)
        } else {
            UNCONTENDED_REPORTS
        };
        self.reported = reported;
        self.see(after);
        before.number
    }

    /// Takes a new reading of the process's peak, and sets the threshold from it.
    ///
    /// Without contention every peak is reported. With it, a peak must be higher by a thousandth,
    /// or threads that grow together would fight over one cache line at every guard.
    fn see(&mut self, now: PeakState) {
        let margin = if self.contention == 0 {
            0
        } else {
            (self.root.balance.bytes() >> 10).clamp(0, MARGIN)
        };
        (self.seen, self.report_threshold) = (now, self.reported + now.distance() + margin);
    }
}
