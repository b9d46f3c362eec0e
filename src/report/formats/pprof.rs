//! pprof's profile format: a gzipped protocol buffer.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::{Tree, emit, frame};
use crate::analysis::snapshot::Snapshot;
use crate::text::names::printable;

/// Go's heap sample types in Go's order, then ours.
const SAMPLE_TYPES: [(&str, &str); 5] = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
    ("peak_space", "bytes"),
];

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
        emit(out, || {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(&Profile::of(self).encode_to_vec())?;
            gzip.finish()
        })
    }
}

impl Profile {
    fn of(snapshot: &Snapshot) -> Self {
        let mut profile = Self::default();
        profile.string("");
        for (name, unit) in SAMPLE_TYPES {
            let (name, unit) = (profile.string(name), profile.string(unit));
            profile.sample_types.push(ValueType { name, unit });
            profile.default_sample_type = name;
        }
        // Tells pprof that there is no binary to look for.
        profile.mappings.push(Mapping { id: 1, has_functions: true });
        if !snapshot.installed {
            profile.comment("heapzones was not installed, so nothing was counted");
        }
        if snapshot.refused > 0 {
            let refused = snapshot.refused;
            profile.comment(&format!("requests for a zone or kind refused: {refused}"));
        }

        let tree = Tree::new(&snapshot.zones);
        let total_blocks = tree.own(|zone| zone.stats.total_blocks);
        let current_blocks = tree.own(|zone| zone.stats.current_blocks);
        let id_of = |row| row as u64 + 1;
        for (row, zone) in snapshot.zones.iter().enumerate() {
            let id = id_of(row);
            // Without a system name, pprof doesn't "demangle" `Vec<A>` and `Vec<B>` into one.
            let name = profile.string(&frame(zone));
            let filename = profile.string(&printable(&zone.path));
            profile.functions.push(Function { id, name, filename });
            let lines = vec![Line { function_id: id }];
            profile.locations.push(Location { id, mapping_id: 1, lines });
            let values = [
                total_blocks[row],
                zone.own_total,
                current_blocks[row],
                zone.own_current,
                zone.own_at_peak,
            ];
            profile.samples.push(Sample {
                location_ids: tree.stack(row).map(id_of).collect(),
                values: values.map(|n| n.try_into().unwrap_or(i64::MAX)).into(),
            });
        }
        profile
    }

    /// Adds `text` to the string table, and returns its index.
    fn string(&mut self, text: &str) -> i64 {
        self.strings.push(text.to_owned());
        self.strings.len() as i64 - 1
    }

    fn comment(&mut self, text: &str) {
        let text = self.string(text);
        self.comments.push(text);
    }
}

// The messages of pprof's profile.proto, with only the fields that are written here.

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, repeated, tag = "13")]
    comments: Vec<i64>,
    #[prost(int64, tag = "14")]
    default_sample_type: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_ids: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
}
