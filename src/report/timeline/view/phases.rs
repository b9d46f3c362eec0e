//! A phase with its worst runs and its inputs, for the page.

use serde::Serialize;

use crate::analysis::figures::{InputStats, PhaseStats, Run};
use crate::text::names::printable;

/// The columns that a phase's row shares with those of its runs.
#[derive(Serialize)]
struct Cost {
    time: f64,
    max: u64,
    demand: u64,
    /// `max_net`, capped at `process_peak`: a producer's is all that it ever sent.
    growth: u64,
    process_peak: u64,
    /// What a run still held at its end, on average.
    kept: u64,
}

#[derive(Serialize)]
pub(super) struct PhaseView {
    runs: u64,
    #[serde(flatten)]
    cost: Cost,
    worst: Vec<RunView>,
    inputs: Vec<InputView>,
    inputs_left_out: u64,
}

impl PhaseView {
    pub(super) fn of(phase: &PhaseStats) -> Self {
        Self {
            runs: phase.runs,
            cost: Cost {
                time: phase.time.as_secs_f64(),
                max: phase.max,
                demand: phase.demand,
                growth: phase.max_net.min(phase.absolute_max),
                process_peak: phase.absolute_max,
                kept: phase.retained / phase.runs.max(1),
            },
            worst: phase.worst.iter().map(RunView::of).collect(),
            inputs: phase.inputs.iter().map(InputView::of).collect(),
            inputs_left_out: phase.inputs_left_out,
        }
    }
}

#[derive(Serialize)]
struct RunView {
    label: Option<String>,
    size: Option<usize>,
    panicked: bool,
    #[serde(flatten)]
    cost: Cost,
}

impl RunView {
    fn of(run: &Run) -> Self {
        Self {
            label: run.label.as_deref().map(printable),
            size: run.size,
            panicked: run.panicked,
            cost: Cost {
                time: run.time.as_secs_f64(),
                max: run.stats.max,
                demand: run.stats.demand(),
                growth: run.stats.max_net.min(run.absolute_max),
                process_peak: run.absolute_max,
                kept: run.stats.current,
            },
        }
    }
}

#[derive(Serialize)]
struct InputView {
    label: String,
    runs: u64,
    demand: u64,
    total: u64,
    blocks: u64,
}

impl InputView {
    fn of(input: &InputStats) -> Self {
        Self {
            label: printable(&input.label),
            runs: input.runs,
            demand: input.demand,
            total: input.total,
            blocks: input.total_blocks,
        }
    }
}
