//! The Chrome trace: the JSON object form of the Trace Event Format.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};

use super::Timeline;
use super::samples::{Reading, Sample};
use super::view::largest;
use crate::analysis::journal::{Event, Generation, What};
use crate::analysis::snapshot::ZoneReport;
use crate::ledger::Count;

/// The most zones that get counter tracks. A viewer draws a row for each track.
const MOST_TRACKS: usize = 100;

pub(super) fn encode(timeline: &Timeline) -> io::Result<Vec<u8>> {
    let mut trace = Trace { timeline, out: Vec::new(), separator: "" };
    trace.out.write_all(b"{\"traceEvents\":[")?;
    let tracks = tracks(&timeline.report.snapshot.zones);
    let notes = notes(timeline);
    trace.names()?;
    trace.marks(&notes)?;
    trace.events()?;
    trace.counters(&tracks)?;
    let other = json!({
        "generator": concat!("heapzones ", env!("CARGO_PKG_VERSION")),
        "notes": notes,
        "dropped_samples": timeline.samples.dropped,
        "dropped_events": timeline.log.dropped,
    });
    writeln!(trace.out, "\n],\"displayTimeUnit\":\"ms\",\"otherData\":{other}}}")?;
    Ok(trace.out)
}

/// The rows of the zones that get tracks: the root, and those of highest `max`.
fn tracks(zones: &[ZoneReport]) -> Vec<usize> {
    let height = |zone: &ZoneReport| match zone.depth {
        0 => u64::MAX,
        _ => zone.stats.max,
    };
    let mut rows = largest(zones.iter().map(height), MOST_TRACKS);
    rows.sort_unstable();
    rows
}

/// What a reader must know not to be misled.
fn notes(timeline: &Timeline) -> Vec<String> {
    let snapshot = &timeline.report.snapshot;
    let (samples, events) = (timeline.samples.dropped, timeline.log.dropped);
    let used = snapshot.zones.iter().filter(|z| z.stats.max > 0).count();
    let mut notes = Vec::new();
    if !snapshot.installed {
        notes.push("heapzones is not installed, so nothing was counted".to_owned());
    }
    if snapshot.refused > 0 {
        let refused = snapshot.refused;
        notes.push(format!("refused {refused} requests for a zone or kind"));
    }
    if timeline.forked {
        notes.push("recorded in a forked child: it has its own runs, but one sample".to_owned());
    }
    if samples > 0 || events > 0 {
        notes.push(format!(
            "thinned old data: dropped {samples} samples and {events} events, kept the peaks"
        ));
    }
    if used > MOST_TRACKS {
        notes.push(format!("only the {MOST_TRACKS} largest of {used} zones have counter tracks"));
    }
    notes
}

struct Trace<'a> {
    timeline: &'a Timeline,
    out: Vec<u8>,
    separator: &'static str,
}

impl Trace<'_> {
    /// Writes one event. Those of the whole process have the thread 0.
    fn emit(&mut self, thread: u32, time: Duration, mut event: Value) -> io::Result<()> {
        event["pid"] = self.timeline.process.into();
        event["tid"] = thread.into();
        event["ts"] = micros(self.timeline.since_start(time)).into();
        write!(self.out, "{}\n{event}", self.separator)?;
        self.separator = ",";
        Ok(())
    }

    fn names(&mut self) -> io::Result<()> {
        let meta = |what: &str, name: &str| json!({"ph": "M", "cat": "__metadata", "name": what, "args": {"name": name}});
        let timeline = self.timeline;
        self.emit(0, Duration::ZERO, meta("process_name", &timeline.program))?;
        self.emit(0, Duration::ZERO, meta("thread_name", "heapzones"))?;
        let threads = timeline.log.events().map(|e| (e.thread.id, &e.thread));
        for (id, thread) in threads.collect::<BTreeMap<_, _>>() {
            let event = match thread.name() {
                "" => meta("thread_name", &format!("thread {id}")),
                name => meta("thread_name", name),
            };
            self.emit(id, Duration::ZERO, event)?;
        }
        Ok(())
    }

    /// The notes, and the peak with its largest holders.
    fn marks(&mut self, notes: &[String]) -> io::Result<()> {
        let mark = |name: &str, args: Value| json!({"ph": "I", "s": "t", "cat": "heapzones", "name": name, "args": args});
        for note in notes {
            self.emit(0, Duration::ZERO, mark(note, json!({})))?;
        }
        let zones = &self.timeline.report.snapshot.zones;
        if let (Some(time), Some(root)) = (self.timeline.samples.peak_time, zones.first()) {
            let holders: BTreeMap<_, _> = largest(zones.iter().map(|zone| zone.own_at_peak), 10)
                .into_iter()
                .map(|row| (&zones[row].path, zones[row].own_at_peak))
                .collect();
            let args = json!({"bytes": root.stats.max, "holders": holders});
            self.emit(0, time, mark("peak", args))?;
        }
        Ok(())
    }

    fn events(&mut self) -> io::Result<()> {
        let timeline = self.timeline;
        // A run that began before the recording is drawn from the recording's start.
        let start_of = |event: &Event| event.start.max(timeline.started);
        let mut events: Vec<&Event> = timeline.log.events().collect();
        events.sort_by_key(|event| (event.thread.id, event.start, Reverse(event.end)));

        let mut open: Vec<&Event> = Vec::new();
        for (number, event) in events.into_iter().enumerate() {
            let (thread, start) = (event.thread.id, start_of(event));
            open.retain(|outer| outer.thread.id == thread && outer.end > start);
            let mut json = describe(event);
            if event.start == event.end && !matches!(event.what, What::Run(..)) {
                json["ph"] = "I".into();
                json["s"] = "t".into();
            } else if open.last().is_none_or(|outer| event.end <= outer.end) {
                json["ph"] = "X".into();
                json["dur"] = micros(event.end.saturating_sub(start)).into();
                open.push(event);
            } else {
                // A thread's slices must nest. This one outlived the one that it began in, so it
                // is written as an asynchronous pair, which viewers give a row of its own.
                json["id"] = format!("{number:#x}").into();
                json["ph"] = "b".into();
                self.emit(thread, start, json.clone())?;
                json["ph"] = "e".into();
                json["args"] = json!({});
                self.emit(thread, event.end, json)?;
                continue;
            }
            self.emit(thread, start, json)?;
        }
        Ok(())
    }

    /// A counter holds its value until its next event, so only changes and the end are written.
    fn counters(&mut self, tracks: &[usize]) -> io::Result<()> {
        let timeline = self.timeline;
        let samples = &timeline.samples.kept;
        let read = |sample| {
            let all = with_descendants(timeline, sample);
            tracks.iter().map(|&row| all[row]).collect::<Vec<_>>()
        };
        let readings: Vec<_> = samples.iter().map(read).collect();
        let mut written = vec![[None; 2]; tracks.len()];
        for (at, sample) in samples.iter().enumerate() {
            let next = (at + 1).min(samples.len() - 1);
            let seconds = (samples[next].time - sample.time).as_secs_f64();
            for (track, &row) in tracks.iter().enumerate() {
                let Reading { current, total } = readings[at][track];
                let allocated = readings[next][track].total.saturating_sub(total);
                let rate = (seconds > 0.0).then(|| (allocated as f64 / seconds).round() as u64);
                let series = [("live", "bytes", current), ("rate", "bytes/s", rate.unwrap_or(0))];
                for ((what, unit, value), last) in series.into_iter().zip(&mut written[track]) {
                    if last.replace(value) != Some(value) || next == at {
                        let name = format!("{what} {}", timeline.report.snapshot.zones[row].path);
                        let args = json!({unit: value});
                        let event = json!({"ph": "C", "cat": "zone", "name": name, "args": args});
                        self.emit(0, sample.time, event)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// A sample by row of the snapshot, each zone's reading including its descendants'.
fn with_descendants(timeline: &Timeline, sample: &Sample) -> Vec<Reading> {
    let add = |a: Reading, b: Reading| Reading {
        current: a.current.saturating_add(b.current),
        total: a.total.saturating_add(b.total),
    };
    let zones = &timeline.report.snapshot.zones;
    let mut readings = vec![Reading::default(); zones.len()];
    // Backwards, a zone's children come just before it. This holds their sum at each depth.
    let mut below: Vec<Reading> = Vec::new();
    for (row, zone) in zones.iter().enumerate().rev() {
        below.resize(zone.depth + 2, Reading::default());
        let children = below.pop().unwrap_or_default();
        readings[row] = add(sample.get(timeline.columns[row]), children);
        below[zone.depth] = add(below[zone.depth], readings[row]);
    }
    readings
}

/// An event's name, category and arguments.
fn describe(event: &Event) -> Value {
    match &event.what {
        What::Run(zone, run) => json!({
            "cat": "phase",
            "name": zone.name(),
            "args": {
                "zone": zone.path(),
                "label": run.label,
                "size": run.size,
                "max": run.stats.max,
                "total": run.stats.total,
                "retained": run.stats.current,
                "net": run.stats.net,
                "max_net": run.stats.max_net,
                "absolute_max": run.absolute_max,
            },
        }),
        What::Cycle(zone, cycle) => json!({
            "cat": "cycle",
            "name": cycle.reason,
            "args": {
                "zone": zone.path(),
                "index": cycle.index,
                "mutator_seconds": cycle.mutator.as_secs_f64(),
                "allocated": cycle.allocated,
                "before": cycle.before,
                "after": cycle.after,
                "throughput": cycle.throughput,
            },
        }),
        What::Generation(generation) => describe_generation(generation),
    }
}

fn describe_generation(generation: &Generation) -> Value {
    let count = |count: Count| json!({"blocks": count.blocks, "bytes": count.bytes});
    let rows = generation.rows.iter().map(|row| {
        json!({
            "zone": row.zone,
            "kind": row.kind,
            "survivors": count(row.survivors),
            "freed": count(row.freed),
            "growing": row.growing,
        })
    });
    json!({
        "cat": "generation",
        "name": "generation",
        "args": {
            "generation": generation.index,
            "survivors": count(generation.survivors),
            "freed": count(generation.freed),
            "largest": rows.collect::<Value>(),
        },
    })
}
