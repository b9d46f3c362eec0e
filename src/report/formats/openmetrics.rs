//! OpenMetrics text, which Prometheus scrapes.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::{Registry, Unit};

use self::Figure::{Counter, Gauge, Seconds};
use super::emit;
use crate::analysis::figures::{ArenaReport, PhaseStats, RequestStats, ScopeReport};
use crate::analysis::snapshot::{Snapshot, ZoneReport};

/// How a metric's value is read from a `T`.
enum Figure<T> {
    Gauge(fn(&T) -> u64),
    Counter(fn(&T) -> u64),
    Seconds(fn(&T) -> f64),
}

/// A name (without prefix and `_total`), its help and its value.
type Metric<T> = (&'static str, &'static str, Figure<T>);

#[rustfmt::skip]
const OF_PROCESS: &[Metric<Snapshot>] = &[
    ("installed", "1 if heapzones is the global allocator, otherwise 0.", Gauge(|s| s.installed.into())),
    ("overhead_bytes", "Live bytes of heapzones itself, without tags.", Gauge(|s| s.overhead)),
    ("uncounted_bytes", "Live bytes that the program chose not to count.", Gauge(|s| s.uncounted)),
    ("refused", "Names that went to an (overflow) zone or kind, being too many, too deep or too long. It counts no requests.", Counter(|s| s.refused)),
    ("failed_allocations", "Allocations that returned null.", Counter(|s| s.failed)),
];

const RESIDENT: Metric<u64> =
    ("resident_bytes", "The resident size of the process.", Gauge(|&it| it));

const GOVERNOR_LIMIT: Metric<u64> = (
    "governor_limit_bytes",
    "The memory limit that the governor keeps the process under.",
    Gauge(|&it| it),
);

/// The values of the label `reason`, in the order of `RequestStats::stopped_by`.
const REASONS: [&str; 3] = ["own", "shared", "process"];

/// Prometheus renames a label that a target has too, and cloud targets have `zone`.
const ZONE: &str = "heap_zone";

#[rustfmt::skip]
const OF_ZONE: &[Metric<ZoneReport>] = &[
    ("current_bytes", "Live bytes, with descendants.", Gauge(|z| z.stats.current)),
    ("max_bytes", "The most live bytes so far, with descendants.", Gauge(|z| z.stats.max)),
    ("at_peak_bytes", "Bytes held at the peak of the process, with descendants.", Gauge(|z| z.at_peak)),
    ("allocated_bytes", "Bytes ever allocated, with descendants.", Counter(|z| z.stats.total)),
    ("current_blocks", "Live blocks, with descendants.", Gauge(|z| z.stats.current_blocks)),
    ("allocated_blocks", "Blocks ever allocated, with descendants.", Counter(|z| z.stats.total_blocks)),
    ("own_current_bytes", "Live bytes, without descendants.", Gauge(|z| z.own_current)),
    ("own_at_peak_bytes", "Bytes held at the peak of the process, without descendants.", Gauge(|z| z.own_at_peak)),
    ("own_allocated_bytes", "Bytes ever allocated, without descendants.", Counter(|z| z.own_total)),
];

#[rustfmt::skip]
const OF_PHASE: &[Metric<PhaseStats>] = &[
    ("phase_runs", "Finished runs of the phase.", Counter(|p| p.runs)),
    ("phase_time_seconds", "Time of all finished runs.", Seconds(|p| p.time.as_secs_f64())),
    ("phase_allocated_bytes", "Bytes allocated by all finished runs.", Counter(|p| p.total)),
    ("phase_retained_bytes", "Bytes that finished runs still held at their ends.", Counter(|p| p.retained)),
    ("phase_max_bytes", "The highest max of a run.", Gauge(|p| p.max)),
    ("phase_headroom_bytes", "The highest net growth during a run.", Gauge(|p| p.max_net)),
    ("phase_demand_bytes", "The highest max of a run, with the bytes used in arenas for their chunks.", Gauge(|p| p.demand)),
];

#[rustfmt::skip]
const OF_ARENA: &[Metric<ArenaReport>] = &[
    ("arena_used_bytes", "Bytes in use in the arenas of this name.", Gauge(|a| a.used)),
    ("arena_max_used_bytes", "The most bytes in use so far.", Gauge(|a| a.max_used)),
    ("arena_allocated_bytes", "The sum of all rises of the bytes in use.", Counter(|a| a.total_used)),
    ("arena_reserved_bytes", "Bytes in the chunks of the arenas of this name.", Gauge(|a| a.reserved)),
    ("arena_max_reserved_bytes", "The most bytes in chunks so far.", Gauge(|a| a.max_reserved)),
];

/// The named scopes that share a path.
type Scopes = Vec<ScopeReport>;

/// All are gauges, since any sum falls when one of its scopes ends.
#[rustfmt::skip]
const OF_SCOPES: &[Metric<Scopes>] = &[
    ("scope_instances", "Named scopes that exist with this path.", Gauge(|s| s.len() as u64)),
    ("scope_current_bytes", "Bytes that the named scopes with this path hold now, with their requests.", Gauge(|s| sum(s, |s| s.stats.current))),
    ("scope_current_blocks", "Blocks that the named scopes with this path hold now, with their requests.", Gauge(|s| sum(s, |s| s.stats.current_blocks))),
    ("scope_total_bytes", "Bytes that the named scopes with this path have ever allocated.", Gauge(|s| sum(s, |s| s.stats.total))),
    ("scope_max_bytes", "The most that a named scope with this path has ever held. It never falls: for the present, use scope_current_bytes.", Gauge(|s| s.iter().map(|s| s.stats.max).max().unwrap_or(0))),
];

#[rustfmt::skip]
const OF_BUDGETS: &[Metric<Scopes>] = &[
    ("scope_budget_bytes", "The budgets of the named scopes with this path, added up, if each has one.", Gauge(|s| sum(s, |s| s.budget.unwrap_or(0)))),
];

fn sum(scopes: &[ScopeReport], figure: fn(&ScopeReport) -> u64) -> u64 {
    scopes.iter().fold(0, |sum, scope| sum.saturating_add(figure(scope)))
}

impl Snapshot {
    /// Writes the figures as OpenMetrics 1.0 text, with a zone's path as the label `heap_zone`, a named
    /// scope's as `scope`, and an arena's name as `arena`.
    ///
    /// Serve it with the content type
    /// `application/openmetrics-text; version=1.0.0; charset=utf-8`. Without the allocator, the
    /// only sample is `heapzones_installed 0`.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let _cache = heapzones::Zone::named("cache").run(|| vec![0u8; 4096]);
    /// let mut body = Vec::new();
    /// heapzones::snapshot().write_openmetrics(&mut body)?;
    /// assert!(String::from_utf8(body)?.contains(r#"heapzones_current_bytes{heap_zone="/cache"} 4096"#));
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_openmetrics(&self, out: impl Write) -> io::Result<()> {
        emit(out, || {
            let mut registry = Registry::with_prefix("heapzones");
            registry.register_collector(Box::new(Metrics(self.clone())));
            let mut body = String::new();
            text::encode(&mut body, &registry).map_err(io::Error::other)?;
            Ok(body.into_bytes())
        })
    }
}

#[derive(Debug)]
struct Metrics(Snapshot);

impl Collector for Metrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let snapshot = &self.0;
        for metric in OF_PROCESS {
            describe(&mut out, metric, |out| metric.2.encode(snapshot, out))?;
            if !snapshot.installed {
                return Ok(());
            }
        }
        for (metric, value) in
            [(RESIDENT, snapshot.resident), (GOVERNOR_LIMIT, snapshot.governor_limit)]
        {
            if let Some(value) = value {
                describe(&mut out, &metric, |out| metric.2.encode(&value, out))?;
            }
        }
        let zones = || snapshot.zones.iter().map(|zone| (&*zone.path, zone));
        encode_rows(&mut out, OF_ZONE, ZONE, zones())?;
        let phases = zones().filter_map(|(path, zone)| Some((path, zone.phase.as_ref()?)));
        encode_rows(&mut out, OF_PHASE, ZONE, phases)?;
        let ended = zones().filter_map(|(path, zone)| Some((label(path), zone.requests.as_ref()?)));
        encode_requests(&mut out, &ended.collect::<Vec<_>>())?;

        // Spelled as in a path, so that a backslash in a name can't pass for one of our escapes.
        let names: Vec<_> = snapshot.arenas.iter().map(|a| a.name.replace('\\', r"\\")).collect();
        let arenas = names.iter().map(String::as_str).zip(&snapshot.arenas);
        encode_rows(&mut out, OF_ARENA, "arena", arenas)?;

        let mut by_path: BTreeMap<&str, Scopes> = BTreeMap::new();
        for scope in &snapshot.scopes {
            by_path.entry(&scope.path).or_default().push(scope.clone());
        }
        let scopes = || by_path.iter().map(|(path, scopes)| (*path, scopes));
        encode_rows(&mut out, OF_SCOPES, "scope", scopes())?;
        let budgets = scopes().filter(|(_, scopes)| scopes.iter().all(|s| s.budget.is_some()));
        encode_rows(&mut out, OF_BUDGETS, "scope", budgets)
    }
}

/// Writes the histogram of peaks and the stops, for each zone in which requests have ended.
fn encode_requests(out: &mut DescriptorEncoder, zones: &[(String, &RequestStats)]) -> fmt::Result {
    if zones.is_empty() {
        return Ok(());
    }
    let help = "The most bytes that each request held, for the requests that have ended.";
    let mut peaks =
        out.encode_descriptor("request_peak", help, Some(&Unit::Bytes), MetricType::Histogram)?;
    for (zone, requests) in zones {
        // The encoder takes each bucket's own count, and `f64::MAX` for the one without a bound.
        let bounds = requests.peaks.iter().map(|&(bound, up_to)| (bound as f64, up_to));
        let mut below = 0;
        let buckets: Vec<_> = bounds
            .chain([(f64::MAX, requests.count)])
            .map(|(bound, up_to)| {
                (bound, up_to.saturating_sub(std::mem::replace(&mut below, up_to)))
            })
            .collect();
        let labels = [(ZONE, zone.as_str())];
        let (sum, count) = (requests.peak_sum as f64, requests.count);
        peaks.encode_family(&labels)?.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
    }

    let help = "Requests that were stopped: by their own limit, a shared budget, or the process's governor.";
    let mut stops = out.encode_descriptor("requests_stopped", help, None, MetricType::Counter)?;
    for (zone, requests) in zones {
        for (reason, count) in REASONS.into_iter().zip(requests.stopped_by) {
            let labels = [(ZONE, zone.as_str()), ("reason", reason)];
            stops.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&count, None)?;
        }
    }
    Ok(())
}

/// Writes each metric with a series for each row, which the label `key` tells apart.
fn encode_rows<'a, T: 'a>(
    out: &mut DescriptorEncoder,
    metrics: &[Metric<T>],
    key: &str,
    rows: impl Iterator<Item = (&'a str, &'a T)>,
) -> fmt::Result {
    let rows: Vec<_> = rows.map(|(name, row)| (label(name), row)).collect();
    if rows.is_empty() {
        return Ok(());
    }
    metrics.iter().try_for_each(|metric| {
        describe(out, metric, |out| {
            rows.iter().try_for_each(|(label, row)| {
                let labels = [(key, label.as_str())];
                metric.2.encode(row, &mut out.encode_family(&labels)?)
            })
        })
    })
}

/// Writes a metric's `HELP`, `TYPE` and `UNIT`, and then its `samples`.
fn describe<T>(
    out: &mut DescriptorEncoder,
    (name, help, figure): &Metric<T>,
    samples: impl FnOnce(&mut MetricEncoder) -> fmt::Result,
) -> fmt::Result {
    let (name, unit) = match name.rsplit_once('_') {
        Some((name, "bytes")) => (name, Some(Unit::Bytes)),
        Some((name, "seconds")) => (name, Some(Unit::Seconds)),
        _ => (*name, None),
    };
    let metric_type = match figure {
        Gauge(_) => MetricType::Gauge,
        Counter(_) | Seconds(_) => MetricType::Counter,
    };
    samples(&mut out.encode_descriptor(name, help, unit.as_ref(), metric_type)?)
}

impl<T> Figure<T> {
    fn encode(&self, of: &T, out: &mut MetricEncoder) -> fmt::Result {
        match self {
            Gauge(read) => out.encode_gauge(&i64::try_from(read(of)).unwrap_or(i64::MAX)),
            Counter(read) => out.encode_counter::<NoLabelSet, _, u64>(&read(of), None),
            Seconds(read) => out.encode_counter::<NoLabelSet, _, u64>(&read(of), None),
        }
    }
}

/// A path as it stands between a label's quotes: prometheus-client escapes nothing itself.
fn label(path: &str) -> String {
    let mut label = String::with_capacity(path.len());
    for c in path.chars() {
        match c {
            '\\' | '"' | '\n' => label.extend(c.escape_default()),
            // The format has no escape for these, so the value spells them out.
            _ if c.is_control() => label += &format!("\\{}", c.escape_unicode()),
            _ => label.push(c),
        }
    }
    label
}
