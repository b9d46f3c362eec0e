//! The figures that the page's script reads. Times are in seconds, and users' text is printable.

mod census;
mod lists;
mod phases;
mod stacks;

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::Value;

use self::census::CensusView;
use self::lists::{Lists, ended_requests};
use self::phases::PhaseView;
use self::stacks::StacksView;
use crate::analysis::report::Report;
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::report::table::opening::ending;
use crate::text::names::printable;

/// How many of the holders at the peak the page names, each in a colour of its own.
const HOLDERS: usize = 9;
/// How many colours the style sheet has.
pub(super) const COLOURS: usize = 12;

#[derive(Serialize)]
pub(super) struct View<'a> {
    installed: bool,
    exact: bool,
    overhead: u64,
    uncounted: u64,
    refused: u64,
    governor_limit: Option<u64>,
    zones: Vec<ZoneView>,
    #[serde(flatten)]
    lists: Lists,
    /// The rows of the zones that have a colour.
    pub(super) featured: Vec<usize>,
    pub(super) chart: Option<Chart>,
    census: Option<CensusView>,
    stacks: Option<StacksView<'a>>,
    peak_resident: Option<u64>,
    /// A sentence, unless the program returned.
    ended: Option<String>,
}

impl<'a> View<'a> {
    pub(super) fn of_report(report: &'a Report) -> Self {
        Self {
            census: report.census.as_ref().map(CensusView::of),
            stacks: report.stacks.as_ref().map(StacksView::of),
            peak_resident: report.peak_resident,
            ended: ending(report.ended),
            ..Self::of(&report.snapshot)
        }
    }

    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let at_peak = snapshot.zones.iter().map(|zone| zone.own_at_peak);
        Self {
            installed: snapshot.installed,
            exact: snapshot.exact,
            overhead: snapshot.overhead,
            uncounted: snapshot.uncounted,
            refused: snapshot.refused,
            governor_limit: snapshot.governor_limit,
            zones: snapshot.zones.iter().map(ZoneView::of).collect(),
            lists: Lists::of(snapshot),
            featured: largest(at_peak, HOLDERS),
            chart: None,
            census: None,
            stacks: None,
            peak_resident: None,
            ended: None,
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
    /// Whether the samples were lost in a `fork`.
    pub(super) forked: bool,
}

#[derive(Serialize)]
struct ZoneView {
    path: String,
    depth: usize,
    at_peak: u64,
    own_at_peak: u64,
    current: u64,
    max: u64,
    total: u64,
    blocks: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<PhaseView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requests: Option<Value>,
}

impl ZoneView {
    fn of(zone: &ZoneReport) -> Self {
        Self {
            path: printable(&zone.path),
            depth: zone.depth,
            at_peak: zone.at_peak,
            own_at_peak: zone.own_at_peak,
            current: zone.stats.current,
            max: zone.stats.max,
            total: zone.stats.total,
            blocks: zone.stats.total_blocks,
            phase: zone.phase.as_ref().map(PhaseView::of),
            requests: zone.requests.as_ref().map(ended_requests),
        }
    }
}
