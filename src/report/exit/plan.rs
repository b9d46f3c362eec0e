//! What `HEAPZONES` asks for.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::warn;
use crate::text::names::printable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Json,
    Html,
    Trace,
    Pprof,
    Folded,
    OpenMetrics,
}

const FORMATS: [(&str, Format); 6] = [
    ("json", Format::Json),
    ("html", Format::Html),
    ("trace", Format::Trace),
    ("pprof", Format::Pprof),
    ("folded", Format::Folded),
    ("openmetrics", Format::OpenMetrics),
];

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) table: bool,
    pub(super) census: bool,
    pub(super) off: bool,
    pub(super) files: Vec<(Format, PathBuf)>,
}

impl Plan {
    /// Warns of each item that can't be served now, rather than at the end of a long run.
    pub(super) fn parse(variable: &OsStr) -> Self {
        let items = variable.as_encoded_bytes().split(|byte| *byte == b',');
        let mut items = items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty()).peekable();
        let mut plan = Self { table: items.peek().is_none(), ..Self::default() };
        for item in items {
            let text = str::from_utf8(item).map_err(|_| "it is not UTF-8".to_owned());
            if let Err(why) = text.and_then(|item| plan.add(item)) {
                let item = printable(&String::from_utf8_lossy(item));
                warn(format_args!("ignoring \"{item}\" in HEAPZONES: {why}"));
            }
        }
        plan
    }

    fn add(&mut self, item: &str) -> Result<(), String> {
        let (name, path) = item.split_once('=').unwrap_or((item, ""));
        let (name, path) = (name.trim().to_ascii_lowercase(), path.trim());
        match (name.as_str(), path) {
            ("table", "") => self.table = true,
            ("census", "") => self.census = true,
            ("off", "") => self.off = true,
            _ => self.files.push((file_format(&name, path)?, path.into())),
        }
        Ok(())
    }
}

fn file_format(name: &str, path: &str) -> Result<Format, String> {
    match FORMATS.iter().find(|(known, _)| *known == name) {
        None => {
            let formats = FORMATS.map(|(name, _)| name).join("|");
            Err(format!("expected table, census, off or ({formats})=PATH"))
        }
        Some(_) if !cfg!(feature = "reports") => {
            Err("the program was built without heapzones' cargo feature \"reports\"".to_owned())
        }
        Some(_) if path.is_empty() => Err(format!("expected {name}=PATH")),
        Some((_, format)) => Ok(*format),
    }
}
