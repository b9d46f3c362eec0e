//! One reading of all that is switched on.

use crate::analysis::census::census;
use crate::analysis::figures::{Census, Stacks};
use crate::analysis::process::Process;
use crate::analysis::snapshot::{Snapshot, snapshot};
use crate::os;
use crate::runtime::library;

/// Reads the zones, and the census and the call stacks if they have been on.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let _tokens = heapzones::Zone::named("lex").run(|| vec![1u32; 1000]);
///
/// let report = heapzones::report();
/// assert_eq!(report.snapshot.get("/lex").unwrap().stats.max, 4000);
/// println!("{report}");
/// # }
/// ```
pub fn report() -> Report {
    report_with(|_| true)
}

/// As [`report`], but it reads no debug information.
pub fn raw_report() -> Report {
    report_with(|_| false)
}

/// As [`report`], but the stacks are left out if the caller refuses the bytes that reading them takes.
pub(crate) fn report_with(may_read_stacks: impl FnOnce(u64) -> bool) -> Report {
    library(|| {
        // Read first: the other readings add to it.
        let peak_resident = os::peak_resident();
        let snapshot = snapshot();
        let census = Some(census()).filter(|census| !census.kinds.is_empty());
        let stacks = read_stacks(may_read_stacks);
        Report { snapshot, census, stacks, peak_resident, ended: None, process: Process::current() }
    })
}

#[cfg(feature = "stacks")]
fn read_stacks(may_read: impl FnOnce(u64) -> bool) -> Option<Stacks> {
    use crate::analysis::stacks::{bytes_to_read, has_been_on, stacks};
    (has_been_on() && may_read(bytes_to_read())).then(stacks)
}

#[cfg(not(feature = "stacks"))]
fn read_stacks(_may_read: impl FnOnce(u64) -> bool) -> Option<Stacks> {
    None
}

/// One reading of all that is switched on. `Display` prints the tables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The zones, phases, arenas, named scopes and threads.
    pub snapshot: Snapshot,
    /// The census, if it has been on.
    pub census: Option<Census>,
    /// The call stacks, if sampling has been on.
    pub stacks: Option<Stacks>,
    /// The highest resident size of the process in bytes, where the system tells it.
    pub peak_resident: Option<u64>,
    /// How the program ended. `None` unless the exit guard made the report.
    pub ended: Option<Ending>,
    /// The process that made the report. `None` on wasm, and if a saved report doesn't say.
    pub process: Option<Process>,
}

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// The exit guard was dropped in the ordinary way.
    Return,
    /// It called `process::exit`.
    Exit,
    /// It panicked.
    Panic,
    /// It got the signal of this number.
    Signal(i32),
    /// It had not ended: the report is a periodic one.
    Running,
}
