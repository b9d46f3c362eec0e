//! A phase while it runs.

use std::fmt::Display;
use std::time::Duration;

use super::{buffers, running};
use crate::analysis::figures::Run;
use crate::analysis::journal::{self, What};
use crate::handles::guard::Guard;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::{library, process_level};

/// Starts a timed run of a zone: it enters [`zone(name)`](crate::zone) and a new scope, until the
/// result is dropped.
///
/// The run is added to the zone's [`phase_stats`](Zone::phase_stats), unless a phase of the same
/// zone was already running on this thread.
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
pub fn phase(name: &str) -> Phase {
    let zone_guard = crate::handles::zone::zone(name);
    let zone = Zone::current();
    let counts = running::start(zone);
    let level = process_level();
    let scope = StatsScope::new();
    Phase {
        guards: Some([scope.enter(), zone_guard]),
        zone,
        scope,
        counts,
        level,
        label: None,
        size: None,
        labelling: Duration::ZERO,
        started: os::now(),
    }
}

/// A running [`phase`]. The run is recorded when it drops, also by unwinding.
#[must_use = "the phase ends when this is dropped"]
#[derive(Debug)]
pub struct Phase {
    /// `None` once the run has ended.
    guards: Option<[Guard; 2]>,
    zone: Zone,
    scope: StatsScope,
    /// False for a recursive run.
    counts: bool,
    /// The process's live bytes at the start.
    level: u64,
    label: Option<String>,
    size: Option<usize>,
    /// Time spent formatting labels.
    labelling: Duration,
    started: Duration,
}

static_assertions::assert_not_impl_any!(Phase: Send);

impl Phase {
    /// Says which input this run is of. Neither the memory nor the time of formatting is counted.
    pub fn label(mut self, input: impl Display) -> Self {
        let start = os::now();
        self.label = Some(library(|| input.to_string()));
        self.labelling += os::now().saturating_sub(start);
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
        self.end()
    }

    fn end(&mut self) -> Run {
        let ended = os::now();
        self.guards = None;
        running::end(self.zone);
        let stats = self.scope.stats();
        let run = Run {
            time: ended.saturating_sub(self.started + self.labelling),
            stats,
            absolute_max: self.level.saturating_add(stats.max_net),
            label: self.label.take(),
            size: self.size,
            panicked: false,
        };
        if self.counts {
            buffers::record(self.zone, ended, &run);
        }
        journal::record(self.started, ended, || What::run(self.zone, &run));
        run
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        if self.guards.is_some() {
            self.end();
        }
    }
}
