//! How high the whole process went during a run.
//!
//! The ledger keeps one high-water mark for all threads. A run that finds it above the present level
//! restarts it, and saves the old mark here for the runs that are still open. Most runs find nothing
//! to restart, and take no lock.

use crate::ledger::{BOUND, Mark, ScopeStats};
use crate::runtime::shared::Shared;
use crate::runtime::{LEDGER, process_bytes, process_peak};

/// Saved marks are rounded down to a multiple of this, so that few of them differ.
const STEP: u64 = 8 << 10;

/// The marks of past periods, oldest first, without those that a later one has reached. So they fall,
/// and there is at most one for each [`STEP`] of the process's peak.
static PAST: Shared<Vec<Mark>> = Shared::new(Vec::new());

/// The process at the start of a run.
#[derive(Clone, Copy)]
pub(super) struct Start {
    level: u64,
    period: u64,
}

/// The process between the start and the end of a run.
#[derive(Clone, Copy, Default)]
pub(super) struct During {
    level_at_start: u64,
    /// The highest level that any thread has noted.
    highest: u64,
    /// The process's peak at the end, which may date from before the run.
    peak: u64,
}

impl Start {
    /// Call it as the library.
    #[inline]
    pub(super) fn now() -> Self {
        let (level, mark) = (process_bytes(), LEDGER.recent_high.read());
        Self { level, period: if mark.bytes > level { restart() } else { mark.period } }
    }

    #[inline]
    pub(super) fn until_now(self) -> During {
        let (level, mark) = (process_bytes(), LEDGER.recent_high.read());
        let past = if mark.period == self.period { 0 } else { highest_since(self.period) };
        let highest = self.level.max(level).max(mark.bytes).max(past);
        During { level_at_start: self.level, highest, peak: process_peak() }
    }
}

impl During {
    /// The process's peak during a run with these figures.
    ///
    /// The noted levels miss what happens between two flushes. The run's own growth fills that in, and
    /// makes the result exact in a program of one thread.
    pub(super) fn peak(self, run: &ScopeStats) -> u64 {
        let with_growth = self.level_at_start.saturating_add(run.max_net).min(self.peak);
        with_growth.clamp(self.highest, self.highest + BOUND).max(run.max)
    }
}

/// Returns the number of the new period.
#[cold]
fn restart() -> u64 {
    let mut past = PAST.lock();
    let Mark { period, bytes } = LEDGER.recent_high.restart();
    let bytes = bytes / STEP * STEP;
    let higher = past.partition_point(|mark| mark.bytes > bytes);
    past.truncate(higher);
    past.push(Mark { period, bytes });
    period + 1
}

#[cold]
fn highest_since(period: u64) -> u64 {
    let past = PAST.lock();
    past.get(past.partition_point(|mark| mark.period < period)).map_or(0, |mark| mark.bytes)
}
