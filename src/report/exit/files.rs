//! The files that are written at exit.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use super::plan::Format;
use super::warn;
use crate::analysis::snapshot::Snapshot;
use crate::report::save::{save, with_process_id};
use crate::report::timeline::{Recorder, Timeline};
use crate::text::names::printable;

/// How often the recorder samples.
const PERIOD: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(super) struct Files {
    files: Vec<(Format, PathBuf)>,
    /// Where relative paths start, even if the program changes its directory later.
    folder: PathBuf,
    recorder: Option<io::Result<Recorder>>,
}

impl Files {
    pub(super) fn prepare(files: Vec<(Format, PathBuf)>) -> Self {
        if files.is_empty() {
            return Self::default();
        }
        let records =
            files.iter().any(|(format, _)| matches!(format, Format::Html | Format::Trace));
        Self {
            files,
            folder: env::current_dir().unwrap_or_default(),
            recorder: records.then(|| Recorder::start(PERIOD)),
        }
    }

    pub(super) fn write(&mut self, last: &LazyCell<Snapshot>) {
        if self.files.is_empty() {
            return;
        }
        let last = &**last;
        let timeline = self.timeline();
        for (format, path) in &self.files {
            let path = with_process_id(path);
            let name = printable(&path.to_string_lossy());
            let saved = encode(*format, last, &timeline)
                .and_then(|bytes| save(&self.folder.join(&path), &bytes));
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

    fn timeline(&mut self) -> Result<Timeline, String> {
        match self.recorder.take() {
            Some(Ok(recorder)) => Ok(recorder.finish()),
            Some(Err(error)) => Err(format!("the recorder could not start: {error}")),
            None => Err("no recorder was started".to_owned()),
        }
    }
}

fn encode(
    format: Format,
    last: &Snapshot,
    timeline: &Result<Timeline, String>,
) -> io::Result<Vec<u8>> {
    let timeline = || timeline.as_ref().map_err(|why| io::Error::other(why.as_str()));
    let mut bytes = Vec::new();
    match format {
        Format::Json => last.write_json(&mut bytes),
        Format::Pprof => last.write_pprof(&mut bytes),
        Format::Folded => last.write_folded(&mut bytes),
        Format::OpenMetrics => last.write_openmetrics(&mut bytes),
        Format::Html => timeline()?.write_html(&mut bytes),
        Format::Trace => timeline()?.write_trace(&mut bytes),
    }?;
    Ok(bytes)
}
