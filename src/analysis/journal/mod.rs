//! How phase runs, cycles and generations reach the recorders that are running.
//!
//! While there are none, an event costs one relaxed load. Otherwise it is copied into a bounded
//! log for each, under one lock. Every function here that allocates is called as the library.

// Only the recorder opens a journal and reads one.
#![cfg_attr(not(feature = "reports"), allow(dead_code))]

mod event;
mod log;
mod thread;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[cfg(feature = "reports")]
pub(crate) use event::Generation;
pub(crate) use event::{Event, What};
pub(crate) use log::Log;
pub(crate) use thread::Thread;

use crate::analysis::figures::Census;
use crate::os;
use crate::runtime::library;

/// The id of the process in which a journal is open, or 0. It only says whether to take the lock,
/// which orders everything else, so relaxed accesses are enough.
static OPEN_IN: AtomicU32 = AtomicU32::new(0);

/// A log for each open journal, at its place.
static LOGS: Mutex<Vec<Option<Log>>> = Mutex::new(Vec::new());

fn logs() -> MutexGuard<'static, Vec<Option<Log>>> {
    LOGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells the open journals of something that the calling thread did. Without any, `what` isn't run.
#[inline]
pub(crate) fn record(start: Duration, end: Duration, what: impl FnOnce() -> What) {
    if OPEN_IN.load(Relaxed) != 0 {
        library(|| append(start, end, what()));
    }
}

/// Tells the open journals that a generation ended with this census.
pub(crate) fn record_generation(census: &Census) {
    let now = os::now();
    record(now, now, || What::generation(census));
}

#[cold]
fn append(start: Duration, end: Duration, what: What) {
    // A forked child has none of its parent's recorders, and may have inherited the lock held.
    if OPEN_IN.load(Relaxed) != std::process::id() {
        return;
    }
    let event = Event { thread: Thread::current(), start, end, what };
    for log in logs().iter_mut().flatten() {
        log.push(event.clone());
    }
}

/// Collects events from its opening until it is closed.
#[derive(Debug)]
pub(crate) struct Journal {
    place: usize,
}

impl Journal {
    pub(crate) fn open() -> Self {
        let mut logs = logs();
        let place = logs.iter().position(Option::is_none).unwrap_or_else(|| {
            logs.push(None);
            logs.len() - 1
        });
        logs[place] = Some(Log::default());
        OPEN_IN.store(std::process::id(), Relaxed);
        Self { place }
    }

    pub(crate) fn close(self) -> Log {
        let mut logs = logs();
        let log = logs[self.place].take();
        if logs.iter().all(Option::is_none) {
            OPEN_IN.store(0, Relaxed);
        }
        log.unwrap_or_default()
    }
}
