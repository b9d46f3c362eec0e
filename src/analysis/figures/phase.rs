//! What one run of a phase cost, and what all of them did.

use std::time::Duration;

use crate::ledger::ScopeStats;

/// One finished run of a phase.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// How long it took. Zero on a platform without a clock.
    pub time: Duration,
    /// The figures of the run's scope at its end.
    pub stats: ScopeStats,
    /// The peak of the whole process during the run: exact in a program of one thread, otherwise
    /// within 64 KiB for each thread.
    pub absolute_max: u64,
    /// Which input this was: its own label, or else that of the nearest run that it was inside.
    pub label: Option<String>,
    /// How big the input was.
    pub size: Option<usize>,
    /// Whether it ended by unwinding.
    pub panicked: bool,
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
    /// The highest `max_net` of any run. A producer's is all that it sent to other threads.
    pub max_net: u64,
    /// The highest `absolute_max` of any run.
    pub absolute_max: u64,
    /// The five runs of highest demand, highest first. Runs that panicked come after all others.
    pub worst: Vec<Run>,
    /// The highest [`demand`](ScopeStats::demand) of any run.
    pub demand: u64,
    /// The runs by label, in order of first appearance, without those that panicked. The process
    /// keeps its first 65,536 labels.
    pub inputs: Vec<InputStats>,
    /// Runs whose label found no room in `inputs`.
    pub inputs_left_out: u64,
}

/// A phase's runs with one label.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InputStats {
    /// The label.
    pub label: String,
    /// How many runs had it.
    pub runs: u64,
    /// The highest [`demand`](ScopeStats::demand) of those runs.
    pub demand: u64,
    /// The bytes that they allocated, added up.
    pub total: u64,
    /// The blocks that they allocated, added up.
    pub total_blocks: u64,
}

/// A run of a phase that has not ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpenRun {
    /// The zone's path.
    pub zone: String,
    /// Which input this is.
    pub label: Option<String>,
    /// How long it has taken so far.
    pub time: Duration,
    /// The figures of the run's scope so far.
    pub stats: ScopeStats,
}

/// All arenas of one name together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ArenaReport {
    /// The name.
    pub name: String,
    /// Bytes in use.
    pub used: u64,
    /// The highest that `used` has been.
    pub max_used: u64,
    /// The sum of all rises of `used`.
    pub total_used: u64,
    /// Bytes in the arenas' chunks.
    pub reserved: u64,
    /// The highest that `reserved` has been.
    pub max_reserved: u64,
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
