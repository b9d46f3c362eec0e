//! How far a figure may move from the baseline before it is a regression.

use crate::args::Tolerance;
use crate::change::{Change, Pair};
use crate::summary::{Figure, Range, Row, Zone};

/// Fewer bytes than this are ignored: a longer path or argument is enough to cause them.
pub(super) const NOISE: u64 = 1024;

/// For each thread that uses a zone, the counters' `max` may be off by this much.
const ERROR_PER_THREAD: u64 = 64 << 10;

/// A figure that varied gets its spread times this, divided by the number of runs, since few runs
/// show little of the true range. Five runs give three spreads, which a normally distributed figure
/// exceeds less than once in a thousand runs.
const SPREADS: u32 = 15;

#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub(super) tolerance: Tolerance,
    pub(super) figures: &'a [Figure],
    /// How many runs the baseline is of.
    pub(super) runs: u32,
}

/// The rules as they apply to one zone and its inputs.
pub(super) struct ZoneRules<'a> {
    rules: Rules<'a>,
    /// The most threads that used the zone, on either side.
    threads: u64,
    /// For each figure, the most that it moved in any one input.
    input_spreads: [u64; Figure::ALL.len()],
}

impl<'a> Rules<'a> {
    pub(super) fn judges(self, figure: Figure) -> bool {
        self.figures.contains(&figure)
    }

    pub(super) fn of_zone(self, zone: &Pair<Zone>, inputs: &[Pair<Row>]) -> ZoneRules<'a> {
        let threads = zone.old.iter().chain(&zone.new).map(|zone| zone.threads).max().unwrap_or(1);
        let input_spreads = Figure::ALL.map(|figure| {
            let spreads = inputs.iter().filter_map(|input| {
                let (old, new) = (input.old?.get(figure)?, input.new?.value(figure));
                // On several threads, a fall may be a one-time cost that another input now bears.
                Some(old.high - if threads > 1 { old.low.min(new) } else { old.low })
            });
            spreads.max().unwrap_or(0)
        });
        ZoneRules { rules: self, threads, input_spreads }
    }
}

impl ZoneRules<'_> {
    pub(super) fn is_threaded(&self) -> bool {
        self.threads > 1
    }

    /// The change in a figure of the zone, if that is a regression even without the part of it that
    /// is `explained`.
    pub(super) fn regression(
        &self,
        row: &Pair<Row>,
        figure: Figure,
        explained: u64,
    ) -> Option<Change> {
        self.judge(row, figure, explained, 0)
    }

    /// As [`Self::regression`], for one of the zone's inputs.
    ///
    /// One-time costs, such as lazy statics, land on whichever input comes first, and among thousands
    /// of inputs some look steadier than they are. So unless an input is surely steady, it gets room
    /// for twice what any other moved.
    pub(super) fn input_regression(
        &self,
        row: &Pair<Row>,
        figure: Figure,
        explained: u64,
    ) -> Option<Change> {
        let is_steady = !self.is_threaded() && row.old?.get(figure)?.spread() == 0;
        let shared =
            if is_steady { 0 } else { self.input_spreads[figure as usize].saturating_mul(2) };
        self.judge(row, figure, explained, shared)
    }

    fn judge(
        &self,
        row: &Pair<Row>,
        figure: Figure,
        explained: u64,
        least_room: u64,
    ) -> Option<Change> {
        let (old, new) = (row.old?.get(figure)?, row.new?.get(figure)?.high);
        let change = Change::new(figure, old, new);
        let room = self.room_for_chance(figure, old).max(least_room);
        let tolerated = self.rules.tolerance.of(old.high);
        let is_regression = match figure {
            Figure::Runs => change.amount() > room,
            Figure::Blocks => {
                change.growth() > room.saturating_add(tolerated).saturating_add(explained)
            }
            _ => {
                change.growth().saturating_sub(explained)
                    > room.saturating_add(tolerated.max(NOISE - 1))
            }
        };
        is_regression.then_some(change)
    }

    /// How far an unchanged program may take a figure beyond the range that it had.
    fn room_for_chance(&self, figure: Figure, old: Range) -> u64 {
        let learnt = old.spread().saturating_mul(SPREADS.div_ceil(self.rules.runs).into());
        if !(figure.is_peak() && self.is_threaded()) {
            return learnt;
        }
        // A peak depends on how the threads overlap, and a few runs on one machine may all be alike.
        learnt.max(old.high / 2).saturating_add(self.threads.saturating_mul(ERROR_PER_THREAD))
    }
}

/// Whether the process's total fell by more than half. If it varied, the bar is lower by the same
/// factor.
pub(super) fn is_less_work(old: Range, new: u64) -> bool {
    let [low, high, total] = [old.low, old.high, new].map(u128::from);
    old.low.saturating_sub(new) >= NOISE && (total * high).saturating_mul(2) < low * low
}
