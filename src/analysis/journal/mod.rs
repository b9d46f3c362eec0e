//! How phase runs, cycles and generations reach the recorders that are running.
//!
//! While there are none, an event costs one relaxed load. Otherwise it is copied into a bounded
//! log for each, under one lock. Every function here that allocates is called as the library.

// Only the recorder opens a journal and reads one.
#![cfg_attr(not(feature = "reports"), allow(dead_code))]

mod event;
mod log;
mod thread;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, process};

#[cfg(feature = "reports")]
pub(crate) use event::Generation;
pub(crate) use event::{Event, What};
pub(crate) use log::Log;
pub(crate) use thread::Thread;

use crate::analysis::figures::Census;
use crate::os;
use crate::runtime::library;
use crate::runtime::shared::Shared;

/// How many journals are open. It only says whether to take the lock, which orders everything
/// else, so relaxed accesses are enough.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// A log for each open journal, at its place.
static LOGS: Shared<Vec<Option<OpenLog>>> = Shared::new(Vec::new());

#[derive(Default)]
struct OpenLog {
    /// The process whose events these are.
    process: u32,
    log: Log,
}

impl OpenLog {
    /// The events of this process. A forked child starts with none.
    fn own(&mut self) -> &mut Log {
        let process = process::id();
        if self.process != process {
            *self = Self { process, log: Log::default() };
        }
        &mut self.log
    }
}

/// Tells the open journals of something that the calling thread did. Without any, `what` isn't run.
#[inline]
pub(crate) fn record(start: Duration, end: Duration, what: impl FnOnce() -> What) {
    if OPEN.load(Relaxed) != 0 {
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
    let event = Event { thread: Thread::current(), start, end, what };
    for log in LOGS.lock().iter_mut().flatten() {
        log.own().push(event.clone());
    }
}

/// Collects events from its opening until it drops.
#[derive(Debug)]
pub(crate) struct Journal {
    place: usize,
}

impl Journal {
    pub(crate) fn open() -> Self {
        let mut logs = LOGS.lock();
        let place = logs.iter().position(Option::is_none).unwrap_or_else(|| {
            logs.push(None);
            logs.len() - 1
        });
        logs[place] = Some(OpenLog::default());
        OPEN.fetch_add(1, Relaxed);
        Self { place }
    }

    /// Takes the events so far out of it.
    pub(crate) fn take(&self) -> Log {
        self.with_log(mem::take)
    }

    /// A copy of the events so far.
    pub(crate) fn copy(&self) -> Log {
        self.with_log(|log| log.clone())
    }

    fn with_log(&self, f: impl FnOnce(&mut Log) -> Log) -> Log {
        f(LOGS.lock()[self.place].get_or_insert_default().own())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        LOGS.lock()[self.place] = None;
        OPEN.fetch_sub(1, Relaxed);
    }
}
