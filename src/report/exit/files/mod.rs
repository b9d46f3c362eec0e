//! The files that `HEAPZONES` asks for.

mod claim;
mod earlier;
mod stream;
mod target;

use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use self::claim::Precedent;
use self::target::Target;
use super::plan::{Format, Served};
use super::warn;
use crate::analysis::report::{Ending, Report};
use crate::report::timeline::{Recorder, Timeline};

/// How often the recorder samples.
const PERIOD: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(super) struct Files {
    /// JSON files come first: they matter most, and set the [`Precedent`] for the others.
    targets: Vec<Target>,
    recorder: Option<Recorder>,
}

/// One reading of the program, from which all files are written.
pub(super) enum Reading {
    Moment(Box<Report>),
    Recording(Box<Timeline>),
}

impl Files {
    pub(super) fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub(super) fn add(&mut self, format: Format, path: &str) -> Served {
        if path.is_empty() {
            return Err("expected a path after \"=\"".to_owned());
        }
        let new = Target::new(format, path)?;
        match self.targets.iter().find(|old| old.place() == new.place()) {
            Some(old) if old.format == format => return Ok(()),
            Some(_) if !new.is_stream() => return Err("another item writes that file".to_owned()),
            _ => {}
        }
        if matches!(format, Format::Html | Format::Trace) && self.recorder.is_none() {
            let recorder = Recorder::start(PERIOD);
            self.recorder =
                Some(recorder.map_err(|error| format!("no thread to record: {error}"))?);
        }
        self.targets.push(new);
        self.targets.sort_by_key(|target| target.format != Format::Json || target.is_stream());
        Ok(())
    }

    /// Adds the timeline, if one is being recorded, to the report that `read` gives.
    pub(super) fn read(&self, read: impl FnOnce() -> Report) -> Reading {
        match &self.recorder {
            Some(recorder) => Reading::Recording(recorder.so_far(read).into()),
            None => Reading::Moment(read().into()),
        }
    }

    /// Takes the files over from any earlier run, and says now what is in the way. A file that fails
    /// stays on the list, since the program itself may put that right.
    pub(super) fn begin(&self, reading: &Reading) {
        let mut precedent = Precedent::default();
        for target in self.targets.iter().filter(|target| !target.is_stream()) {
            if let Err(error) =
                target.begin(&|out| reading.encode(target.format, out), &mut precedent)
            {
                warn(format_args!("as things stand, cannot write {}: {error}", target.name()));
            }
        }
    }

    /// Replaces each regular file. Returns whether all were written.
    pub(super) fn save(&self, reading: &Reading) -> bool {
        self.write(self.targets.iter().filter(|target| !target.is_stream()), reading)
    }

    /// Writes to each pipe and device, which only the last report may do. Returns whether all were
    /// written.
    pub(super) fn send(&self, reading: &Reading) -> bool {
        self.write(self.targets.iter().filter(|target| target.is_stream()), reading)
    }

    fn write<'a>(&self, targets: impl Iterator<Item = &'a Target>, reading: &Reading) -> bool {
        let report = reading.report();
        let is_last = report.ended != Some(Ending::Running);
        let (mut precedent, mut is_written) = (Precedent::default(), true);
        for target in targets {
            // The other formats say so themselves.
            let is_mute = matches!(target.format, Format::Pprof | Format::Folded);
            match target.write(&|out| reading.encode(target.format, out), &mut precedent) {
                Err(error) => {
                    is_written = false;
                    if is_last || !target.has_warned.swap(true, Relaxed) {
                        warn(format_args!("cannot write {}: {error}", target.name()));
                    }
                }
                Ok(()) if is_mute && is_last && !report.snapshot.installed => {
                    warn(format_args!("not installed, so {} holds no figures", target.name()));
                }
                Ok(()) => {}
            }
        }
        is_written
    }
}

impl Reading {
    pub(super) fn report(&self) -> &Report {
        match self {
            Self::Moment(report) => report,
            Self::Recording(timeline) => &timeline.report,
        }
    }

    fn encode(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let report = self.report();
        match (format, self) {
            (Format::Json, _) => report.write_json(out),
            (Format::Pprof, _) => report.write_pprof(out),
            (Format::Folded, _) => report.write_folded(out),
            (Format::OpenMetrics, _) => report.snapshot.write_openmetrics(out),
            (Format::Html, Self::Recording(timeline)) => timeline.write_html(out),
            (Format::Trace, Self::Recording(timeline)) => timeline.write_trace(out),
            (_, Self::Moment(_)) => Err(io::Error::other("nothing was recorded")),
        }
    }
}
