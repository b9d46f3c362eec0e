//! A phase while it runs.

use std::fmt::{self, Display};
use std::panic::Location;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::book::{self, Bookmark, Open};
use super::tally::Finished;
use crate::analysis::figures::Run;
use crate::analysis::journal::{self, What};
use crate::handles::guard::Guard;
use crate::handles::scope::{StatsScope, current_run};
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::run_note::RunNote;
use crate::runtime::{self, Context, library, process_level, process_peak};

/// Starts a timed run of a zone: it enters [`zone(name)`](crate::zone()) and a new scope, until the
/// result is dropped.
///
/// The run is added to the zone's [`phase_stats`](Zone::phase_stats), unless it is recursion: its
/// scope descends from a run of the same zone that is still open on this thread.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// for (path, source) in [("a.txt", "short"), ("b.txt", "a longer one")] {
///     let copy = heapzones::phase("copy").label(path).size(source.len()).run(|| source.to_owned());
///     println!("{copy}");
/// }
///
/// let stats = heapzones::Zone::named("copy").phase_stats().unwrap();
/// assert_eq!((stats.runs, stats.max), (2, 12));
/// assert_eq!(stats.worst[0].label.as_deref(), Some("b.txt"));
/// # }
/// ```
#[track_caller]
pub fn phase(name: &str) -> Phase {
    let (record, site) = (runtime::zone_for(name), Some(Location::caller()));
    let (zone, mut guard) = (Zone::of(record), None);
    let start = |spare| {
        let note = RunNote::new(current_run().as_deref(), spare);
        let scope = StatsScope::for_run(Arc::clone(&note));
        // The book has the scope's handle until after the guard has gone.
        let held = Some(Some(scope.0.hold(false)));
        let context = Context { zone: Some(record), site, scope: held, ..Context::default() };
        guard = Some(Guard::new(runtime::enter(context)));
        Open { zone, scope, note, labelling: Duration::ZERO, started: os::now() }
    };
    let bookmark = library(|| book::open(zone, start));
    // The process is read only from inside the run, so that the thread's counters can go straight
    // from one phase's zone to the next one's.
    Phase {
        guard,
        bookmark,
        level: process_level(),
        size: None,
        was_panicking: thread::panicking(),
    }
}

/// A running [`phase()`]. The run is recorded when it drops, also by unwinding.
#[must_use = "the phase ends when this is dropped"]
pub struct Phase {
    /// `None` once the run has ended.
    guard: Option<Guard>,
    bookmark: Bookmark,
    /// The process's live bytes at the start.
    level: u64,
    size: Option<usize>,
    /// A run that starts in a destructor during a panic is not cut short by it.
    was_panicking: bool,
}

static_assertions::assert_not_impl_any!(Phase: Send);

impl Phase {
    /// Says which input this run is of. Neither the memory nor the time of formatting is counted.
    ///
    /// A run without a label has that of the nearest run that it starts in, on any thread.
    pub fn label(self, input: impl Display) -> Self {
        let start = os::now();
        library(|| {
            let label = input.to_string().into();
            self.bookmark.change(|run| {
                run.note.set_label(label);
                run.labelling += os::now().saturating_sub(start);
            });
        });
        self
    }

    /// Says how big the input is, for [`Zone::estimate`]. Use one unit for all of a zone's runs.
    pub fn size(mut self, units: usize) -> Self {
        self.size = Some(units);
        self
    }

    /// Calls `f`, then ends the run.
    pub fn run<R>(self, f: impl FnOnce() -> R) -> R {
        f()
    }

    /// Ends the run, and returns its figures.
    pub fn finish(mut self) -> Run {
        self.end(|run| run())
    }

    /// Records the run, and calls `with` as the library. Its argument gives the figures, which for
    /// recursion are read only if somebody asks.
    fn end<R>(&mut self, with: impl FnOnce(&dyn Fn() -> Run) -> R) -> R {
        let (ended, peak) = (os::now(), process_peak());
        self.guard = None;
        library(|| {
            let (open, finished) = self.bookmark.close(ended, |run| self.figures(run, ended, peak));
            let run =
                || finished.clone().unwrap_or_else(|| self.figures(&open, ended, peak)).to_run();
            journal::record(open.started, ended, || What::run(open.zone, &run()));
            with(&run)
        })
    }

    fn figures(&self, open: &Open, ended: Duration, process_peak: u64) -> Finished {
        let stats = open.scope.stats();
        // `max_net` misses what other threads freed meanwhile. The peak may have been reset since
        // the start, but the process has held at least the other two.
        let ceiling = process_peak.max(self.level).max(stats.max);
        let run = Run {
            time: open.time_until(ended),
            stats,
            absolute_max: self.level.saturating_add(stats.max_net).min(ceiling),
            label: None,
            size: self.size,
            panicked: thread::panicking() && !self.was_panicking,
        };
        Finished { run, label: open.note.label() }
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        if self.guard.is_some() {
            self.end(|_| ());
        }
    }
}

impl fmt::Debug for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Phase").field("size", &self.size).finish_non_exhaustive()
    }
}
