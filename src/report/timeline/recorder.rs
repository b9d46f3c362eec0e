//! The thread that takes samples.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fmt, io, mem, process};

use super::Timeline;
use super::samples::{Reading, Sample, Samples};
use crate::analysis::census::census;
use crate::analysis::journal::{Journal, Log};
use crate::analysis::snapshot::snapshot;
use crate::analysis::snapshot::tree_order;
use crate::os;
use crate::runtime::{LEDGER, library};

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
    /// `None` once stopped.
    running: Option<Running>,
}

struct Running {
    process: u32,
    /// Unparking the thread publishes the store, so relaxed accesses are enough.
    stop: Arc<AtomicBool>,
    thread: JoinHandle<Samples>,
    journal: Journal,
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
            let mut samples = Samples::default();
            take_sample(&mut samples);
            let stop = Arc::new(AtomicBool::new(false));
            let stopped = Arc::clone(&stop);
            let sample = move || library(move || sample_until(&stopped, period, samples));
            // It has no name, since std would copy one on the new thread, as the host's allocation.
            let thread = thread::Builder::new().spawn(sample)?;
            let running =
                Some(Running { process: process::id(), stop, thread, journal: Journal::open() });
            Ok(Self { running })
        })
    }

    /// Stops the thread, and takes a last sample.
    pub fn finish(mut self) -> Timeline {
        library(|| {
            let (mut samples, log) = self.stop().unwrap_or_default();
            let snapshot = snapshot();
            let zones: Vec<_> = LEDGER.zones().take(snapshot.zones.len()).collect();
            let rows = tree_order(&zones).into_iter();
            let columns: Vec<_> = rows.map(|(zone, _)| zone.id as usize).collect();

            // The last sample is the snapshot, so that a report's parts agree.
            let mut last =
                Sample { time: os::now(), zones: vec![Reading::default(); columns.len()] };
            for (&column, zone) in columns.iter().zip(&snapshot.zones) {
                let (current, total) = (zone.own_current, zone.own_total);
                last.zones[column] = Reading { current, total };
            }
            samples.push(last, snapshot.zones[0].stats.max);

            Timeline {
                program: program_name(),
                process: process::id(),
                started: samples.kept[0].time,
                samples,
                log,
                snapshot,
                columns,
                census: Some(census()).filter(|census| !census.kinds.is_empty()),
            }
        })
    }

    fn stop(&mut self) -> Option<(Samples, Log)> {
        let running = self.running.take()?;
        if running.process != process::id() {
            // This is a forked child. It has no such thread, and would wait for ever.
            mem::forget(running);
            return None;
        }
        let log = running.journal.close();
        running.stop.store(true, Relaxed);
        running.thread.thread().unpark();
        Some((running.thread.join().unwrap_or_default(), log))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        library(|| drop(self.stop()));
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

fn sample_until(stop: &AtomicBool, period: Duration, mut samples: Samples) -> Samples {
    let period = period.max(SHORTEST_PERIOD);
    let mut due = os::now().saturating_add(period);
    while !stop.load(Relaxed) {
        let now = os::now();
        if now < due {
            thread::park_timeout(due - now);
        } else {
            take_sample(&mut samples);
            let cost = os::now() - now;
            due = now.saturating_add(period.max(cost * (REST + 1)));
        }
    }
    samples
}

fn take_sample(samples: &mut Samples) {
    let survey = LEDGER.survey();
    let readings =
        survey.iter().map(|zone| Reading { current: zone.own_current, total: zone.own_total });
    let sample = Sample { time: os::now(), zones: readings.collect() };
    samples.push(sample, survey[0].stats.max);
}

fn program_name() -> String {
    let path = env::args_os().next().unwrap_or_default();
    let name = Path::new(&path).file_name().unwrap_or("program".as_ref());
    name.to_string_lossy().into_owned()
}
