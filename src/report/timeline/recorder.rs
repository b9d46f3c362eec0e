//! The thread that takes samples.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fmt, io, mem, process};

use super::Timeline;
use super::samples::{Reading, Sample, Samples};
use crate::analysis::journal::{Journal, Log};
use crate::analysis::report::{Report, report};
use crate::analysis::snapshot::tree_order;
use crate::os;
use crate::runtime::{LEDGER, become_library_thread, library};

const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
/// The thread rests at least this many times as long as a sample took.
const REST: u32 = 4;

/// Samples every zone from a thread of its own, and keeps the phase runs, cycles and generations
/// that end meanwhile.
///
/// Its memory is bounded: it thins old data and keeps the peaks. Dropping it discards the recording.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() -> std::io::Result<()> {
/// let recorder = heapzones::Recorder::start(std::time::Duration::from_millis(10))?;
/// let _rows = heapzones::phase("load").label("users.csv").run(|| vec![1u8; 100_000]);
/// let timeline = recorder.finish();
///
/// let (mut page, mut trace) = (Vec::new(), Vec::new());
/// timeline.write_html(&mut page)?;
/// timeline.write_trace(&mut trace)?;
/// assert!(String::from_utf8_lossy(&trace).contains("users.csv"));
/// # Ok(())
/// # }
/// ```
#[must_use = "dropping a recorder discards the recording"]
pub struct Recorder {
    /// The process that has the thread. A forked child must touch neither it nor `sampling`.
    process: u32,
    started: Duration,
    /// `None` once stopped.
    thread: Option<JoinHandle<()>>,
    sampling: Arc<Sampling>,
    journal: Journal,
}

/// What a recorder shares with its thread.
#[derive(Default)]
struct Sampling {
    /// Unparking the thread publishes the store, so relaxed accesses are enough.
    stop: AtomicBool,
    samples: Mutex<Samples>,
}

impl Recorder {
    /// Takes a sample now, and then one each `period`.
    ///
    /// It waits at least a millisecond, and longer if there are so many zones that sampling would
    /// take over a fifth of its thread's time.
    ///
    /// Recording changes no zone's figures:
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() -> std::io::Result<()> {
    /// # use std::time::Duration;
    /// let before = heapzones::Zone::root().stats();
    /// let recorder = heapzones::Recorder::start(Duration::from_millis(1))?;
    /// std::thread::sleep(Duration::from_millis(10));
    /// let _timeline = recorder.finish();
    /// assert_eq!(heapzones::Zone::root().stats(), before);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If the thread can't be started.
    pub fn start(period: Duration) -> io::Result<Self> {
        library(|| {
            let sampling = Arc::new(Sampling::default());
            let started = sampling.take_sample();
            let shared = Arc::clone(&sampling);
            let thread = Some(os::spawn(become_library_thread, move || shared.run(period))?);
            Ok(Self { process: process::id(), started, thread, sampling, journal: Journal::open() })
        })
    }

    /// Stops the thread, and takes a last sample.
    pub fn finish(mut self) -> Timeline {
        library(|| {
            self.stop();
            let samples = self.samples().map(|mut samples| mem::take(&mut *samples));
            self.timeline(samples, self.journal.take(), report)
        })
    }

    /// A copy of the recording, ended with the report that `read` then gives. Recording goes on.
    pub(crate) fn so_far(&self, read: impl FnOnce() -> Report) -> Timeline {
        library(|| {
            let samples = self.samples().map(|samples| samples.clone());
            self.timeline(samples, self.journal.copy(), read)
        })
    }

    fn is_forked(&self) -> bool {
        self.process != process::id()
    }

    /// `None` in a forked child, which may have inherited their lock held.
    fn samples(&self) -> Option<MutexGuard<'_, Samples>> {
        (!self.is_forked()).then(|| self.sampling.samples())
    }

    fn timeline(
        &self,
        samples: Option<Samples>,
        log: Log,
        read: impl FnOnce() -> Report,
    ) -> Timeline {
        // Looking up the names of frames can take seconds, which are not the program's.
        let time = os::now();
        let report = read();
        let zones = &report.snapshot.zones;
        let records: Vec<_> = LEDGER.zones().take(zones.len()).collect();
        let rows = tree_order(&records).into_iter();
        let columns: Vec<_> = rows.map(|(zone, _)| zone.id as usize).collect();

        // The last sample is the report, so that a page's parts agree.
        let mut last = Sample { time, zones: vec![Reading::default(); columns.len()] };
        for (&column, zone) in columns.iter().zip(zones) {
            last.zones[column] = Reading { current: zone.own_current, total: zone.own_total };
        }
        let mut samples = samples.unwrap_or_default();
        samples.push(last, zones[0].stats.max);

        Timeline {
            program: program_name(),
            process: process::id(),
            started: self.started,
            forked: self.is_forked(),
            samples,
            log,
            report,
            columns,
        }
    }

    fn stop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        if self.is_forked() {
            // The child has no such thread, and would wait for ever.
            return mem::forget(thread);
        }
        self.sampling.stop.store(true, Relaxed);
        thread.thread().unpark();
        // If it panicked, the samples that it took are still good.
        let _ = thread.join();
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        library(|| self.stop());
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

impl Sampling {
    fn samples(&self) -> MutexGuard<'_, Samples> {
        self.samples.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes samples until it is told to stop.
    fn run(&self, period: Duration) {
        let period = period.max(SHORTEST_PERIOD);
        let mut due = os::now().saturating_add(period);
        while !self.stop.load(Relaxed) {
            let now = os::now();
            if now < due {
                thread::park_timeout(due - now);
            } else {
                self.take_sample();
                let cost = os::now() - now;
                due = now.saturating_add(period.max(cost * (REST + 1)));
            }
        }
    }

    /// Returns the sample's time.
    fn take_sample(&self) -> Duration {
        let survey = LEDGER.read_zones();
        let readings =
            survey.iter().map(|zone| Reading { current: zone.own_current, total: zone.own_total });
        let time = os::now();
        self.samples().push(Sample { time, zones: readings.collect() }, survey[0].stats.max);
        time
    }
}

fn program_name() -> String {
    let path = env::args_os().next().unwrap_or_default();
    let name = Path::new(&path).file_name().unwrap_or("program".as_ref());
    name.to_string_lossy().into_owned()
}
