//! Version 1 of the JSON report.
//!
//! These types are apart from the public ones so that a change to the API can't change the
//! format. A new field must be optional here; anything more needs a new version.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) const FORMAT: &str = "heapzones";
pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    format: String,
    version: u64,
    installed: bool,
    exact: bool,
    overhead: u64,
    uncounted: u64,
    refused: u64,
    zones: Vec<Zone>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a zone")]
struct Zone {
    path: String,
    name: String,
    depth: usize,
    #[serde(with = "Stats")]
    stats: crate::ledger::Stats,
    own_current: u64,
    own_total: u64,
    at_peak: u64,
    own_at_peak: u64,
    phase: Option<Phase>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "crate::ledger::Stats", expecting = "a zone's figures")]
struct Stats {
    current: u64,
    max: u64,
    total: u64,
    current_blocks: u64,
    total_blocks: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a phase")]
struct Phase {
    runs: u64,
    time_ns: u64,
    total: u64,
    retained: u64,
    net: i64,
    max: u64,
    max_net: u64,
    absolute_max: u64,
    worst: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a run")]
struct Run {
    label: Option<String>,
    size: Option<u64>,
    time_ns: u64,
    absolute_max: u64,
    #[serde(with = "ScopeStats")]
    stats: crate::ledger::ScopeStats,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "crate::ledger::ScopeStats", expecting = "a run's figures")]
struct ScopeStats {
    current: u64,
    max: u64,
    total: u64,
    current_blocks: u64,
    total_blocks: u64,
    net: i64,
    max_net: u64,
    #[serde(skip)]
    arena_used: u64,
    #[serde(skip)]
    arena_reserved: u64,
}

/// Stops at 584 years.
fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl From<&crate::analysis::snapshot::Snapshot> for Report {
    fn from(snapshot: &crate::analysis::snapshot::Snapshot) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            installed: snapshot.installed,
            exact: snapshot.exact,
            overhead: snapshot.overhead,
            uncounted: snapshot.uncounted,
            refused: snapshot.refused,
            zones: snapshot.zones.iter().map(Zone::from).collect(),
        }
    }
}

impl From<Report> for crate::analysis::snapshot::Snapshot {
    fn from(report: Report) -> Self {
        Self {
            arenas: Vec::new(),
            running: Vec::new(),
            scopes: Vec::new(),
            threads: Vec::new(),
            failed: 0,
            failures: Vec::new(),
            installed: report.installed,
            exact: report.exact,
            overhead: report.overhead,
            uncounted: report.uncounted,
            refused: report.refused,
            zones: report.zones.into_iter().map(Zone::into).collect(),
        }
    }
}

impl From<&crate::analysis::snapshot::ZoneReport> for Zone {
    fn from(zone: &crate::analysis::snapshot::ZoneReport) -> Self {
        Self {
            path: zone.path.clone(),
            name: zone.name.clone(),
            depth: zone.depth,
            stats: zone.stats,
            own_current: zone.own_current,
            own_total: zone.own_total,
            at_peak: zone.at_peak,
            own_at_peak: zone.own_at_peak,
            phase: zone.phase.as_ref().map(Phase::from),
        }
    }
}

impl From<Zone> for crate::analysis::snapshot::ZoneReport {
    fn from(zone: Zone) -> Self {
        Self {
            path: zone.path,
            name: zone.name,
            depth: zone.depth,
            stats: zone.stats,
            own_current: zone.own_current,
            own_total: zone.own_total,
            at_peak: zone.at_peak,
            own_at_peak: zone.own_at_peak,
            phase: zone.phase.map(Phase::into),
        }
    }
}

impl From<&crate::analysis::figures::PhaseStats> for Phase {
    fn from(phase: &crate::analysis::figures::PhaseStats) -> Self {
        Self {
            runs: phase.runs,
            time_ns: nanoseconds(phase.time),
            total: phase.total,
            retained: phase.retained,
            net: phase.net,
            max: phase.max,
            max_net: phase.max_net,
            absolute_max: phase.absolute_max,
            worst: phase.worst.iter().map(Run::from).collect(),
        }
    }
}

impl From<Phase> for crate::analysis::figures::PhaseStats {
    fn from(phase: Phase) -> Self {
        Self {
            demand: phase.max,
            inputs: Vec::new(),
            inputs_left_out: 0,
            runs: phase.runs,
            time: Duration::from_nanos(phase.time_ns),
            total: phase.total,
            retained: phase.retained,
            net: phase.net,
            max: phase.max,
            max_net: phase.max_net,
            absolute_max: phase.absolute_max,
            worst: phase.worst.into_iter().map(Run::into).collect(),
        }
    }
}

impl From<&crate::analysis::figures::Run> for Run {
    fn from(run: &crate::analysis::figures::Run) -> Self {
        Self {
            label: run.label.clone(),
            size: run.size.map(|size| size as u64),
            time_ns: nanoseconds(run.time),
            absolute_max: run.absolute_max,
            stats: run.stats,
        }
    }
}

impl From<Run> for crate::analysis::figures::Run {
    fn from(run: Run) -> Self {
        Self {
            panicked: false,
            label: run.label,
            // A 32-bit machine may read what a 64-bit one wrote.
            size: run.size.map(|size| size.try_into().unwrap_or(usize::MAX)),
            time: Duration::from_nanos(run.time_ns),
            absolute_max: run.absolute_max,
            stats: run.stats,
        }
    }
}
