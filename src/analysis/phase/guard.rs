//! A phase while it runs.

use std::fmt::{self, Display};
use std::panic::Location;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::book::{self, Bookmark, Open};
use super::process_peak::{During, Start};
use super::tally::Finished;
use crate::analysis::figures::Run;
use crate::analysis::journal::{self, What};
use crate::handles::guard::Guard;
use crate::handles::scope::{StatsScope, current_run};
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::run_note::RunNote;
use crate::runtime::{self, Context, OpenCatchAll, library};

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
    let (zone, mut guard, is_idle) = (Zone::of(record), None, runtime::is_idle());
    let start = |newest: Option<&Open>, spare| {
        let (note, scope) = if is_idle {
            guard = Some(Guard::new(runtime::enter_zone_from(record.id, site)));
            (RunNote::new(newest.map(|run| &*run.note), spare), None)
        } else {
            let note = RunNote::new(current_run().as_deref(), spare);
            let scope = StatsScope::for_run(Arc::clone(&note));
            // The book has the scope's handle until after the guard has gone.
            let held = Some(Some(scope.0.hold(false)));
            let context = Context { zone: Some(record), site, scope: held, ..Context::default() };
            guard = Some(Guard::new(runtime::enter(context)));
            (note, Some(scope))
        };
        Open { zone, scope, note, labelling: Duration::ZERO, started: os::now() }
    };
    // The process is read only from inside the run, so that the thread's counters can go straight
    // from one phase's zone to the next one's.
    let (bookmark, process) = library(|| (book::open(zone, start), (!is_idle).then(Start::now)));
    Phase {
        guard,
        bookmark,
        process,
        catch_all: None,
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
    /// `None` if nothing is counted.
    process: Option<Start>,
    /// What [`Self::all_threads`] has opened.
    catch_all: Option<OpenCatchAll>,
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

    /// Also charges the run with what other threads allocate from now until its end, while they are in
    /// no zone and no scope. So thread pools and spawned threads count without an edit.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let index = heapzones::phase("index").all_threads();
    /// let _shard = std::thread::spawn(|| vec![1u8; 1_000_000]).join().unwrap();
    /// assert!(index.finish().stats.current >= 1_000_000);
    /// # }
    /// ```
    ///
    /// It can't tell whose work those threads do, so unrelated threads count too. If several such runs
    /// are open, the newest gets the blocks.
    ///
    /// The threads are not *in* the run. The budgets of its zone and scope neither refuse nor stop
    /// them, and the zones, scopes and contexts that they make don't descend from it.
    pub fn all_threads(mut self) -> Self {
        self.bookmark.change(|run| {
            if let Some(scope) = &run.scope {
                let open = || OpenCatchAll::new(run.zone.record(), &scope.0);
                self.catch_all.get_or_insert_with(open);
            }
        });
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
        self.catch_all = None;
        let (ended, process) = (os::now(), self.process.map(Start::until_now).unwrap_or_default());
        self.guard = None;
        library(|| {
            let (open, finished) =
                self.bookmark.close(ended, |run| self.figures(run, ended, process));
            let run =
                || finished.clone().unwrap_or_else(|| self.figures(&open, ended, process)).to_run();
            journal::record(open.started, ended, || What::run(open.zone, &run()));
            with(&run)
        })
    }

    fn figures(&self, open: &Open, ended: Duration, process: During) -> Finished {
        let stats = open.scope.as_ref().map(StatsScope::stats).unwrap_or_default();
        let run = Run {
            time: open.time_until(ended),
            stats,
            absolute_max: process.peak(&stats),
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
