//! One zone's runs, in constant memory.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Duration;

use super::Estimator;
use crate::analysis::figures::{Estimate, PhaseStats, Run};

const WORST: usize = 5;
const RECENT: usize = 10;

/// When a run ended. The number orders a thread's runs where the clock doesn't.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    pub(super) ended: Duration,
    pub(super) number: u64,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    stamp: Stamp,
    size: Option<usize>,
    cost: Estimate,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    runs: u64,
    time: Duration,
    total: u64,
    retained: u64,
    net: i64,
    max_net: u64,
    absolute_max: u64,
}

impl Sums {
    fn add(&mut self, other: Sums) {
        self.runs += other.runs;
        self.time = self.time.saturating_add(other.time);
        self.total = self.total.saturating_add(other.total);
        self.retained = self.retained.saturating_add(other.retained);
        self.net = self.net.saturating_add(other.net);
        self.max_net = self.max_net.max(other.max_net);
        self.absolute_max = self.absolute_max.max(other.absolute_max);
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    sums: Sums,
    /// Highest `max` first; of equals, the earliest.
    worst: Vec<(Stamp, Run)>,
    /// Oldest first.
    recent: VecDeque<Sample>,
}

impl Tally {
    #[inline]
    pub(super) fn record(&mut self, stamp: Stamp, run: &Run) {
        self.sums.add(Sums {
            runs: 1,
            time: run.time,
            total: run.stats.total,
            retained: run.stats.current,
            net: run.stats.net,
            max_net: run.stats.max_net,
            absolute_max: run.absolute_max,
        });
        self.keep_if_worst(stamp, run);
        // Threads that share a buffer may be slightly out of order here, which a merge mends.
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        } else {
            self.recent.reserve_exact(1);
        }
        self.recent.push_back(Sample {
            stamp,
            size: run.size,
            cost: Estimate { time: run.time, max: run.stats.max, total: run.stats.total },
        });
    }

    pub(super) fn merge(&mut self, other: &Tally) {
        self.sums.add(other.sums);
        for (stamp, run) in &other.worst {
            self.keep_if_worst(*stamp, run);
        }
        self.recent.extend(&other.recent);
        self.recent.make_contiguous().sort_by_key(|s| s.stamp);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT));
    }

    #[inline]
    fn keep_if_worst(&mut self, stamp: Stamp, run: &Run) {
        let rank = |stamp, run: &Run| (Reverse(run.stats.max), stamp);
        let above = |(kept_stamp, kept): &_| rank(*kept_stamp, kept) <= rank(stamp, run);
        let place = self.worst.iter().rposition(above).map_or(0, |at| at + 1);
        if place < WORST {
            self.worst.truncate(WORST - 1);
            self.worst.reserve_exact(1);
            self.worst.insert(place, (stamp, run.clone()));
        }
    }

    /// `None` without a run.
    pub(super) fn into_stats(self) -> Option<PhaseStats> {
        let Self { sums, worst, .. } = self;
        Some(PhaseStats {
            runs: sums.runs,
            time: sums.time,
            total: sums.total,
            retained: sums.retained,
            net: sums.net,
            max: worst.first()?.1.stats.max,
            demand: worst.first()?.1.stats.demand(),
            inputs: Vec::new(),
            inputs_left_out: 0,
            max_net: sums.max_net,
            absolute_max: sums.absolute_max,
            worst: worst.into_iter().map(|(_, run)| run).collect(),
        })
    }

    pub(super) fn estimate(&self, size: usize) -> Option<Estimate> {
        let sized = self.recent.iter().any(|sample| sample.size.is_some());
        let predict = |cost: fn(Estimate) -> f64| {
            let mut estimator = Estimator::new();
            for sample in self.recent.iter().filter(|s| s.size.is_some() == sized) {
                estimator.record(sample.size.unwrap_or(0), cost(sample.cost));
            }
            estimator.estimate(size)
        };
        let seconds = predict(|cost| cost.time.as_secs_f64())?;
        Some(Estimate {
            time: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            max: predict(|cost| cost.max as f64)?.round() as u64,
            total: predict(|cost| cost.total as f64)?.round() as u64,
        })
    }
}
