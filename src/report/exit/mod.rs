//! The report at the program's end.
//!
//! `plan` reads `HEAPZONES`, `reporter` makes a report of it, and `endings` decides when.

mod endings;
#[cfg_attr(not(feature = "reports"), path = "no_files.rs")]
mod files;
mod plan;
mod reporter;
mod scarce;

use std::fmt::Display;
use std::sync::Arc;

use self::endings::Watch;
pub(crate) use self::endings::write_files_now;
use self::plan::Plan;
use self::reporter::Reporter;
use crate::analysis::census::set_census;
use crate::analysis::process::Process;
use crate::analysis::report::Ending;
use crate::os;
use crate::runtime::{is_switched_off, library};

/// Prints the table of zones to stderr when the program ends.
///
/// Call it first in `main` and give the guard a name, since `let _ =` drops it at once. The report
/// comes when the guard drops, also in a panic, or at [`std::process::exit`] while it lives.
/// Meanwhile an allocation that fails gets a line on stderr, which says whose it was. The exit
/// status stays the program's own.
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
/// This environment variable, read during the call, is a comma-separated list of what to report:
///
/// | Item | Effect |
/// |---|---|
/// | `table` | Prints the table. So does any list without a file. |
/// | `off` | Prints nothing. Files are still written. |
/// | `census` | Switches the census on now, and prints it and the resident size. |
/// | `stacks`, `stacks=64KiB`, `stacks=all` | Samples call stacks from now on. |
/// | `seed=1` | Fixes the sampler's seed, so that a deterministic program samples the same blocks. |
/// | `json=PATH`, `pprof=PATH`, `folded=PATH`, `openmetrics=PATH` | Saves the report. |
/// | `html=PATH`, `trace=PATH` | Starts a recorder now, and saves its timeline. |
/// | `every=5s` | Also rewrites the files at that period. |
/// | `signals` | Also reports on Ctrl-C, SIGTERM and an abort, unless the program handles them. On Unix a file implies it, unless the list says `signals=off`. |
/// | `disabled` | Switches the allocator off, and the guard does nothing. |
///
/// Files need the cargo feature `reports`, and stacks the feature `stacks`. `%p` in a path is the
/// process id. An item that can't be served gets one line on stderr now, and affects no other.
///
/// Files are first written during the call, so that none is left from an earlier run. The report of
/// a run that was killed is kept as `STEM.previous.json`. If another process is writing to a path,
/// this one writes `STEM.PID.EXTENSION`. A set-user-id program ignores the variable.
pub fn report_on_exit() -> ReportGuard {
    library(|| {
        let parse = || Plan::parse(&os::with_heapzones_variable(<[u8]>::to_vec));
        let Some(plan) = (!is_switched_off()).then(parse).flatten() else {
            return ReportGuard { reporter: None, watch: None };
        };
        super::panics::wrap_hook();
        if plan.census {
            set_census(true);
        }
        #[cfg(feature = "stacks")]
        if let Some(seed) = plan.seed {
            crate::runtime::sampler::set_seed(seed);
        }
        #[cfg(feature = "stacks")]
        if let Some(sampling) = plan.sampling {
            crate::analysis::stacks::set_sampling(sampling);
        }
        let reporter = Arc::new(Reporter::new(plan));
        let watch = Watch::start(&reporter);
        reporter.begin(if watch.is_some() { Process::starting() } else { Process::current() });
        ReportGuard { reporter: Some(reporter), watch }
    })
}

/// Makes the report when it drops. See [`report_on_exit`].
#[derive(Debug)]
#[must_use = "the report is made when the guard drops: keep it with `let _report = ...`"]
pub struct ReportGuard {
    /// `None` if the allocator is switched off.
    reporter: Option<Arc<Reporter>>,
    /// `None` while an earlier guard watches the process.
    watch: Option<Watch>,
}

impl Drop for ReportGuard {
    fn drop(&mut self) {
        if let Some(reporter) = self.reporter.take() {
            reporter.finish(Ending::Return);
            library(|| drop((self.watch.take(), reporter)));
        }
    }
}

/// Unlike `eprintln!`, doesn't panic when stderr is closed, and writes in one piece.
fn print(text: impl Display) {
    os::write_stderr(format!("{text}\n").as_bytes());
}

fn warn(message: impl Display) {
    print(format_args!("heapzones: {message}"));
}
