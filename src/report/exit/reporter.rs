//! Makes the reports that a plan asks for, one at a time.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{process, thread};

use super::plan::Plan;
use super::{print, scarce, warn};
use crate::analysis::census::{census, mark_last_suspects};
use crate::analysis::report::{Ending, Report, report_with};
use crate::os;
use crate::runtime::{library, shortage};
use crate::text::units::size;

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

    /// Makes the last report, unless that is done. A signal that has come ends the process.
    pub(super) fn finish(&self, ending: Ending) {
        let ending = if thread::panicking() { Ending::Panic } else { ending };
        // Before the turn: a periodic report may be waiting for memory.
        os::reserve::release();
        if self.is_inherited() {
            return self.write(ending);
        }
        let mut has_finished = self.turn();
        if !std::mem::replace(&mut *has_finished, true) {
            self.write(os::signals::caught().map_or(ending, Ending::Signal));
        }
        os::signals::end_by_caught();
    }

    /// Reports the signal that was caught, and lets it end the process.
    pub(super) fn answer_signal(&self, signal: i32) {
        let has_finished = self.turn();
        if !*has_finished {
            self.write(Ending::Signal(signal));
        }
        os::signals::end_by_caught();
    }

    /// Rewrites the files of a program that goes on.
    pub(super) fn write_periodic(&self) {
        let has_finished = self.turn();
        if !*has_finished {
            self.write(Ending::Running);
        }
    }

    /// Rewrites the files at once, without reading debug information.
    pub(super) fn write_raw(&self) {
        let has_finished = self.turn();
        #[cfg(feature = "reports")]
        if !*has_finished && library(scarce::has_room_for_report) {
            let read = || Report { ended: Some(Ending::Running), ..crate::raw_report() };
            library(|| os::without_write_signals(|| self.plan.files.write(read)));
        }
        drop(has_finished);
    }

    fn turn(&self) -> MutexGuard<'_, bool> {
        self.has_finished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Nothing that goes wrong in here may change how the program ends.
    fn write(&self, ending: Ending) {
        if self.plan.off && !self.plan.has_files() {
            return;
        }
        let write = || match ending {
            Ending::Running => self.rewrite_files(),
            _ => self.write_last(ending),
        };
        let _ =
            library(|| panic::catch_unwind(AssertUnwindSafe(|| os::without_write_signals(write))));
    }

    fn rewrite_files(&self) {
        if scarce::has_room_for_report() {
            self.write_files(Ending::Running);
        }
    }

    fn write_last(&self, ending: Ending) {
        let Plan { table, census: has_census, off, .. } = self.plan;
        if !scarce::has_room_for_report() {
            return scarce::print_without_memory(!off);
        }
        // Read first: making the report adds to it.
        let resident = os::resident();
        // Files go first, as a write to stderr may block.
        let (report, is_saved) = self.write_files(ending);
        if off {
            return;
        }
        // The table stands in for a file that could not be written.
        let table = table || !is_saved;
        if table {
            print(&report);
        }
        if has_census {
            if !table {
                print(report.census.unwrap_or_else(census));
            }
            let resident = resident.map_or("unknown on this platform".to_owned(), size);
            print(format_args!("\nProcess resident size: {resident}"));
        }
    }

    /// Returns the report, and whether all of its files were written.
    fn write_files(&self, ending: Ending) -> (Report, bool) {
        #[cfg(feature = "reports")]
        return self.plan.files.write(|| read(ending));
        #[cfg(not(feature = "reports"))]
        (read(ending), true)
    }
}

fn read(ending: Ending) -> Report {
    let mut report = report_with(|bytes| {
        let has_room = shortage::has_room(bytes);
        if !has_room && ending != Ending::Running {
            warn("too little memory is left to name the call stacks, so the report has none");
        }
        has_room
    });
    report.ended = Some(ending);
    // By its end a program has dropped much of what it leaked.
    if let Some(census) = report.census.as_mut().filter(|_| ending != Ending::Running) {
        mark_last_suspects(census);
    }
    report
}
