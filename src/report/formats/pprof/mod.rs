//! pprof's profile format: a gzipped protocol buffer.

mod builder;
mod heap;
mod messages;

use std::io::{self, Write};
use std::time::SystemTime;

use self::builder::Builder;
use super::emit;
use super::samples::Tree;
use crate::analysis::figures::{Frame, StackRow};
use crate::analysis::report::Report;
use crate::analysis::snapshot::{Snapshot, ZoneReport};

/// The sample types of Go's heap profile, with their units and in its order.
const GO_TYPES: [(&str, &str); 4] = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
];
const PEAK_TYPE: (&str, &str) = ("peak_space", "bytes");
/// Only stacks know these.
const TEMPORARY_TYPES: [(&str, &str); 2] =
    [("temporary_objects", "count"), ("temporary_space", "bytes")];

impl Snapshot {
    /// Writes a gzipped heap profile for `pprof`, with zone paths as its stacks.
    ///
    /// It has Go's sample types `alloc_objects`, `alloc_space`, `inuse_objects` and
    /// `inuse_space`, and opens on a fifth, `peak_space`: the bytes held at the process's peak.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("heap.pb.gz");
    /// heapzones::snapshot().write_pprof(std::fs::File::create(path)?)?;
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        emit(out, || encode(self, None))
    }
}

impl Report {
    /// As [`Snapshot::write_pprof`], with the call stacks below their zones, down to each one's
    /// [`site`](StackRow::site). Samples have the label `zone`. Frames have their files and lines,
    /// or in a raw report the addresses and build ids that pprof finds those by.
    ///
    /// A zone's samples add up to its exact figures, also where the stacks are estimates. Stacks
    /// add the sample types `temporary_objects` and `temporary_space`.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        emit(out, || encode(&self.snapshot, Some(self)))
    }
}

fn encode(snapshot: &Snapshot, report: Option<&Report>) -> io::Result<Vec<u8>> {
    let (zones, stacks) = (&snapshot.zones, report.and_then(|report| report.stacks.as_ref()));
    let tree = Tree::new(zones, stacks);
    let [live_blocks, live_bytes] = inuse_columns(&tree, zones);
    let mut types = [&GO_TYPES[..], &[PEAK_TYPE]].concat();
    let mut columns = vec![
        tree.values(tree.own(|zone| zone.stats.total_blocks), |row| row.total.blocks),
        tree.values(zones.iter().map(|zone| zone.own_total), |row| row.total.bytes),
        live_blocks,
        live_bytes,
        tree.values(zones.iter().map(|zone| zone.own_at_peak), |row| row.at_peak.bytes),
    ];
    if stacks.is_some() {
        let sampled = |figure: fn(&StackRow) -> u64| {
            tree.samples().map(|(_, row)| row.map_or(0, figure)).collect()
        };
        types.extend(TEMPORARY_TYPES);
        columns.extend([sampled(|row| row.temporary.blocks), sampled(|row| row.temporary.bytes)]);
    }
    let mut builder = begin(snapshot, report, &types);
    builder.open_on(PEAK_TYPE.0);
    for (index, (zone, row)) in tree.samples().enumerate() {
        let values = columns.iter().map(|column| column[index]);
        builder.sample(row.map_or(&[], down_to_site), &tree.zones_of(zone), values)?;
    }
    Ok(builder.finish()?.0)
}

/// Starts a profile with all that comes before its samples.
fn begin<'a>(
    snapshot: &Snapshot,
    report: Option<&'a Report>,
    types: &[(&str, &str)],
) -> Builder<'a> {
    // A snapshot and an old report don't say when they were taken, and wasm has no clock.
    let taken = report.and_then(|report| Some(report.process.as_ref()?.taken));
    let taken = taken.or_else(|| cfg!(not(target_family = "wasm")).then(SystemTime::now));
    let since_1970 = taken.and_then(|taken| taken.duration_since(SystemTime::UNIX_EPOCH).ok());
    let nanos = since_1970.and_then(|time| time.as_nanos().try_into().ok());
    let mut builder = Builder::new(types, nanos.unwrap_or(0));
    if !snapshot.installed {
        builder.comment("heapzones was not installed, so nothing was counted");
    }
    if snapshot.refused > 0 {
        builder.comment(&format!("names of zones or kinds refused: {}", snapshot.refused));
    }
    if let Some(stacks) = report.and_then(|report| report.stacks.as_ref()) {
        if !stacks.exact {
            builder.comment("zones are exact; the functions below them are estimated from samples");
        }
        if let Some(innermost) = stacks.rows.iter().find_map(|row| row.frames.first()) {
            builder.start_with_module_of(innermost);
        }
    }
    builder
}

/// The live blocks and the live bytes of each sample.
fn inuse_columns(tree: &Tree, zones: &[ZoneReport]) -> [Vec<u64>; 2] {
    [
        tree.values(tree.own(|zone| zone.stats.current_blocks), |row| row.live.blocks),
        tree.values(zones.iter().map(|zone| zone.own_current), |row| row.live.bytes),
    ]
}

/// pprof charges the innermost frame, which would otherwise always be the standard library's.
fn down_to_site(row: &StackRow) -> &[Frame] {
    let site = row.site().and_then(|site| row.frames.iter().position(|frame| frame == site));
    &row.frames[site.unwrap_or(0)..]
}
