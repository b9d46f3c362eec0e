//! One reading of all that is switched on.

use crate::analysis::census::census;
use crate::analysis::figures::{Census, Stacks};
use crate::analysis::process::Process;
use crate::analysis::snapshot::{Snapshot, snapshot};
use crate::os;
use crate::runtime::library;

/// Reads the zones, and the census and the call stacks if they have been on.
///
/// The stacks get their names from the program's debug information, if there is room to read it
/// under the process's memory limit. Otherwise the result is that of [`raw_report`].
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
    read(true)
}

/// As [`report`], but it reads no debug information: frames have only their module's build id and
/// their address. `heapzones show --debug-file` finds their names later, on Linux.
pub fn raw_report() -> Report {
    read(false)
}

fn read(with_names: bool) -> Report {
    library(|| {
        // Read first: the other readings add to it.
        let peak_resident = os::peak_resident();
        let snapshot = snapshot();
        let census = Some(census()).filter(|census| !census.kinds.is_empty());
        let stacks = read_stacks(with_names);
        Report { snapshot, census, stacks, peak_resident, ended: None, process: Process::current() }
    })
}

#[cfg(feature = "stacks")]
fn read_stacks(with_names: bool) -> Option<Stacks> {
    use crate::analysis::stacks::{has_been_on, raw_stacks, stacks};
    has_been_on().then(if with_names { stacks } else { raw_stacks })
}

#[cfg(not(feature = "stacks"))]
fn read_stacks(_with_names: bool) -> Option<Stacks> {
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
