//! The files that are written at exit.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::{env, io};

use super::plan::Format;
use super::warn;
use crate::Snapshot;
use crate::report::save::{save, with_process_id};
use crate::report::text::printable;

#[derive(Debug, Default)]
pub(super) struct Files {
    files: Vec<(Format, PathBuf)>,
    /// Where relative paths start, even if the program changes its directory later.
    folder: PathBuf,
}

impl Files {
    pub(super) fn prepare(files: Vec<(Format, PathBuf)>) -> Self {
        if files.is_empty() {
            return Self::default();
        }
        Self {
            files,
            folder: env::current_dir().unwrap_or_default(),
        }
    }

    pub(super) fn write(&mut self, last: &LazyCell<Snapshot>) {
        if self.files.is_empty() {
            return;
        }
        let last = &**last;
        for (format, path) in &self.files {
            let path = with_process_id(path);
            let name = printable(&path.to_string_lossy());
            let saved =
                encode(*format, last).and_then(|bytes| save(&self.folder.join(&path), &bytes));
            match saved {
                Err(error) => warn(format_args!("cannot write {name}: {error}")),
                // The other formats say so themselves.
                Ok(()) if !last.installed && matches!(format, Format::Pprof | Format::Folded) => {
                    warn(format_args!("not installed, so {name} holds no figures"));
                }
                Ok(()) => {}
            }
        }
    }
}

fn encode(format: Format, last: &Snapshot) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        Format::Json => last.write_json(&mut bytes),
        Format::Pprof => last.write_pprof(&mut bytes),
        Format::Folded => last.write_folded(&mut bytes),
        Format::OpenMetrics => last.write_openmetrics(&mut bytes),
        Format::Html => last.write_html(&mut bytes),
        Format::Trace => Err(io::Error::other("there is no recorder yet")),
    }?;
    Ok(bytes)
}
