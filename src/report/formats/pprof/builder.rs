//! Writes a profile in which each string, function, location and mapping stands once.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::messages::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::{fingerprint, hash};
use crate::analysis::snapshot::ZoneReport;
use crate::report::formats::Numbering;
use crate::report::formats::samples::{function_name, zone_name};
use crate::text::names::printable;

/// The mapping of what has no address of its own. pprof looks for no file whose name is in brackets.
const NO_MODULE: &str = "[heapzones]";

/// The functions below which a raw stack is inside the allocator. A reader that finds the names
/// drops them and all that they call.
const ALLOCATOR: &str = "(__rustc::)?__rust_(alloc|alloc_zeroed|realloc)|heapzones::allocator::.*";

pub(super) struct Builder<'a> {
    /// All but the samples.
    profile: Profile,
    strings: Numbering<String>,
    functions: Numbering<(i64, i64)>,
    /// By the module's name and build id.
    mappings: Numbering<(&'a str, &'a str)>,
    /// By the mapping, the address and the number of functions there.
    locations: HashMap<(u64, u64, usize), u64>,
    /// The samples so far. Concatenated messages read as one, so they need not all be in memory.
    gzip: GzEncoder<Vec<u8>>,
    uncompressed: usize,
}

impl<'a> Builder<'a> {
    pub(super) fn new(sample_types: &[(&str, &str)], time_nanos: i64) -> Self {
        let mut builder = Self {
            profile: Profile { time_nanos, period: 1, ..Profile::default() },
            strings: Numbering::default(),
            functions: Numbering::default(),
            mappings: Numbering::default(),
            locations: HashMap::new(),
            gzip: GzEncoder::new(Vec::new(), Compression::default()),
            uncompressed: 0,
        };
        builder.string("");
        let mut value_type =
            |&(name, unit)| ValueType { name: builder.string(name), unit: builder.string(unit) };
        let period_type = Some(value_type(&("space", "bytes")));
        let sample_types = sample_types.iter().map(value_type).collect();
        builder.profile = Profile { period_type, sample_types, ..builder.profile };
        builder
    }

    pub(super) fn open_on(&mut self, sample_type: &str) {
        self.profile.default_sample_type = self.string(sample_type);
    }

    pub(super) fn comment(&mut self, text: &str) {
        let text = self.string(text);
        self.profile.comments.push(text);
    }

    /// Makes this frame's module the first mapping, which readers take for the main binary.
    pub(super) fn start_with_module_of(&mut self, frame: &'a Frame) {
        self.mapping(Some(frame));
    }

    /// Adds a sample. Its `frames` and its `zones` are innermost first, and the first zone labels it.
    pub(super) fn sample(
        &mut self,
        frames: &'a [Frame],
        zones: &[&ZoneReport],
        values: impl IntoIterator<Item = u64>,
    ) -> io::Result<()> {
        let is_raw = frames.first().is_some_and(Frame::is_raw);
        if is_raw {
            self.profile.drop_frames = self.string(ALLOCATOR);
        }
        let calls = frames.split_inclusive(|frame| !frame.inlined);
        let mut location_ids: Vec<_> = calls.map(|call| self.call(call, is_raw)).collect();
        for zone in zones {
            location_ids.push(self.made_up(&zone_name(zone), &printable(&zone.path)));
        }
        if location_ids.is_empty() {
            location_ids.push(self.made_up("(other)", ""));
        }
        let label = |zone: &&ZoneReport| Label {
            key: self.string("zone"),
            text: self.string(&printable(&zone.path)),
        };
        let labels = Vec::from_iter(zones.first().map(label));
        let values = values.into_iter().map(|n| n.try_into().unwrap_or(i64::MAX)).collect();
        let samples = vec![Sample { location_ids, values, labels }];
        self.write(&Profile { samples, ..Profile::default() })
    }

    /// The gzipped profile, and its size before compression.
    pub(super) fn finish(mut self) -> io::Result<(Vec<u8>, usize)> {
        let tables = std::mem::take(&mut self.profile);
        self.write(&tables)?;
        Ok((self.gzip.finish()?, self.uncompressed))
    }

    fn write(&mut self, part: &Profile) -> io::Result<()> {
        let bytes = part.encode_to_vec();
        self.uncompressed += bytes.len();
        self.gzip.write_all(&bytes)
    }

    /// The location of one call, from the functions at its address. A raw stack gets no names, not
    /// even those of exported symbols, since readers skip a mapping that has any.
    fn call(&mut self, frames: &'a [Frame], is_raw: bool) -> u64 {
        let mapping = self.mapping(Some(&frames[0]));
        let address = frames[0].address.unwrap_or_else(|| made_up_address(fingerprint(frames)));
        let named = if is_raw || frames[0].is_raw() { &[] } else { frames };
        self.location(mapping, address, named.len(), |builder| {
            let line = |frame: &Frame| {
                let file = printable(&frame.relative_file().unwrap_or_default());
                builder.line(&function_name(frame), &file, frame.line.unwrap_or(0))
            };
            named.iter().map(line).collect()
        })
    }

    /// The location of something that is no code, such as a zone.
    fn made_up(&mut self, name: &str, file: &str) -> u64 {
        let (mapping, address) = (self.mapping(None), made_up_address(hash((name, file))));
        self.location(mapping, address, 1, |builder| vec![builder.line(name, file, 0)])
    }

    fn location(
        &mut self,
        mapping_id: u64,
        address: u64,
        functions: usize,
        lines: impl FnOnce(&mut Self) -> Vec<Line>,
    ) -> u64 {
        let next = self.profile.locations.len() as u64 + 1;
        let id = *self.locations.entry((mapping_id, address, functions)).or_insert(next);
        if id == next {
            let lines = lines(self);
            let mapping = &mut self.profile.mappings[mapping_id as usize - 1];
            mapping.has_functions |= !lines.is_empty();
            mapping.has_line_numbers |= lines.iter().any(|line| line.line > 0);
            mapping.has_filenames = mapping.has_line_numbers;
            mapping.has_inline_frames = mapping.has_line_numbers;
            self.profile.locations.push(Location { id, mapping_id, address, lines });
        }
        id
    }

    /// A mapping that spans all addresses tells readers that they are already those of the file. So
    /// it suits position-independent and fixed-address code, and stripped and split files alike.
    fn mapping(&mut self, frame: Option<&'a Frame>) -> u64 {
        let module = frame.and_then(|frame| frame.module.as_deref()).unwrap_or(NO_MODULE);
        let build_id = frame.and_then(|frame| frame.build_id.as_deref()).unwrap_or("");
        let id = self.mappings.number((module, build_id), || {}) as u64 + 1;
        if id > self.profile.mappings.len() as u64 {
            let (filename, build_id) = (self.string(&printable(module)), self.string(build_id));
            let memory_limit = u64::MAX;
            self.profile.mappings.push(Mapping {
                id,
                memory_limit,
                filename,
                build_id,
                ..Mapping::default()
            });
        }
        id
    }

    fn line(&mut self, function: &str, file: &str, line: u32) -> Line {
        // Without a system name, pprof doesn't "demangle" `Vec<A>` and `Vec<B>` into one.
        let (name, filename) = (self.string(function), self.string(file));
        let functions = &mut self.profile.functions;
        let add = || functions.push(Function { id: functions.len() as u64 + 1, name, filename });
        let function_id = self.functions.number((name, filename), add) as u64 + 1;
        Line { function_id, line: line.into() }
    }

    /// The index of `text` in the table of strings.
    fn string(&mut self, text: &str) -> i64 {
        self.strings.number(text.to_owned(), || self.profile.strings.push(text.to_owned())) as i64
    }
}

/// Grafana Alloy tells stacks apart by their addresses alone, from one scrape to the next. So a
/// location without an address gets a hash, which is above all code and below the kernel's range.
fn made_up_address(hash: u64) -> u64 {
    1 << 62 | hash >> 2
}
