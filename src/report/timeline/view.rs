//! The figures that the page's script reads. Times are in seconds, and users' text is printable.

use std::cmp::Reverse;

use serde::Serialize;

use crate::analysis::figures::{Census, PhaseStats, Run};
use crate::analysis::report::Report;
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::ledger::Count;
use crate::text::names::{printable, printable_name};

/// How many zones get a colour of their own. The style sheet has as many.
pub(super) const COLOURS: usize = 9;

#[derive(Serialize)]
pub(super) struct View {
    installed: bool,
    exact: bool,
    overhead: u64,
    uncounted: u64,
    refused: u64,
    zones: Vec<ZoneView>,
    /// The rows of the zones that have a colour.
    pub(super) featured: Vec<usize>,
    pub(super) chart: Option<Chart>,
    pub(super) census: Option<CensusView>,
}

impl View {
    pub(super) fn of_report(report: &Report) -> Self {
        Self { census: report.census.as_ref().map(CensusView::of), ..Self::of(&report.snapshot) }
    }

    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let at_peak = snapshot.zones.iter().map(|zone| zone.own_at_peak);
        Self {
            installed: snapshot.installed,
            exact: snapshot.exact,
            overhead: snapshot.overhead,
            uncounted: snapshot.uncounted,
            refused: snapshot.refused,
            zones: snapshot.zones.iter().map(ZoneView::of).collect(),
            featured: largest(at_peak, COLOURS),
            chart: None,
            census: None,
        }
    }
}

/// The places of the `most` largest values above zero, largest first.
pub(super) fn largest(values: impl Iterator<Item = u64>, most: usize) -> Vec<usize> {
    let mut ranked: Vec<_> = values.enumerate().filter(|&(_, value)| value > 0).collect();
    ranked.sort_by_key(|&(_, value)| Reverse(value));
    ranked.iter().take(most).map(|&(place, _)| place).collect()
}

#[derive(Serialize)]
pub(super) struct Chart {
    pub(super) times: Vec<f64>,
    /// Each featured zone's own live bytes at those times.
    pub(super) layers: Vec<Vec<u64>>,
    /// Those of all other zones.
    pub(super) rest: Vec<u64>,
    pub(super) peak_time: Option<f64>,
    /// How many samples were dropped.
    pub(super) thinned: u64,
}

#[derive(Serialize)]
struct ZoneView {
    path: String,
    name: String,
    depth: usize,
    at_peak: u64,
    own_at_peak: u64,
    current: u64,
    max: u64,
    total: u64,
    blocks: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<PhaseView>,
}

impl ZoneView {
    fn of(zone: &ZoneReport) -> Self {
        Self {
            path: printable(&zone.path),
            name: printable_name(&zone.name),
            depth: zone.depth,
            at_peak: zone.at_peak,
            own_at_peak: zone.own_at_peak,
            current: zone.stats.current,
            max: zone.stats.max,
            total: zone.stats.total,
            blocks: zone.stats.total_blocks,
            phase: zone.phase.as_ref().map(PhaseView::of),
        }
    }
}

/// The columns that a phase's row shares with those of its runs.
#[derive(Serialize)]
struct Cost {
    time: f64,
    max: u64,
    max_net: u64,
    absolute_max: u64,
    retained: u64,
}

#[derive(Serialize)]
struct PhaseView {
    runs: u64,
    #[serde(flatten)]
    cost: Cost,
    worst: Vec<RunView>,
}

impl PhaseView {
    fn of(phase: &PhaseStats) -> Self {
        Self {
            runs: phase.runs,
            cost: Cost {
                time: phase.time.as_secs_f64(),
                max: phase.max,
                max_net: phase.max_net,
                absolute_max: phase.absolute_max,
                retained: phase.retained,
            },
            worst: phase.worst.iter().map(RunView::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct RunView {
    label: Option<String>,
    size: Option<usize>,
    #[serde(flatten)]
    cost: Cost,
}

impl RunView {
    fn of(run: &Run) -> Self {
        Self {
            label: run.label.as_deref().map(printable),
            size: run.size,
            cost: Cost {
                time: run.time.as_secs_f64(),
                max: run.stats.max,
                max_net: run.stats.max_net,
                absolute_max: run.absolute_max,
                retained: run.stats.current,
            },
        }
    }
}

#[derive(Serialize)]
pub(super) struct CensusView {
    generation: u64,
    kinds: Vec<KindView>,
    sizes: Vec<SizeView>,
}

#[derive(Serialize)]
struct KindView {
    #[serde(flatten)]
    amounts: Amounts,
    kind: Option<String>,
    ages: [u64; 8],
    growing: bool,
}

#[derive(Serialize)]
struct SizeView {
    #[serde(flatten)]
    amounts: Amounts,
    min_size: u64,
}

#[derive(Serialize)]
struct Amounts {
    zone: String,
    live: u64,
    live_blocks: u64,
    total: u64,
    total_blocks: u64,
}

impl CensusView {
    pub(super) fn of(census: &Census) -> Self {
        let amounts = |zone: &str, live: Count, total: Count| Amounts {
            zone: printable(zone),
            live: live.bytes,
            live_blocks: live.blocks,
            total: total.bytes,
            total_blocks: total.blocks,
        };
        let kinds = census.kinds.iter().map(|row| KindView {
            amounts: amounts(&row.zone, row.live, row.total),
            kind: row.kind.as_deref().map(printable_name),
            ages: row.live_by_age.map(|count| count.bytes),
            growing: row.growing,
        });
        let sizes = census.sizes.iter().map(|row| SizeView {
            amounts: amounts(&row.zone, row.live, row.total),
            min_size: row.min_size,
        });
        Self { generation: census.generation, kinds: kinds.collect(), sizes: sizes.collect() }
    }
}
