//! The JSON report: the one format that is read back.

mod input;
mod schema;
mod validate;

use std::io::{self, ErrorKind, Read, Write};

use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use self::schema::{FORMAT, Report, VERSION};
use super::emit;
use crate::analysis::snapshot::Snapshot;
use crate::runtime::library;
use crate::text::names::{printable, shorten};

const CUT_OFF: &str = "the report is cut off";
const FOREIGN: &str = "not a heapzones JSON report";

impl Snapshot {
    /// Writes the snapshot as JSON, which [`read_json`](Self::read_json) and the `heapzones`
    /// command read. The format is versioned, and every later release will read it.
    ///
    /// ```
    /// let snapshot = heapzones::snapshot();
    /// let mut json = Vec::new();
    /// snapshot.write_json(&mut json)?;
    /// assert_eq!(heapzones::Snapshot::read_json(json.as_slice())?, snapshot);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        emit(out, || {
            let mut json = serde_json::to_vec_pretty(&Report::from(self))?;
            json.push(b'\n');
            Ok(json)
        })
    }

    /// Reads what [`write_json`](Self::write_json) wrote.
    ///
    /// The text may be UTF-8, UTF-16 or UTF-32, with any layout and order of keys. Unknown fields
    /// are ignored.
    ///
    /// ```
    /// let newer = r#"{"format": "heapzones", "version": 99}"#;
    /// let error = heapzones::Snapshot::read_json(newer.as_bytes()).unwrap_err();
    /// assert!(error.to_string().contains("version 99"));
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `input`, and [`InvalidData`](ErrorKind::InvalidData) with the cause if the text
    /// is empty, cut off, not a report, of a newer version, larger than 256 MiB or nested more
    /// than 64 deep, or if its zones are not one tree of at most 256 levels.
    pub fn read_json(input: impl Read) -> io::Result<Snapshot> {
        let bytes = input::read(input)?;
        library(|| parse(bytes).map_err(invalid))
    }
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

fn parse(bytes: Vec<u8>) -> Result<Snapshot, String> {
    let text = input::decode(bytes)?;
    let text = text.trim_start_matches('\u{feff}');
    validate::outline(text)?;
    check_version(text)?;
    let snapshot = Snapshot::from(serde_json::from_str::<Report>(text).map_err(explain)?);
    validate::tree(&snapshot.zones).map_err(|cause| format!("the report is damaged: {cause}"))?;
    Ok(snapshot)
}

/// The two fields that every version has. They are read first, since the rest depends on them.
#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    format: Value,
    #[serde(default)]
    version: Value,
}

fn check_version(text: &str) -> Result<(), String> {
    let header: Header = serde_json::from_str(text).map_err(explain)?;
    if header.format != FORMAT {
        return Err(format!("{FOREIGN}: it lacks \"format\": \"{FORMAT}\""));
    }
    match header.version.as_u64() {
        Some(VERSION) => Ok(()),
        Some(version) if version > VERSION => Err(format!(
            "the report is of version {version}, and this heapzones reads only version \
             {VERSION}: upgrade heapzones"
        )),
        _ => {
            Err("the report is damaged: its \"version\" must be a plain integer, such as 1"
                .to_owned())
        }
    }
}

fn explain(error: serde_json::Error) -> String {
    // The message may quote the file.
    let detail = shorten(&printable(&error.to_string()), 160);
    match error.classify() {
        Category::Eof => format!("{CUT_OFF} at line {}", error.line()),
        Category::Data => format!("the report is damaged: {detail}"),
        Category::Syntax | Category::Io => format!("not valid JSON: {detail}"),
    }
}
