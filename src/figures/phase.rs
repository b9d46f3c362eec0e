//! What one run of a phase cost, and what all of them did.

use std::time::Duration;

use crate::ScopeStats;

/// One finished run of a phase.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// How long it took. Zero on a platform without a clock.
    pub time: Duration,
    /// The figures of the run's scope at its end.
    pub stats: ScopeStats,
    /// The process's live bytes at the run's start plus its `max_net`: exact in a program of one
    /// thread, otherwise an estimate.
    pub absolute_max: u64,
    /// Which input this was.
    pub label: Option<String>,
    /// How big the input was.
    pub size: Option<usize>,
}

/// All the runs of one zone as a phase, on any thread.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PhaseStats {
    /// How many runs have finished.
    pub runs: u64,
    /// Their times, added up.
    pub time: Duration,
    /// The bytes that they allocated, added up.
    pub total: u64,
    /// The bytes that each still held at its end, added up.
    pub retained: u64,
    /// Their `net`, added up.
    pub net: i64,
    /// The highest `max` of any run.
    pub max: u64,
    /// The highest `max_net` of any run.
    pub max_net: u64,
    /// The highest `absolute_max` of any run.
    pub absolute_max: u64,
    /// The five runs of highest `max`, highest first.
    pub worst: Vec<Run>,
}

/// What a run of a phase is expected to cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Estimate {
    /// How long it will take.
    pub time: Duration,
    /// The most bytes of its own that it will hold at once.
    pub max: u64,
    /// The bytes that it will allocate in all.
    pub total: u64,
}
