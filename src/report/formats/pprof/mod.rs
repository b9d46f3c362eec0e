//! pprof's profile format: a gzipped protocol buffer.

mod messages;

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use self::messages::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use super::samples::{Tree, function_name, zone_name};
use super::{Numbering, emit};
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::analysis::report::Report;
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::text::names::printable;

const MAPPING: u64 = 1;
const DEFAULT_TYPE: &str = "peak_space";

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
    /// [`site`](StackRow::site). Frames have their files and lines, and samples the label `zone`.
    ///
    /// A zone's samples add up to its exact figures, also where the stacks are estimates. Stacks
    /// add the sample types `temporary_objects` and `temporary_space`.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        emit(out, || encode(&self.snapshot, self.stacks.as_ref()))
    }
}

fn encode(snapshot: &Snapshot, stacks: Option<&Stacks>) -> io::Result<Vec<u8>> {
    let mut builder = Builder::new();
    if !snapshot.installed {
        builder.comment("heapzones was not installed, so nothing was counted");
    }
    if snapshot.refused > 0 {
        builder.comment(&format!("requests for a zone or kind refused: {}", snapshot.refused));
    }
    if stacks.is_some_and(|stacks| !stacks.exact) {
        builder.comment("zones are exact; the functions below them are estimated from samples");
    }
    builder.add_samples(&snapshot.zones, stacks);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&builder.profile.encode_to_vec())?;
    gzip.finish()
}

/// A sample type's name, its unit, and its value in each sample.
type Column = (&'static str, &'static str, Vec<u64>);

/// Go's heap sample types in Go's order, then ours.
fn columns(tree: &Tree, zones: &[ZoneReport], has_stacks: bool) -> Vec<Column> {
    let each = |figure: fn(&ZoneReport) -> u64| zones.iter().map(figure);
    let total_blocks = tree.own(|zone| zone.stats.total_blocks);
    let current_blocks = tree.own(|zone| zone.stats.current_blocks);
    let mut columns = vec![
        ("alloc_objects", "count", tree.values(total_blocks, |row| row.total.blocks)),
        ("alloc_space", "bytes", tree.values(each(|zone| zone.own_total), |row| row.total.bytes)),
        ("inuse_objects", "count", tree.values(current_blocks, |row| row.live.blocks)),
        ("inuse_space", "bytes", tree.values(each(|zone| zone.own_current), |row| row.live.bytes)),
        (
            DEFAULT_TYPE,
            "bytes",
            tree.values(each(|zone| zone.own_at_peak), |row| row.at_peak.bytes),
        ),
    ];
    if has_stacks {
        // Only stacks know these.
        let sampled = |figure: fn(&StackRow) -> u64| {
            tree.samples().map(|(_, row)| row.map_or(0, figure)).collect()
        };
        columns.push(("temporary_objects", "count", sampled(|row| row.temporary.blocks)));
        columns.push(("temporary_space", "bytes", sampled(|row| row.temporary.bytes)));
    }
    columns
}

/// pprof charges the innermost frame, which would otherwise always be the standard library's.
fn down_to_site(row: &StackRow) -> &[Frame] {
    let site = row.site().and_then(|site| row.frames.iter().position(|frame| frame == site));
    &row.frames[site.unwrap_or(0)..]
}

/// A profile in which each string and function stands once.
struct Builder {
    profile: Profile,
    strings: Numbering<String>,
    functions: Numbering<(i64, i64)>,
}

impl Builder {
    fn new() -> Self {
        // Tells pprof that there is no binary to look for.
        let mapping = Mapping {
            id: MAPPING,
            has_functions: true,
            has_filenames: true,
            has_line_numbers: true,
        };
        let profile = Profile { mappings: vec![mapping], ..Profile::default() };
        let mut builder =
            Self { profile, strings: Numbering::default(), functions: Numbering::default() };
        builder.string("");
        builder
    }

    fn add_samples(&mut self, zones: &[ZoneReport], stacks: Option<&Stacks>) {
        let tree = Tree::new(zones, stacks);
        let columns = columns(&tree, zones, stacks.is_some());
        for (name, unit, _) in &columns {
            let (name, unit) = (self.string(name), self.string(unit));
            self.profile.sample_types.push(ValueType { name, unit });
        }
        self.profile.default_sample_type = self.string(DEFAULT_TYPE);

        let paths: Vec<_> = zones.iter().map(|zone| printable(&zone.path)).collect();
        let of_zones = zones.iter().zip(&paths);
        let of_zones: Vec<_> =
            of_zones.map(|(zone, path)| self.location(&zone_name(zone), path, 0)).collect();
        let mut of_frames = HashMap::new();
        for (place, (zone, row)) in tree.samples().enumerate() {
            let frames = row.map_or(&[][..], down_to_site).iter().map(|frame| {
                *of_frames.entry(&**frame).or_insert_with(|| {
                    let file = printable(frame.file.as_deref().unwrap_or(""));
                    self.location(&function_name(frame), &file, frame.line.unwrap_or(0))
                })
            });
            let location_ids =
                frames.chain(tree.ancestry(zone).map(|zone| of_zones[zone])).collect();
            let values = columns.iter().map(|(.., values)| values[place]);
            let values = values.map(|n| n.try_into().unwrap_or(i64::MAX)).collect();
            let labels = vec![Label { key: self.string("zone"), text: self.string(&paths[zone]) }];
            self.profile.samples.push(Sample { location_ids, values, labels });
        }
    }

    /// Adds a location, and returns its id.
    fn location(&mut self, function: &str, file: &str, line: u32) -> u64 {
        // Without a system name, pprof doesn't "demangle" `Vec<A>` and `Vec<B>` into one.
        let (name, filename) = (self.string(function), self.string(file));
        let functions = &mut self.profile.functions;
        let add = || functions.push(Function { id: functions.len() as u64 + 1, name, filename });
        let function_id = self.functions.number((name, filename), add) as u64 + 1;
        let id = self.profile.locations.len() as u64 + 1;
        let lines = vec![Line { function_id, line: line.into() }];
        self.profile.locations.push(Location { id, mapping_id: MAPPING, lines });
        id
    }

    /// The place of `text` in the table of strings.
    fn string(&mut self, text: &str) -> i64 {
        self.strings.number(text.to_owned(), || self.profile.strings.push(text.to_owned())) as i64
    }

    fn comment(&mut self, text: &str) {
        let text = self.string(text);
        self.profile.comments.push(text);
    }
}
