//! Makes the reports that a plan asks for, one at a time.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use super::files::Reading;
use super::plan::Plan;
use super::{print, scarce};
use crate::analysis::census::{census, mark_last_suspects};
use crate::analysis::process::Process;
use crate::analysis::report::{Ending, Report, raw_report, report};
use crate::analysis::snapshot::snapshot;
use crate::os;
use crate::runtime::{self, become_library_thread, library};
use crate::text::units::size;

/// The stack that a report may need in a debug build, to compress or to read debug information.
const STACK: usize = 768 << 10;

/// How long after a signal the stacks may take. The rest of the time is for the table and streams.
const LONGEST_STACKS: Duration = os::LONGEST_DEATH.saturating_sub(Duration::from_secs(1));

/// How much a report holds. Each takes far longer than the one before.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    /// No census and no stacks.
    Zones,
    /// Everything, but without reading debug information.
    Raw,
    Named,
}

#[derive(Debug)]
pub(super) struct Reporter {
    pub(super) plan: Plan,
    process: u32,
    /// Held while a report is made, which is too long for a fork to wait. So a child may find it
    /// held, and never takes it.
    has_finished: Mutex<bool>,
}

impl Reporter {
    pub(super) fn new(plan: Plan) -> Self {
        Self { plan, process: process::id(), has_finished: Mutex::new(false) }
    }

    /// Whether this is a forked child of the process that made the guard.
    pub(super) fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    /// Writes the start-up report, so that no earlier run's file passes for this one's.
    pub(super) fn begin(self: &Arc<Self>, process: Option<Process>) {
        self.while_running(move |reporter| {
            let (files, ended) = (&reporter.plan.files, Some(Ending::Running));
            let process = process.clone();
            files.begin(&files.read(|| Report { ended, process, ..short_report() }));
        });
    }

    /// Rewrites the files of a program that goes on.
    pub(super) fn write_running(self: &Arc<Self>, detail: Detail) {
        self.while_running(move |reporter| {
            reporter.save(Ending::Running, detail);
        });
    }

    /// Makes the last report, unless that is done. A signal that has come ends the process.
    pub(super) fn finish(self: &Arc<Self>, ending: Ending) {
        let is_under_loader_lock = os::EXITS_UNDER_LOADER_LOCK && ending == Ending::Exit;
        let ending = if thread::panicking() { Ending::Panic } else { ending };
        let write = |ending| match is_under_loader_lock {
            _ if !self.plan.has_output() => {}
            true => shielded(|| self.write_last(ending, Detail::Raw)),
            false => self.on_enough_stack(move |it| it.write_last(ending, Detail::Named)),
        };
        // Before the turn: a periodic report may be waiting for memory.
        os::reserve::release();
        if self.is_inherited() {
            return write(ending);
        }
        let mut has_finished = self.turn();
        if !std::mem::replace(&mut *has_finished, true) {
            write(os::signals::caught().map_or(ending, Ending::Signal));
        }
        os::signals::end_by_caught();
    }

    /// Reports the signal that was caught, and lets it end the process.
    pub(super) fn answer_signal(self: &Arc<Self>, signal: i32) {
        let has_finished = self.turn();
        if !*has_finished && self.plan.has_output() {
            shielded(|| self.write_last(Ending::Signal(signal), Detail::Named));
        }
        os::signals::end_by_caught();
    }

    fn turn(&self) -> MutexGuard<'_, bool> {
        self.has_finished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `write` if there are files, memory for a report, and no last report yet.
    fn while_running(self: &Arc<Self>, write: impl Fn(&Arc<Self>) + Clone + Send + 'static) {
        let has_finished = self.turn();
        if !*has_finished && !self.plan.files.is_empty() && library(scarce::has_room_for_report) {
            self.on_enough_stack(write);
        }
    }

    /// Calls `write` on this thread or, if its stack is too small, on a new one. Starting a thread takes
    /// memory, and without that only the plain table is printed, which needs little stack.
    fn on_enough_stack(self: &Arc<Self>, write: impl Fn(&Arc<Self>) + Clone + Send + 'static) {
        shielded(|| {
            if os::stack_left().is_some_and(|left| left < STACK) && scarce::has_room_for_report() {
                // A snapshot does this for its own thread only.
                runtime::with_writer(|writer| writer.report_to_peak());
                let (reporter, write) = (Arc::clone(self), write.clone());
                let run = move || shielded(|| write(&reporter));
                if let Ok(thread) = os::spawn(become_library_thread, run) {
                    return drop(thread.join());
                }
            }
            write(self);
        });
    }

    fn write_last(self: &Arc<Self>, ending: Ending, detail: Detail) {
        let Plan { table, census: has_census, off, ref files, .. } = self.plan;
        if !scarce::has_room_for_report() {
            return scarce::print_without_memory(!off);
        }
        // Read first: making the report adds to it.
        let resident = os::resident();
        // Files go first, as a write to stderr may block.
        let (last, is_saved) = match ending {
            Ending::Signal(_) if has_stacks() => self.save_in_stages(ending),
            _ => self.save(ending, detail),
        };
        let is_written = files.send(&last) && is_saved;
        if off {
            return;
        }
        // The table stands in for a file that could not be written.
        if table || !is_written {
            print(last.report());
        } else if has_census {
            print(last.report().census.clone().unwrap_or_else(census));
        }
        if has_census {
            let resident = resident.map_or("unknown on this platform".to_owned(), size);
            print(format_args!("\nProcess resident size: {resident}"));
        }
    }

    /// Saves ever more detailed reports until a signal's time is up. Returns the last, as `save` does.
    fn save_in_stages(self: &Arc<Self>, ending: Ending) -> (Reading, bool) {
        let deadline = os::now() + LONGEST_STACKS;
        let mut last = self.save(ending, Detail::Zones);
        for detail in [Detail::Raw, Detail::Named] {
            let reporter = Arc::clone(self);
            let stage = move || {
                let reading = reporter.read(ending, detail);
                // A container's first process survives the signal, and may have newer files by now.
                let is_saved = os::now() < deadline && reporter.plan.files.save(&reading);
                (reading, is_saved)
            };
            match finished_by(deadline, stage) {
                Some(saved) => last = saved,
                None => break,
            }
        }
        last
    }

    /// Makes a report and replaces the regular files. Also returns whether all were written.
    fn save(&self, ending: Ending, detail: Detail) -> (Reading, bool) {
        let reading = self.read(ending, detail);
        let is_saved = self.plan.files.save(&reading);
        (reading, is_saved)
    }

    fn read(&self, ending: Ending, detail: Detail) -> Reading {
        self.plan.files.read(|| {
            let mut report = match detail {
                Detail::Zones => short_report(),
                Detail::Raw => raw_report(),
                Detail::Named => report(),
            };
            report.ended = Some(ending);
            // By its end a program has dropped much of what it leaked.
            if let Some(census) = report.census.as_mut().filter(|_| ending != Ending::Running) {
                mark_last_suspects(census);
            }
            report
        })
    }
}

fn short_report() -> Report {
    let (peak_resident, process) = (os::peak_resident(), Process::current());
    Report { snapshot: snapshot(), census: None, stacks: None, peak_resident, ended: None, process }
}

fn has_stacks() -> bool {
    #[cfg(feature = "stacks")]
    return crate::analysis::stacks::has_been_on();
    #[cfg(not(feature = "stacks"))]
    false
}

/// Runs `f` on a new thread, and returns its result if that comes before `deadline`.
fn finished_by<R: Send + 'static>(
    deadline: Duration,
    f: impl FnOnce() -> R + Send + 'static,
) -> Option<R> {
    let result = Arc::new(Mutex::new(None));
    let slot = Arc::clone(&result);
    let run = move || {
        let value = f();
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
    };
    let thread = os::spawn(become_library_thread, || shielded(run)).ok()?;
    while !thread.is_finished() && os::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    result.lock().ok()?.take()
}

/// Runs `f` as the library, so that nothing that goes wrong in it changes how the program ends.
fn shielded(f: impl FnOnce()) {
    let _ = library(|| panic::catch_unwind(AssertUnwindSafe(|| os::without_write_signals(f))));
}
