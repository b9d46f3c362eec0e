//! The JSON report: the one format that is read back.

mod field;
mod read;
mod schema;
mod stacks;
mod validate;

use std::io::{self, Read, Write};

use self::schema::File;
use super::stream;
use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;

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
        stream(out, |out| encode(out, &File::from(self)))
    }

    /// Reads what [`write_json`](Self::write_json) wrote, or the snapshot of a whole [`Report`].
    ///
    /// The text may be UTF-8, or UTF-16 with its byte-order mark, with any layout and order of
    /// keys. Unknown fields are ignored.
    ///
    /// ```
    /// let newer = r#"{"format": "heapzones", "version": 99}"#;
    /// let error = heapzones::Snapshot::read_json(newer.as_bytes()).unwrap_err();
    /// assert!(error.to_string().contains("version 99"));
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `input`, and [`InvalidData`](io::ErrorKind::InvalidData) with the cause if the
    /// text is empty, cut off, damaged, not a report, of a newer version or larger than 256 MiB,
    /// or if its zones are not one tree of at most 256 levels.
    pub fn read_json(input: impl Read) -> io::Result<Snapshot> {
        read::read(input).map(|report| report.snapshot)
    }
}

impl Report {
    /// Writes the whole report as JSON: what [`Snapshot::write_json`] writes, and more fields.
    ///
    /// ```
    /// let report = heapzones::report();
    /// let mut json = Vec::new();
    /// report.write_json(&mut json)?;
    /// assert_eq!(heapzones::Report::read_json(json.as_slice())?, report);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| encode(out, &File::from(self)))
    }

    /// Reads what [`write_json`](Self::write_json) or [`Snapshot::write_json`] wrote.
    ///
    /// What the file lacks reads as empty, except a phase's `demand`, which reads as its `max`.
    ///
    /// # Errors
    ///
    /// As for [`Snapshot::read_json`].
    pub fn read_json(input: impl Read) -> io::Result<Report> {
        read::read(input)
    }
}

fn encode(out: &mut dyn Write, file: &File) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, file)?;
    out.write_all(b"\n")
}
