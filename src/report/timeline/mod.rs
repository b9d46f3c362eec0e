//! Memory over time: the recorder, and the trace and the page that are made from what it kept.

mod chart;
mod html;
mod recorder;
mod samples;
mod trace;
mod view;

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

pub use recorder::Recorder;

use crate::analysis::journal::Log;
use crate::analysis::report::Report;
use crate::report::formats::{emit, stream};

/// What a [`Recorder`] kept, with a [`Report`] from when it finished.
pub struct Timeline {
    program: String,
    process: u32,
    /// The clock when the recorder started.
    started: Duration,
    /// Whether this is a forked child of the process that started the recorder.
    forked: bool,
    samples: samples::Samples,
    log: Log,
    /// The last sample is made from it.
    pub(crate) report: Report,
    /// For each of the report's zones, its column in the samples.
    columns: Vec<usize>,
}

impl Timeline {
    /// Writes a Chrome trace in JSON, for Perfetto or DevTools.
    ///
    /// Each phase run and each pause is a slice on its thread, and each tick and generation an
    /// instant. The 100 largest zones have counter tracks of live bytes and allocation rate.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_trace(&self, out: impl Write) -> io::Result<()> {
        emit(out, || trace::encode(self))
    }

    /// Writes the page of [`Report::write_html`], with a chart of live bytes over time.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| html::encode(&chart::view(self), out))
    }

    fn since_start(&self, time: Duration) -> Duration {
        time.saturating_sub(self.started)
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline")
            .field("zones", &self.report.snapshot.zones.len())
            .field("samples", &self.samples.kept.len())
            .field("events", &self.log.events().count())
            .finish_non_exhaustive()
    }
}
