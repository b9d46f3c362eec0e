//! From a reader to a report, or to the cause why it is none.

use std::io::{self, ErrorKind, Read};

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use super::schema::{FORMAT, File, VERSION};
use super::validate;
use crate::analysis::report::Report;
use crate::runtime::library;
use crate::text::names::{printable, shorten};

const MAX_BYTES: usize = 256 << 20;

const CUT_OFF: &str = "the report is cut off";
const DAMAGED: &str = "the report is damaged";
const ZEROS: &str = "it starts with zero bytes, as UTF-32 does, or UTF-16 without a byte-order mark: \
                     save it as UTF-8";
const FOREIGN: &str = "not a heapzones JSON report";

pub(super) fn read(input: impl Read) -> io::Result<Report> {
    let bytes = read_bytes(input.take(MAX_BYTES as u64 + 1))?;
    library(|| parse(&bytes).map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause)))
}

/// As `read_to_end`, but only the buffer is the library's: what `input` allocates is the caller's.
fn read_bytes(mut input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut chunk = [0; 16 << 10];
    loop {
        match input.read(&mut chunk) {
            Ok(0) => return Ok(bytes),
            Ok(length) => {
                library(|| bytes.try_reserve(length))?;
                bytes.extend_from_slice(&chunk[..length]);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Report, String> {
    // A byte-order mark overrides the encoding that is named here.
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let text = &*text;
    match text.trim_start().chars().next() {
        None => return Err("the file is empty".to_owned()),
        Some('\x1f') => return Err(format!("{FOREIGN}: it is compressed with gzip")),
        _ if text.chars().take(2).any(|c| c == '\0') => return Err(ZEROS.to_owned()),
        Some('{') => {}
        Some(_) => return Err(format!("{FOREIGN}: it does not start with '{{'")),
    }
    if bytes.len() > MAX_BYTES {
        return Err(format!("larger than {} MiB, the limit for a report", MAX_BYTES >> 20));
    }
    if is_malformed {
        return Err(match encoding == UTF_8 {
            _ if text.ends_with(char::REPLACEMENT_CHARACTER) => CUT_OFF.to_owned(),
            true => {
                let at = Encoding::utf8_valid_up_to(bytes);
                format!("not valid UTF-8 at byte {at}: save it as UTF-8")
            }
            false => "not valid UTF-16".to_owned(),
        });
    }
    let file: File = serde_json::from_str(text).or_else(|error| {
        // Another format or version is the better explanation of fields that don't fit.
        if error.is_data() {
            let header: Header = serde_json::from_str(text).map_err(explain)?;
            check_version(&header.format, &header.version)?;
        }
        Err(explain(error))
    })?;
    check_version(&file.format, &file.version)?;
    let report = Report::try_from(file).map_err(|cause| format!("{DAMAGED}: {cause}"))?;
    validate::tree(&report.snapshot.zones).map_err(|cause| format!("{DAMAGED}: {cause}"))?;
    Ok(report)
}

/// The two fields that every version has.
#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    format: Value,
    #[serde(default)]
    version: Value,
}

fn check_version(format: &Value, version: &Value) -> Result<(), String> {
    if format != FORMAT {
        return Err(format!("{FOREIGN}: it lacks \"format\": \"{FORMAT}\""));
    }
    match version.as_u64() {
        Some(VERSION) => Ok(()),
        Some(version) if version > VERSION => Err(format!(
            "the report is of version {version}, and this heapzones reads only version \
             {VERSION}: upgrade heapzones"
        )),
        _ => Err(format!("{DAMAGED}: its \"version\" must be a plain integer, such as 1")),
    }
}

fn explain(error: serde_json::Error) -> String {
    // The message may quote the file.
    let detail = shorten(&printable(&error.to_string()), 160);
    match error.classify() {
        Category::Eof => format!("{CUT_OFF} at line {}", error.line()),
        Category::Data => format!("{DAMAGED}: {detail}"),
        Category::Syntax | Category::Io => format!("not valid JSON: {detail}"),
    }
}
