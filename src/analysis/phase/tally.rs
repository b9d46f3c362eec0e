//! One zone's runs, in constant memory.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::{Estimator, inputs};
use crate::analysis::figures::{Estimate, PhaseStats, Run};
use crate::handles::zone::Zone;

const WORST: usize = 5;
const RECENT: usize = 10;

/// A run whose label is shared, so that it can be kept without allocating.
#[derive(Clone, Debug)]
pub(super) struct Finished {
    /// Without its label.
    pub(super) run: Run,
    pub(super) label: Option<Arc<str>>,
}

impl Finished {
    /// Call it as the library.
    pub(super) fn to_run(&self) -> Run {
        Run { label: self.label.as_deref().map(str::to_owned), ..self.run }
    }
}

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
    max: u64,
    demand: u64,
    max_net: u64,
    absolute_max: u64,
    inputs_left_out: u64,
}

impl Sums {
    fn add(&mut self, other: Sums) {
        self.runs += other.runs;
        self.time = self.time.saturating_add(other.time);
        self.total = self.total.saturating_add(other.total);
        self.retained = self.retained.saturating_add(other.retained);
        self.net = self.net.saturating_add(other.net);
        self.max = self.max.max(other.max);
        self.demand = self.demand.max(other.demand);
        self.max_net = self.max_net.max(other.max_net);
        self.absolute_max = self.absolute_max.max(other.absolute_max);
        self.inputs_left_out += other.inputs_left_out;
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// How many of the zone's runs are open in the same book.
    pub(super) open: usize,
    sums: Sums,
    /// Highest demand first; of equals, the earliest. Runs that panicked come after all others.
    worst: Vec<(Stamp, Finished)>,
    /// Oldest first.
    recent: VecDeque<Sample>,
}

impl Tally {
    #[inline]
    pub(super) fn record(&mut self, zone: Zone, stamp: Stamp, finished: &Finished) {
        let run = &finished.run;
        if let Some(label) = finished.label.as_ref().filter(|_| !run.panicked) {
            let may_have_room = self.sums.inputs_left_out == 0;
            match inputs::find(zone, label)
                .or_else(|| may_have_room.then(|| inputs::add(zone, label))?)
            {
                Some(input) => input.record(&run.stats),
                None => self.sums.inputs_left_out += 1,
            }
        }
        self.sums.add(Sums {
            runs: 1,
            time: run.time,
            total: run.stats.total,
            retained: run.stats.current,
            net: run.stats.net,
            max: run.stats.max,
            demand: run.stats.demand(),
            max_net: run.stats.max_net,
            absolute_max: run.absolute_max,
            inputs_left_out: 0,
        });
        self.keep_if_worst(stamp, finished);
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
    fn keep_if_worst(&mut self, stamp: Stamp, run: &Finished) {
        let rank =
            |stamp, Finished { run, .. }: &_| (run.panicked, Reverse(run.stats.demand()), stamp);
        let above = |(kept_stamp, kept): &_| rank(*kept_stamp, kept) <= rank(stamp, run);
        let place = self.worst.iter().rposition(above).map_or(0, |at| at + 1);
        if place < WORST {
            self.worst.truncate(WORST - 1);
            self.worst.reserve_exact(1);
            self.worst.insert(place, (stamp, run.clone()));
        }
    }

    /// `None` without a run.
    pub(super) fn stats(&self, zone: Zone) -> Option<PhaseStats> {
        let Self { sums, worst, .. } = self;
        (sums.runs > 0).then(|| PhaseStats {
            runs: sums.runs,
            time: sums.time,
            total: sums.total,
            retained: sums.retained,
            net: sums.net,
            max: sums.max,
            demand: sums.demand,
            max_net: sums.max_net,
            absolute_max: sums.absolute_max,
            worst: worst.iter().map(|(_, run)| run.to_run()).collect(),
            inputs: inputs::read(zone),
            inputs_left_out: sums.inputs_left_out,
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
