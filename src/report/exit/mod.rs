//! The report at the end of `main`.

#[cfg(feature = "reports")]
mod files;
mod plan;

use std::cell::LazyCell;
use std::env;
use std::fmt::Display;
use std::io::{self, Write};

use self::plan::Plan;
use crate::analysis::census::{census, set_census};
use crate::analysis::snapshot::snapshot;
use crate::os;
use crate::runtime::library;
use crate::text::units::size;

/// Prints the table of zones to stderr when the returned guard drops.
///
/// Call it first in `main` and give the guard a name, since `let _ =` drops it at once. The report
/// also comes when a panic unwinds, but not on [`std::process::exit`] or an abort.
///
/// ```
/// #[global_allocator]
/// static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
///
/// fn main() {
///     let _report = heapzones::report_on_exit();
///     let _zone = heapzones::zone("squares");
///     let squares: Vec<u64> = (0..1000).map(|n| n * n).collect();
///     println!("{}", squares[999]);
/// }
/// ```
///
/// # `HEAPZONES`
///
/// This environment variable, read during the call, replaces the table with a comma-separated
/// list of what to report:
///
/// | Item | Effect |
/// |---|---|
/// | `table` | Prints the table. The default when the variable is unset or empty. |
/// | `census` | Switches the census on now, and prints it and the resident size. |
/// | `off` | Prints neither. Files are still written. |
/// | `json=PATH`, `pprof=PATH`, `folded=PATH`, `openmetrics=PATH` | Saves the last snapshot. |
/// | `html=PATH`, `trace=PATH` | Starts a recorder now, and saves its timeline. |
///
/// Files need the cargo feature `reports`. Each is written under a temporary name and then
/// renamed, and `%p` in a path is the process id. An item that can't be served gets one line on
/// stderr, and affects neither the others nor the program's exit status.
pub fn report_on_exit() -> ReportGuard {
    library(|| {
        let plan = Plan::parse(&env::var_os("HEAPZONES").unwrap_or_default());
        if plan.census {
            set_census(true);
        }
        ReportGuard {
            table: plan.table && !plan.off,
            census: plan.census && !plan.off,
            #[cfg(feature = "reports")]
            files: files::Files::prepare(plan.files),
        }
    })
}

/// Makes the report when it drops. See [`report_on_exit`].
#[derive(Debug)]
#[must_use = "the report is made when the guard drops: keep it with `let _report = ...`"]
pub struct ReportGuard {
    table: bool,
    census: bool,
    #[cfg(feature = "reports")]
    files: files::Files,
}

impl Drop for ReportGuard {
    fn drop(&mut self) {
        library(|| {
            // Read first: making the reports adds to it.
            let resident = self.census.then(os::resident);
            // One reading, so that the table and the files agree.
            let last: LazyCell<_> = LazyCell::new(snapshot);
            // Files go first, as a write to stderr may block or raise SIGPIPE.
            #[cfg(feature = "reports")]
            self.files.write(&last);
            if self.table {
                print(&*last);
            }
            if let Some(resident) = resident {
                let gap = if self.table { "\n" } else { "" };
                let resident = resident.map_or("unknown on this platform".to_owned(), size);
                print(format_args!("{gap}{}\n\nProcess resident size: {resident}", census()));
            }
        });
    }
}

/// Unlike `eprintln!`, doesn't panic when stderr is closed, and writes in one piece.
fn print(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

fn warn(message: impl Display) {
    print(format_args!("heapzones: {message}"));
}
