//! OpenMetrics text, which Prometheus scrapes.

use std::fmt;
use std::io::{self, Write};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::{Registry, Unit};

use self::Figure::{Counter, Gauge, Seconds};
use super::emit;
use crate::analysis::figures::PhaseStats;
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
    ("refused", "Requests for a zone or kind past a limit.", Counter(|s| s.refused)),
];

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
    ("phase_runs", "Finished runs.", Counter(|p| p.runs)),
    ("phase_time_seconds", "Time of all finished runs.", Seconds(|p| p.time.as_secs_f64())),
    ("phase_allocated_bytes", "Bytes allocated by all finished runs.", Counter(|p| p.total)),
    ("phase_retained_bytes", "Bytes that finished runs still held at their ends.", Counter(|p| p.retained)),
    ("phase_max_bytes", "The highest max of a run.", Gauge(|p| p.max)),
    ("phase_headroom_bytes", "The highest net growth during a run.", Gauge(|p| p.max_net)),
];

impl Snapshot {
    /// Writes the figures as OpenMetrics 1.0 text, with a zone's path as the label `zone`.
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
    /// assert!(String::from_utf8(body)?.contains(r#"heapzones_current_bytes{zone="/cache"} 4096"#));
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
        let zones = snapshot.zones.iter();
        let zones: Vec<_> = zones.map(|zone| (label(&zone.path), zone)).collect();
        let phases: Vec<_> = zones
            .iter()
            .filter_map(|(label, zone)| Some((label.clone(), zone.phase.as_ref()?)))
            .collect();
        encode_by_zone(&mut out, OF_ZONE, &zones)?;
        encode_by_zone(&mut out, OF_PHASE, &phases)
    }
}

fn encode_by_zone<T>(
    out: &mut DescriptorEncoder,
    metrics: &[Metric<T>],
    rows: &[(String, &T)],
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    metrics.iter().try_for_each(|metric| {
        describe(out, metric, |out| {
            rows.iter().try_for_each(|(label, row)| {
                let labels = [("zone", label.as_str())];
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
