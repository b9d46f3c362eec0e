//! Reads a baseline, which people may have edited or merged. Whatever is wrong gets its line.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Unexpected, Visitor};
use toml::Spanned;

use super::VERSION;
use crate::Result;
use crate::summary::{Figure, Place, Program, ROOT, Range, Row, Site, Sites, Summary, Zone};
use crate::text::names::{printable, shorten};

const MAX_BYTES: u64 = 64 << 20;

const FOREIGN: &str = "neither a baseline nor a JSON report";

pub fn read(input: impl Read) -> Result<Summary> {
    let mut bytes = Vec::new();
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("larger than {} MiB, the limit for a baseline", MAX_BYTES >> 20));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let at = |offset: usize, cause: &str| {
        let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        format!("line {line}: {}", shorten(&printable(cause), 200))
    };
    if let Some(offset) =
        text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER)
    {
        return Err(at(offset, "this is not UTF-8 text: save the baseline as UTF-8"));
    }
    if text.trim().is_empty() {
        return Err("the file is empty".to_owned());
    }
    let is_marker =
        |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|it| line.starts_with(it));
    if let Some(line) = text.lines().position(is_marker) {
        let cause = "a merge left a conflict marker. Resolve it, or run `heapzones baseline` again";
        return Err(format!("line {}: {cause}", line + 1));
    }
    let explain =
        |error: toml::de::Error| at(error.span().unwrap_or_default().start, error.message());

    // Another version is the better explanation of keys that don't fit, so it is read first.
    let Header { version } = toml::from_str(&text).map_err(explain)?;
    let version = version.ok_or_else(|| at(0, &format!("{FOREIGN}: it has no `version`")))?;
    match *version.get_ref() {
        VERSION => {}
        0 => return Err(at(version.span().start, "there is no version 0")),
        newer => {
            let cause = format!(
                "the baseline is of version {newer}, and this heapzones reads only version \
                 {VERSION}: upgrade heapzones"
            );
            return Err(at(version.span().start, &cause));
        }
    }
    let file: File = toml::from_str(&text).map_err(explain)?;
    if file.programs.is_empty() {
        return Err(at(text.len(), "the baseline has no program"));
    }
    let mut programs = BTreeMap::new();
    for (name, program) in file.programs {
        let offset = name.span().start;
        let program = program.into_program(offset).map_err(|(offset, cause)| at(offset, cause))?;
        programs.insert(name.into_inner(), program);
    }
    Ok(Summary { runs: Some(file.runs.get()), programs })
}

#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u64,
    runs: NonZeroU32,
    programs: BTreeMap<Spanned<String>, ProgramTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProgramTable {
    sampling_interval: Option<u64>,
    target: Option<String>,
    zones: BTreeMap<Spanned<String>, ZoneTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ZoneTable {
    blocks: Range,
    current: Range,
    demand: Option<Range>,
    max: Range,
    runs: Option<Range>,
    total: Range,
    #[serde(default)]
    threaded: bool,
    #[serde(default)]
    sites: Vec<SiteTable>,
    #[serde(default)]
    inputs: BTreeMap<String, InputTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InputTable {
    blocks: Range,
    demand: Range,
    runs: Option<Range>,
    total: Range,
}

/// One without a function stands for the sites that were left out.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SiteTable {
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
    live: u64,
    at_peak: u64,
    total: u64,
    blocks: u64,
}

impl ProgramTable {
    /// An error has an offset in the file. `start` is that of the program's name.
    fn into_program(self, start: usize) -> std::result::Result<Program, (usize, &'static str)> {
        let mut zones = BTreeMap::new();
        for (path, zone) in self.zones {
            if !path.get_ref().starts_with(ROOT) {
                return Err((path.span().start, "a zone's path must start with /"));
            }
            if zone.demand.is_some() != zone.runs.is_some() {
                return Err((path.span().start, "a phase must have both `demand` and `runs`"));
            }
            zones.insert(path.into_inner(), zone.into());
        }
        if !zones.contains_key(ROOT) {
            return Err((start, "this program lacks the zone \"/\""));
        }
        let Self { sampling_interval, target, .. } = self;
        Ok(Program { target, zones, sampling_interval, ..Program::default() })
    }
}

impl From<ZoneTable> for Zone {
    fn from(zone: ZoneTable) -> Self {
        let mut figures = row(zone.blocks, zone.demand, zone.runs, zone.total);
        figures.set(Figure::Current, Some(zone.current));
        figures.set(Figure::Max, Some(zone.max));
        let inputs = zone.inputs.into_iter().map(|(label, input)| {
            let runs = input.runs.unwrap_or(Range::of(1));
            (label, row(input.blocks, Some(input.demand), Some(runs), input.total))
        });
        let mut sites = Sites::default();
        for SiteTable { file, line, function, live, at_peak, total, blocks } in zone.sites {
            let amounts = [live, at_peak, total, blocks];
            let Some(function) = function else {
                sites.unlisted = amounts;
                continue;
            };
            let (file, function) = (file.as_deref().map(printable), printable(&function));
            sites
                .listed
                .insert(Place { file, line, function }, Site { amounts, ..Site::default() });
        }
        let threads = 1 + u64::from(zone.threaded);
        Self { figures, threads, inputs: Some(inputs.collect()), inputs_left_out: 0, sites }
    }
}

/// The figures that zones and inputs have in common.
fn row(blocks: Range, demand: Option<Range>, runs: Option<Range>, total: Range) -> Row {
    let mut row = Row::default();
    row.set(Figure::Blocks, Some(blocks));
    row.set(Figure::Demand, demand);
    row.set(Figure::Runs, runs);
    row.set(Figure::Total, Some(total));
    row
}

impl<'de> Deserialize<'de> for Range {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        input.deserialize_any(RangeVisitor)
    }
}

struct RangeVisitor;

impl<'de> Visitor<'de> for RangeVisitor {
    type Value = Range;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number from 0 up, or [low, high]")
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> std::result::Result<Range, E> {
        Ok(Range::of(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> std::result::Result<Range, E> {
        value
            .try_into()
            .map(Range::of)
            .map_err(|_| E::invalid_value(Unexpected::Signed(value), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, values: A) -> std::result::Result<Range, A::Error> {
        match Vec::<u64>::deserialize(de::value::SeqAccessDeserializer::new(values))?[..] {
            [low, high] if low <= high => Ok(Range { low, high }),
            _ => Err(de::Error::custom("expected [low, high]: two numbers, the lower one first")),
        }
    }
}
