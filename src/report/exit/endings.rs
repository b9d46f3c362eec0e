//! The endings that drop no guard: `process::exit`, a signal, and being killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;
use std::{io, mem};

use super::reporter::{Detail, Reporter};
use super::{scarce, warn};
use crate::analysis::report::Ending;
use crate::os::{self, OtherThreads};
use crate::runtime::become_library_thread;
use crate::runtime::shared::Shared;

/// How often a thread looks for a caught signal. The handler could wake it through a pipe, but a
/// host that closes all descriptors and opens others would then find our byte in one of its files.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// The reporter of the guard that watches the process.
static WATCHING: Shared<Option<Arc<Reporter>>> = Shared::new(None);

/// Watches the process for one guard, until it is dropped.
#[derive(Debug)]
pub(super) struct Watch {
    reporter: Arc<Reporter>,
    /// Unparking a thread publishes the store, so relaxed accesses are enough.
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Watch {
    /// `None` if another guard of this process is watching.
    pub(super) fn start(reporter: &Arc<Reporter>) -> Option<Self> {
        let plan = &reporter.plan;
        {
            let mut watching = WATCHING.lock();
            if watching.as_ref().is_some_and(|earlier| !earlier.is_inherited()) {
                return None;
            }
            // An inherited reporter's last handle must not go under the lock.
            mem::forget(watching.replace(Arc::clone(reporter)));
            os::at_exit(on_exit);
        }
        if plan.has_output() {
            os::reserve::hold();
        }
        scarce::announce_failures(!plan.off);
        let mut watch =
            Self { reporter: Arc::clone(reporter), stop: Arc::default(), threads: Vec::new() };
        if (plan.catches_signals() || plan.every.is_some())
            && let Err(error) = watch.start_threads()
        {
            warn(format_args!("no thread for \"signals\" and \"every\" in HEAPZONES: {error}"));
        }
        Some(watch)
    }

    fn start_threads(&mut self) -> io::Result<()> {
        let reporter = Arc::clone(&self.reporter);
        let reporting = self.spawn(move |stop| report_until(stop, &reporter))?;
        if self.reporter.plan.catches_signals() {
            self.spawn(move |stop| guard_deadline_until(stop, &reporting))?;
            os::signals::catch();
        }
        Ok(())
    }

    fn spawn(&mut self, run: impl FnOnce(&AtomicBool) + Send + 'static) -> io::Result<Thread> {
        let stop = Arc::clone(&self.stop);
        let handle = os::spawn(become_library_thread, move || run(&stop))?;
        let thread = handle.thread().clone();
        self.threads.push(handle);
        Ok(thread)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let threads = mem::take(&mut self.threads);
        if self.reporter.is_inherited() {
            // The threads are the parent's.
            mem::forget(threads);
        } else {
            os::signals::release();
            self.stop.store(true, Relaxed);
            for thread in threads {
                thread.thread().unpark();
                let _ = thread.join();
            }
        }
        if WATCHING.lock().take_if(|watching| Arc::ptr_eq(watching, &self.reporter)).is_some() {
            scarce::announce_failures(false);
            os::reserve::release();
        }
    }
}

/// Writes the files of the guard that watches the process, if there are any, as a raw report of a
/// running program. Call it on a library thread: it waits for a report that is being made.
pub(crate) fn write_files_now() {
    let watching = WATCHING.lock().clone();
    if let Some(reporter) = watching.filter(|it| !it.is_inherited()) {
        reporter.write_running(Detail::Raw);
    }
}

fn on_exit(others: OtherThreads) {
    // A report might wait for ever for a lock that one of them held.
    if others == OtherThreads::Killed {
        return;
    }
    let watching = WATCHING.lock().clone();
    if let Some(reporter) = watching {
        reporter.finish(Ending::Exit);
    }
}

/// Reports a signal when it is woken for one, and rewrites the files when they are due.
fn report_until(stop: &AtomicBool, reporter: &Arc<Reporter>) {
    let mut due = os::now().saturating_add(reporter.plan.every.unwrap_or_default());
    while !stop.load(Relaxed) {
        let now = os::now();
        match (os::signals::caught(), reporter.plan.every) {
            (Some(signal), _) => reporter.answer_signal(signal),
            (None, None) => thread::park(),
            (None, Some(_)) if now < due => thread::park_timeout(due - now),
            (None, Some(period)) => {
                reporter.write_running(Detail::Named);
                // It rests for at least as long as it works.
                due = now.saturating_add(period.max((os::now() - now) * 2));
            }
        }
    }
}

/// Wakes the reporting thread for a signal, and ends the process if that thread is stuck.
fn guard_deadline_until(stop: &AtomicBool, reporting: &Thread) {
    let mut deadline = None;
    while !stop.load(Relaxed) {
        thread::park_timeout(SIGNAL_POLL);
        if os::signals::caught().is_none() {
            deadline = None;
        } else if os::now() < *deadline.get_or_insert(os::now() + os::LONGEST_DEATH) {
            os::reserve::release();
            reporting.unpark();
        } else {
            os::signals::end_by_caught();
        }
    }
}
