//! The files that `HEAPZONES` asks for.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, io};

use super::plan::{Format, Served};
use super::warn;
use crate::analysis::report::{Ending, Report};
use crate::os;
use crate::report::save::{follow_links, is_stream, save, temporary_in, with_process_id};
use crate::report::timeline::{Recorder, Timeline};
use crate::text::names::printable;

/// How often the recorder samples.
const PERIOD: Duration = Duration::from_millis(10);

/// The path that stands for standard output.
const DASH: &str = "-";

#[derive(Debug, Default)]
pub(super) struct Files {
    files: Vec<Target>,
    recorder: Option<Recorder>,
}

#[derive(Debug)]
struct Target {
    format: Format,
    /// As it was typed, but for `~`. A forked child fills in its own `%p`.
    path: PathBuf,
    /// Where a relative path starts, even if the program changes its directory later.
    start: PathBuf,
    /// A periodic write has failed and said so. One line is enough.
    has_warned: AtomicBool,
}

impl Files {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn add(&mut self, format: Format, path: &str) -> Served {
        let (path, start) = (expand_home(path)?, env::current_dir().unwrap_or_default());
        let new = Target { format, path, start, has_warned: AtomicBool::new(false) };
        let place = new.place();
        if new.path.as_os_str().as_encoded_bytes().last().is_some_and(is_separator)
            || place.is_dir()
        {
            return Err("that is a folder: add a file's name".to_owned());
        }
        match self.files.iter().find(|old| old.place() == place) {
            Some(old) if old.format == format => return Ok(()),
            Some(_) if !new.is_stream() => return Err("another item writes that file".to_owned()),
            _ => {}
        }
        if matches!(format, Format::Html | Format::Trace) && self.recorder.is_none() {
            let recorder = Recorder::start(PERIOD);
            self.recorder =
                Some(recorder.map_err(|error| format!("no thread to record: {error}"))?);
        }
        // The file stays on the list, since the program itself may put this right.
        if let Err(trouble) = new.foresee() {
            warn(trouble);
        }
        self.files.push(new);
        Ok(())
    }

    /// Writes every file from the one report that `read` gives. Returns it, and whether all of them
    /// were written.
    pub(super) fn write(&self, read: impl FnOnce() -> Report) -> (Report, bool) {
        match &self.recorder {
            Some(recorder) => {
                let timeline = recorder.so_far(read);
                let is_saved = self.write_all(&timeline.report, Some(&timeline));
                (timeline.report, is_saved)
            }
            None => {
                let report = read();
                let is_saved = self.write_all(&report, None);
                (report, is_saved)
            }
        }
    }

    fn write_all(&self, report: &Report, timeline: Option<&Timeline>) -> bool {
        let is_periodic = report.ended == Some(Ending::Running);
        let mut is_saved = true;
        // A stream can't be rewritten, so it gets only the last report.
        for file in self.files.iter().filter(|file| !(is_periodic && file.is_stream())) {
            match encode(file.format, report, timeline).and_then(|bytes| file.save(&bytes)) {
                Err(error) => {
                    is_saved = false;
                    if !is_periodic || !file.has_warned.swap(true, Relaxed) {
                        warn(format_args!("cannot write {}: {error}", file.name()));
                    }
                }
                // The other formats say so themselves.
                Ok(()) if matches!(file.format, Format::Pprof | Format::Folded) => {
                    if !report.snapshot.installed && !is_periodic {
                        warn(format_args!("not installed, so {} holds no figures", file.name()));
                    }
                }
                Ok(()) => {}
            }
        }
        is_saved
    }
}

impl Target {
    fn name(&self) -> String {
        printable(&with_process_id(&self.path).to_string_lossy())
    }

    fn place(&self) -> PathBuf {
        self.start.join(with_process_id(&self.path))
    }

    fn is_stdout(&self) -> bool {
        self.path.as_os_str() == DASH
    }

    fn is_stream(&self) -> bool {
        self.is_stdout() || is_stream(&self.place())
    }

    /// Says what would be in the way of writing the file now. It changes nothing, as the program
    /// may expect to make the folder itself.
    fn foresee(&self) -> Result<(), String> {
        if self.is_stream() {
            return Ok(());
        }
        let name = self.name();
        let cannot = |error: io::Error| format!("as things stand, cannot write {name}: {error}");
        let place = follow_links(&self.place()).map_err(cannot)?;
        let folder = place.parent().unwrap_or(&place);
        let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
        if let Err(error) = temporary_in(existing)
            && File::options().append(true).open(&place).is_err()
        {
            return Err(cannot(error));
        }
        if existing != folder {
            return Err(format!("the folder of {name} doesn't exist, and will be made for it"));
        }
        Ok(())
    }

    fn save(&self, bytes: &[u8]) -> io::Result<()> {
        if self.is_stdout() {
            return os::write_stdout(bytes);
        }
        let place = self.place();
        if !is_stream(&place) {
            follow_links(&place)?.parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        save(&place, bytes)
    }
}

fn is_separator(byte: &u8) -> bool {
    path::is_separator(char::from(*byte))
}

/// Shells leave a `~` after `json=` alone, and files of variables a `$HOME` too.
fn expand_home(path: &str) -> Result<PathBuf, String> {
    let (first, rest) = path.split_once(path::is_separator).unwrap_or((path, ""));
    if first == "~" {
        return Ok(env::home_dir().ok_or("there is no home folder")?.join(rest));
    }
    if first.starts_with(['~', '$']) && !rest.is_empty() && !Path::new(first).exists() {
        return Err(format!("no shell has expanded {}: give the whole path", printable(first)));
    }
    Ok(path.into())
}

fn encode(format: Format, report: &Report, timeline: Option<&Timeline>) -> io::Result<Vec<u8>> {
    let timeline = || timeline.ok_or_else(|| io::Error::other("nothing was recorded"));
    let mut bytes = Vec::new();
    match format {
        Format::Json => report.write_json(&mut bytes),
        Format::Pprof => report.write_pprof(&mut bytes),
        Format::Folded => report.write_folded(&mut bytes),
        Format::OpenMetrics => report.snapshot.write_openmetrics(&mut bytes),
        Format::Html => timeline()?.write_html(&mut bytes),
        Format::Trace => timeline()?.write_trace(&mut bytes),
    }?;
    Ok(bytes)
}
