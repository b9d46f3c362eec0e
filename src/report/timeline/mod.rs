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

use crate::analysis::figures::Census;
use crate::analysis::journal::Log;
use crate::analysis::snapshot::Snapshot;
use crate::runtime::library;

/// What a [`Recorder`] kept, with a snapshot and a census from when it finished.
pub struct Timeline {
    program: String,
    process: u32,
    /// The clock at the first sample.
    started: Duration,
    samples: samples::Samples,
    log: Log,
    snapshot: Snapshot,
    /// For each of the snapshot's rows, its column in the samples.
    columns: Vec<usize>,
    /// `None` if the census has never covered a block.
    census: Option<Census>,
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
        library(|| trace::write(self, out))
    }

    /// Writes a page that needs no network: who held the memory at the peak, a stacked chart over
    /// time, the tree of zones, the phases, and the census if it was on.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        library(|| html::write(&chart::view(self), out))
    }

    fn since_start(&self, time: Duration) -> Duration {
        time.saturating_sub(self.started)
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline")
            .field("zones", &self.snapshot.zones.len())
            .field("samples", &self.samples.kept.len())
            .field("events", &self.log.events().count())
            .finish_non_exhaustive()
    }
}
