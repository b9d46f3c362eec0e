//! One thread's side of the process's peak: it reports new ones, and keeps each zone's own balance
//! in step with their numbers.
//!
//! The thread's *net* is all that it has allocated less all that it has freed. Like any balance, that
//! is told to the others when it has moved by a window; and also when it makes a new peak.

use crate::ledger::base::limits::MARGIN;
use crate::ledger::counters::account::Account;
use crate::ledger::counters::batch::{Batch, NETS};
use crate::ledger::counters::local::Limits;
use crate::ledger::counters::peak::{AtPeak, ProcessPeak, Sighting};
use crate::ledger::counters::shared::is_due;

/// How many reports in a row a thread must make before it takes itself to be alone again.
const REPORTS_ALONE: u8 = 4;

pub(super) struct Holders {
    peak: &'static ProcessPeak,
    root: &'static Account,
    seen: Sighting,
    resets: i64,
    /// The net as the others know it.
    told: i64,
    /// The net above which there is a peak to report.
    pub(super) summit: i64,
    /// The level up to which the current zone's balance has been kept in step.
    settled: i64,
    /// Above zero while other threads report too.
    rivals: u8,
}

impl Holders {
    pub(super) fn new(peak: &'static ProcessPeak, root: &'static Account) -> Self {
        Self {
            peak,
            root,
            seen: Sighting::default(),
            resets: 0,
            told: 0,
            summit: 0,
            settled: 0,
            rivals: 0,
        }
    }

    /// For a new thread, which takes itself to be alone.
    pub(super) fn start(&mut self) {
        (self.rivals, self.resets) = (0, self.peak.resets());
        self.see(self.peak.look());
    }

    #[inline(always)]
    pub(super) fn number(&self) -> i64 {
        self.seen.number
    }

    /// How far the process is below its peak, as far as this thread knows.
    pub(super) fn below_peak(&self, batch: &Batch) -> i64 {
        (self.seen.distance() + self.told - batch.net(batch.level())).max(0)
    }

    #[inline]
    pub(super) fn limits(&self, batch: &Batch) -> Limits {
        Limits::around(batch, self.told + batch.credited[NETS].bytes.get())
    }

    /// Whether no other thread has reported since this one looked.
    #[inline(always)]
    pub(super) fn is_still(&self) -> bool {
        self.peak.is_still(self.seen)
    }

    /// Whether the batch's high is a new peak, or another thread has reported.
    #[inline(always)]
    pub(super) fn has_news(&self, batch: &Batch) -> bool {
        batch.net(batch.high.get()) > self.summit || !self.is_still()
    }

    /// Brings the current zone up to the batch's level, when there is no news.
    #[inline(always)]
    pub(super) fn settle(&mut self, level: i64, zone: &AtPeak) {
        if level != self.settled {
            zone.add(level - std::mem::replace(&mut self.settled, level), self.seen.number);
        }
    }

    /// The same if there is. The batch's high must then start again.
    pub(super) fn settle_news(&mut self, batch: &Batch, zone: &AtPeak) {
        let (level, mut high) = (batch.level(), batch.high.get());
        if !self.is_still() {
            let now = self.peak.look();
            self.rivals = REPORTS_ALONE;
            if self.peak.resets() != self.resets {
                // A reset shuts the fast path, so all in the batch came before it.
                self.settle(level, zone);
                (self.resets, self.rivals, high) = (self.peak.resets(), 0, level);
            }
            self.see(now);
        }
        if batch.net(high) > self.summit {
            let before = self.report(batch.net(high), batch.net(level));
            zone.add(high - std::mem::replace(&mut self.settled, high), before);
        }
        self.settle(level, zone);
    }

    /// Notes an event that the batch has just counted outside the fast path, and that changed `zone`
    /// by `change`. `keep` is as for publishing.
    pub(super) fn note_event(
        &mut self,
        batch: &Batch,
        zone: &AtPeak,
        change: i64,
        keep: Option<i64>,
    ) {
        self.settled = batch.level();
        let now = batch.net(self.settled);
        // Before the report, so that a reader who finds the new peak finds the block too.
        let assumed = self.seen.number;
        zone.add(change, assumed);
        if now > self.summit || keep.is_none_or(|keep| is_due(now - self.told, keep)) {
            let told = now - keep.unwrap_or(0);
            let before = self.report(now.max(told), told);
            // An allocation comes before the peak that it makes, and a free after.
            let number = if change > 0 { before } else { self.seen.number };
            if number != assumed {
                zone.add(-change, assumed);
                zone.add(change, number);
            }
        }
    }

    /// Says that the net has been at `high`, and is to be taken as `told`. Returns the number of the
    /// peak before that.
    fn report(&mut self, high: i64, told: i64) -> i64 {
        let [before, after] = self.peak.report(high - self.told, high - told);
        self.rivals =
            if before == self.seen { self.rivals.saturating_sub(1) } else { REPORTS_ALONE };
        self.told = told;
        self.see(after);
        before.number
    }

    /// A thread that is alone reports every peak. Otherwise one must be higher by a thousandth, or
    /// threads that grow together would fight over the word's cache line at every guard.
    fn see(&mut self, now: Sighting) {
        let margin =
            if self.rivals == 0 { 0 } else { (self.root.balance.bytes() >> 10).clamp(0, MARGIN) };
        (self.seen, self.summit) = (now, self.told + now.distance() + margin);
    }
}
