//! Version 1 of the JSON report.
//!
//! These types are apart from the public ones so that a change to the API can't change the
//! format. A new field must be optional here; anything more needs a new version.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::field::{Field, Json, line_each, objects};
use super::stacks::StacksJson;
use crate::analysis::figures::{
    ArenaReport, Census, Failure, InputStats, KindRow, OpenRun, PhaseStats, RequestReport,
    RequestStats, Run, ScopeReport, SizeRow, ThreadReport,
};
use crate::analysis::process::Process;
use crate::analysis::report::{Ending, Report};
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::ledger::{Count, ScopeStats, Stats};

pub(super) const FORMAT: &str = "heapzones";
pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct File<'a> {
    pub(super) format: Value,
    pub(super) version: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<ProcessJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peak_resident: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resident: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    governor_limit: Option<u64>,
    installed: bool,
    exact: bool,
    overhead: u64,
    uncounted: u64,
    refused: u64,
    zones: Vec<ZoneJson>,
    #[serde(default, serialize_with = "line_each")]
    arenas: Vec<ArenaJson>,
    #[serde(default, serialize_with = "line_each")]
    running: Vec<OpenRunJson>,
    #[serde(default, serialize_with = "line_each")]
    scopes: Vec<ScopeJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scopes_left_out: Option<u64>,
    #[serde(default, serialize_with = "line_each")]
    requests: Vec<RequestJson>,
    #[serde(default, serialize_with = "line_each")]
    threads: Vec<ThreadJson>,
    #[serde(default)]
    failed: u64,
    #[serde(default, serialize_with = "line_each")]
    failures: Vec<FailureJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    census: Option<CensusJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stacks: Option<StacksJson<'a>>,
}

objects! {
    #[serde(expecting = "a zone")]
    ZoneJson for ZoneReport {
        path: String,
        name: String,
        depth: usize,
        stats: Stats,
        own_current: u64,
        own_total: u64,
        at_peak: u64,
        own_at_peak: u64,
        phase: Option<PhaseStats>,
        #[serde(skip_serializing_if = "Option::is_none")]
        requests: Option<RequestStats>,
        #[serde(default)]
        threads: u64,
    }

    #[serde(expecting = "a zone's requests")]
    RequestStatsJson for RequestStats {
        count: u64,
        stopped: u64,
        stopped_by: [u64; 3],
        peak_sum: u64,
        #[serde(serialize_with = "line_each")]
        peaks: Vec<(u64, u64)>,
    }

    #[serde(expecting = "a request")]
    RequestJson for RequestReport {
        zone: String,
        scope: Option<String>,
        #[serde(rename = "time_ns")]
        time: Duration,
        stats: ScopeStats,
        limit: Option<u64>,
    }

    #[serde(expecting = "a process")]
    ProcessJson for Process {
        id: u32,
        program: String,
        target: String,
        forked: bool,
        #[serde(rename = "started_ns")]
        started: SystemTime,
        #[serde(rename = "taken_ns")]
        taken: SystemTime,
    }

    #[serde(expecting = "a zone's figures")]
    StatsJson for Stats {
        current: u64,
        max: u64,
        total: u64,
        current_blocks: u64,
        total_blocks: u64,
    }

    #[serde(expecting = "a run")]
    RunJson for Run {
        label: Option<String>,
        size: Option<usize>,
        #[serde(rename = "time_ns")]
        time: Duration,
        absolute_max: u64,
        #[serde(default)]
        panicked: bool,
        stats: ScopeStats,
    }

    #[serde(expecting = "the figures of a run or a scope")]
    ScopeStatsJson for ScopeStats {
        current: u64,
        max: u64,
        total: u64,
        current_blocks: u64,
        total_blocks: u64,
        net: i64,
        max_net: u64,
        #[serde(default)]
        arena_used: u64,
        #[serde(default)]
        arena_reserved: u64,
    }

    #[serde(expecting = "an input")]
    InputJson for InputStats {
        label: String,
        runs: u64,
        demand: u64,
        total: u64,
        total_blocks: u64,
    }

    #[serde(expecting = "an arena")]
    ArenaJson for ArenaReport {
        name: String,
        used: u64,
        max_used: u64,
        total_used: u64,
        reserved: u64,
        max_reserved: u64,
    }

    #[serde(expecting = "an open run")]
    OpenRunJson for OpenRun {
        zone: String,
        label: Option<String>,
        #[serde(rename = "time_ns")]
        time: Duration,
        stats: ScopeStats,
    }

    #[serde(expecting = "a scope")]
    ScopeJson for ScopeReport {
        path: String,
        stats: ScopeStats,
        budget: Option<u64>,
    }

    #[serde(expecting = "a thread")]
    ThreadJson for ThreadReport {
        id: u64,
        name: Option<String>,
        allocated: Count,
        freed: Count,
    }

    #[serde(expecting = "a failed allocation")]
    FailureJson for Failure {
        size: u64,
        zone: String,
        scope: Option<String>,
        label: Option<String>,
        budget: Option<u64>,
    }

    #[serde(expecting = "blocks and bytes")]
    CountJson for Count {
        blocks: u64,
        bytes: u64,
    }

    #[serde(expecting = "a census")]
    CensusJson for Census {
        generation: u64,
        #[serde(serialize_with = "line_each")]
        kinds: Vec<KindRow>,
        #[serde(serialize_with = "line_each")]
        sizes: Vec<SizeRow>,
    }

    #[serde(expecting = "a kind's row")]
    KindJson for KindRow {
        zone: String,
        kind: Option<String>,
        live: Count,
        total: Count,
        live_by_age: [Count; 8],
        freed_by_age: [Count; 8],
        growing: bool,
    }

    #[serde(expecting = "a size class")]
    SizeJson for SizeRow {
        zone: String,
        min_size: u64,
        live: Count,
        total: Count,
    }
}

/// Written out, since a missing `demand` takes the value of another field.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a phase")]
pub(super) struct PhaseJson {
    runs: u64,
    time_ns: u64,
    total: u64,
    retained: u64,
    net: i64,
    max: u64,
    max_net: u64,
    absolute_max: u64,
    demand: Option<u64>,
    worst: Vec<RunJson>,
    #[serde(default, serialize_with = "line_each")]
    inputs: Vec<InputJson>,
    #[serde(default)]
    inputs_left_out: u64,
}

impl Field for PhaseStats {
    type Json = PhaseJson;

    fn to_json(&self) -> PhaseJson {
        PhaseJson {
            runs: self.runs,
            time_ns: self.time.to_json(),
            total: self.total,
            retained: self.retained,
            net: self.net,
            max: self.max,
            max_net: self.max_net,
            absolute_max: self.absolute_max,
            demand: Some(self.demand),
            worst: self.worst.to_json(),
            inputs: self.inputs.to_json(),
            inputs_left_out: self.inputs_left_out,
        }
    }

    fn from_json(json: PhaseJson) -> Self {
        Self {
            runs: json.runs,
            time: Field::from_json(json.time_ns),
            total: json.total,
            retained: json.retained,
            net: json.net,
            max: json.max,
            max_net: json.max_net,
            absolute_max: json.absolute_max,
            demand: json.demand.unwrap_or(json.max),
            worst: Field::from_json(json.worst),
            inputs: Field::from_json(json.inputs),
            inputs_left_out: json.inputs_left_out,
        }
    }
}

impl From<&Snapshot> for File<'_> {
    fn from(snapshot: &Snapshot) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION.into(),
            ended: None,
            process: None,
            peak_resident: None,
            resident: snapshot.resident,
            governor_limit: snapshot.governor_limit,
            requests: snapshot.requests.to_json(),
            installed: snapshot.installed,
            exact: snapshot.exact,
            overhead: snapshot.overhead,
            uncounted: snapshot.uncounted,
            refused: snapshot.refused,
            zones: snapshot.zones.to_json(),
            arenas: snapshot.arenas.to_json(),
            running: snapshot.running.to_json(),
            scopes: snapshot.scopes.to_json(),
            scopes_left_out: Some(snapshot.scopes_left_out).filter(|&count| count > 0),
            threads: snapshot.threads.to_json(),
            failed: snapshot.failed,
            failures: snapshot.failures.to_json(),
            census: None,
            stacks: None,
        }
    }
}

impl<'a> From<&'a Report> for File<'a> {
    fn from(report: &'a Report) -> Self {
        Self {
            ended: report.ended.map(spell_ending),
            process: report.process.to_json(),
            peak_resident: report.peak_resident,
            census: report.census.to_json(),
            stacks: report.stacks.as_ref().map(|stacks| StacksJson(Cow::Borrowed(stacks))),
            ..Self::from(&report.snapshot)
        }
    }
}

impl TryFrom<File<'_>> for Report {
    type Error = String;

    fn try_from(file: File) -> Result<Self, String> {
        Ok(Self {
            snapshot: Snapshot {
                installed: file.installed,
                exact: file.exact,
                overhead: file.overhead,
                uncounted: file.uncounted,
                refused: file.refused,
                zones: Field::from_json(file.zones),
                arenas: Field::from_json(file.arenas),
                running: Field::from_json(file.running),
                scopes: Field::from_json(file.scopes),
                scopes_left_out: file.scopes_left_out.unwrap_or(0),
                threads: Field::from_json(file.threads),
                failed: file.failed,
                failures: Field::from_json(file.failures),
                requests: Field::from_json(file.requests),
                resident: file.resident,
                governor_limit: file.governor_limit,
            },
            ended: file.ended.as_deref().map(read_ending).transpose()?,
            process: Field::from_json(file.process),
            peak_resident: file.peak_resident,
            census: Field::from_json(file.census),
            stacks: file.stacks.map(|stacks| stacks.0.into_owned()),
        })
    }
}

fn spell_ending(ending: Ending) -> String {
    match ending {
        Ending::Return => "return".to_owned(),
        Ending::Exit => "exit".to_owned(),
        Ending::Panic => "panic".to_owned(),
        Ending::Signal(number) => format!("signal {number}"),
        Ending::Running => "running".to_owned(),
    }
}

fn read_ending(text: &str) -> Result<Ending, &'static str> {
    let signal = text.strip_prefix("signal ").and_then(|number| number.parse().ok());
    [Ending::Return, Ending::Exit, Ending::Panic, Ending::Running]
        .into_iter()
        .find(|ending| spell_ending(*ending) == text)
        .or(signal.map(Ending::Signal))
        .ok_or(r#"its "ended" must be "return", "exit", "panic", "signal N" or "running""#)
}
