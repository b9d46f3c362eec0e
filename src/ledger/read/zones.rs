//! Reading zones, and the blocks that belong to none.

use crate::ledger::base::counter::Amount;
use crate::ledger::base::figures::{Count, Stats};
use crate::ledger::base::tag::Unowned;
use crate::ledger::counters::highest::highest;
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::counters::shared::Sum;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};
use crate::sync::{Ordering, sized};

/// How often to read the zones' bytes at the peak again, when a new peak spoils the reading.
const AT_PEAK_ATTEMPTS: usize = sized(3, 1);

/// One zone's figures.
pub(crate) struct ZoneReading {
    pub(crate) zone: &'static ZoneRecord,
    pub(crate) stats: Stats,
    pub(crate) own_current: u64,
    pub(crate) own_total: u64,
    pub(crate) at_peak: u64,
    pub(crate) own_at_peak: u64,
}

impl Ledger {
    /// One zone's figures. It allocates nothing, and takes time in proportion to the threads that
    /// have used the zone.
    pub(crate) fn zone_stats(&self, zone: &ZoneRecord) -> Stats {
        let resets = self.peak.resets();
        let sum = zone.sum();
        Stats::of(sum.total, sum.live, self.zone_max(zone, sum.live.bytes, resets))
    }

    /// A zone's `max`. `reached` is a figure that it is known to have had since that many resets.
    fn zone_max(&self, zone: &ZoneRecord, reached: i64, resets: i64) -> u64 {
        let counters = zone.counters().filter(|it| it.resets.read() == resets);
        let peaks = counters.map(|it| it.read_all(LocalBalance::peaks));
        highest(&zone.account, peaks, reached, resets, || self.peak.resets() == resets)
    }

    /// Completes a reset of the peaks: each zone's `max` starts from what it holds now, even if no
    /// thread uses it again.
    pub(crate) fn note_reset(&'static self) {
        self.zones().for_each(|zone| _ = self.zone_stats(zone));
    }

    /// Every zone's figures, by number. `at_peak` is for the last peak that a thread has reported;
    /// `open_peak.rs` deals with a later one.
    pub(crate) fn read_zones(&'static self) -> Vec<ZoneReading> {
        let (number, resets) = (self.peak.load().number, self.peak.resets());
        // The bytes at the peak are read while the zone's counters are in the cache, which takes
        // half the time.
        let row = |zone| {
            let (stats, own_at_peak) = (self.zone_stats(zone), held_at(zone, number, resets));
            ZoneReading { zone, stats, own_current: 0, own_total: 0, at_peak: 0, own_at_peak }
        };
        let mut rows: Vec<_> = self.zones().map(row).collect();
        let is_of_one_peak = self.peak.load().number == number
            || (0..AT_PEAK_ATTEMPTS).any(|_| self.read_at_peak(&mut rows));
        for row in &mut rows {
            if let Some(own) = own_sum(row.zone) {
                row.own_current = own.live.live().bytes.min(row.stats.current);
                Count { bytes: row.stats.total, blocks: row.stats.total_blocks } =
                    own.total.total();
            } else {
                row.own_current = row.stats.current;
            }
            row.own_total = row.stats.total;
        }

        // Children come after their parents, so backwards each zone is complete when it is reached.
        for id in (0..rows.len()).rev() {
            let row = &mut rows[id];
            row.at_peak += row.own_at_peak;
            if is_of_one_peak && row.at_peak > row.stats.max {
                // No one thread need have seen what several held together.
                row.stats.max = self.zone_max(row.zone, row.at_peak as i64, resets);
            }
            let ZoneReading { zone, stats, at_peak, .. } = *row;
            if let Some(parent) = zone.parent.map(|parent| &mut rows[parent.id as usize]) {
                parent.stats.total = parent.stats.total.wrapping_add(stats.total);
                parent.stats.total_blocks += stats.total_blocks;
                parent.at_peak += at_peak;
            }
        }
        rows
    }

    /// Reads each zone's own bytes at the peak again. Returns whether the process had no new peak
    /// meanwhile.
    fn read_at_peak(&self, rows: &mut [ZoneReading]) -> bool {
        let (number, resets) = (self.peak.load().number, self.peak.resets());
        rows.iter_mut().for_each(|row| row.own_at_peak = held_at(row.zone, number, resets));
        self.peak.load().number == number
    }

    /// The live blocks that belong to no zone, for one reason.
    pub(crate) fn unowned(&self, unowned: Unowned) -> Count {
        let totals = || self.batches().map(|batch| &batch.unowned[unowned as usize]);
        let allocated = totals().fold(Amount::ZERO, |sum, it| sum + it.allocated.read());
        totals().fold(allocated, |sum, it| sum - it.freed.read()).live()
    }

    /// The bytes of all charges, and the number of those and of large blocks.
    pub(crate) fn untagged(&self) -> Count {
        let parts = self
            .batches()
            .map(|it| Amount { bytes: it.charged.read(), blocks: it.untagged.read() });
        parts.fold(Amount::ZERO, |sum, part| sum + part).live()
    }
}

/// A zone's own bytes at the process's peak of this number, after so many resets.
fn held_at(zone: &ZoneRecord, number: i64, resets: i64) -> u64 {
    // A thread that has not followed the last reset has done nothing since, so its present balance
    // is what it held then. The second look makes sure that it had still not followed it during the
    // read.
    let held = |counters: &'static ZoneCounters| {
        let has_heard = || counters.resets.read() == resets;
        let balance = (!has_heard()).then(|| counters.own.part().flow.net().bytes);
        balance.filter(|_| !has_heard()).unwrap_or_else(|| counters.at_peak.read(number))
    };
    zone.counters().map(held).sum::<i64>().max(0) as u64
}

/// A zone's sum without its descendants. `None` if no thread has used a descendant yet.
fn own_sum(zone: &ZoneRecord) -> Option<Sum> {
    let parts = || zone.counters().map(|counters| counters.own.part());
    zone.is_split.load(Ordering::Relaxed).then(|| zone.own.sum(parts))
}
