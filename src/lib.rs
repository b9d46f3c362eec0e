//! An accounting allocator that answers three questions about a program's heap.
//!
//! - **Which part holds the memory?** [`ZoneAlloc`] wraps any global allocator. It charges each block
//!   to the thread's current zone and scope, and credits its free to them on whatever thread that
//!   happens.
//! - **Which line allocated it?** With the feature `stacks`, run with `HEAPZONES=stacks`: sampled call
//!   stacks name the lines inside each zone. Files and lines need `debug = "limited"` or more in the
//!   Cargo profile.
//! - **Did it get worse?** With the feature `reports`, `HEAPZONES=json=new.json` saves a report, and
//!   `heapzones check new.json --baseline old.json` fails if it grew beyond a tolerance.
//!
//! ```
//! #[global_allocator]
//! static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
//!
//! fn main() {
//!     // Reads `HEAPZONES`. By default it prints a table to stderr when `main` ends.
//!     let _report = heapzones::report_on_exit();
//!
//!     let numbers: Vec<u64> = heapzones::phase("load").run(|| (0..1000).collect());
//!     assert_eq!(heapzones::Zone::named("load").stats().current, 8000);
//!     # std::hint::black_box(numbers);
//! }
//! ```
//!
//! | To learn or do | Start at |
//! |---|---|
//! | Who owns the memory | [`zone()`], [`Zone`], [`snapshot()`], [`report()`], [`report_on_exit`] |
//! | What a step costs, and which input was worst | [`phase()`], [`Zone::estimate`] |
//! | What one request did | [`measure`], [`StatsScope`] |
//! | Follow work to other threads and tasks | [`carry`], [`ZoneContext`], [`ZoneFutureExt`] |
//! | End a future after the poll in which it passed a budget | [`ZoneFutureExt::limited`] |
//! | Let other work ask whether it is over its budget | [`StatsScope::set_soft_budget`], [`check_budget`] |
//! | Move blocks to whoever holds them now | [`Parcel`], [`unscoped`] |
//! | Count memory from `mmap`, C or a GPU | [`Charge`] |
//! | How much of a bump arena the work used | [`Arena`] |
//! | Fail a test that starts to allocate | [`assert_no_alloc`], [`assert_no_heap`], [`assert_max_bytes`] |
//! | Blocks by size, age and a kind that you name; leak suspects | [`set_census`], [`Kind`], [`end_generation`] |
//! | Why the process is bigger than its heap | [`ZoneAlloc::footprint`] |
//! | How fast memory goes, and when it runs out | [`CycleTracer`] |
//!
//! # Accuracy
//!
//! Sizes are the bytes requested. `current`, `total` and the block counts are exact for all that
//! happened before the read, on any thread. A `max` is exact if one thread alone allocates and frees
//! the blocks, or under [`ZoneAlloc::exact`]; otherwise it is within 64 KiB for each thread.
//! The figures of call stacks are estimates, unless every block is sampled.
//!
//! Only Rust's global allocator is seen: not C's `malloc`, `mmap` or threads' stacks, unless you
//! make a [`Charge`] for them. A new thread starts in no zone and no scope.
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `reports` | JSON, HTML, Chrome traces, pprof, folded stacks and OpenMetrics; `Recorder` |
//! | `stacks` | `set_sampling` and `stacks`: sampled call stacks, which name the line |
//! | `cli` | The `heapzones` command, which shows, compares, checks and watches reports; includes `reports` |
//! | `tracing` | `ZoneLayer`: each entered span is a zone |
//! | `rayon` | `ZoneParallelExt` and `ZoneContext::join`: parallel work that runs in a context |
//! | `mimalloc`, `jemalloc` | [`InspectHeap`] for that allocator, so that a footprint shows its free memory |
//!
//! The manual is in the package's `docs` folder.

#![warn(missing_docs)]

mod allocator;
mod analysis;
mod handles;
mod integrations;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internal;
mod ledger;
#[cfg(all(
    doctest,
    feature = "reports",
    feature = "rayon",
    feature = "stacks",
    feature = "tracing"
))]
mod manual;
mod os;
mod report;
mod runtime;
mod sync;
mod text;

pub use allocator::{ZoneAlloc, is_installed, uncounted};
pub use analysis::arena::Arena;
#[cfg(feature = "macros")]
#[doc(hidden)]
pub use analysis::assertions::check_max as __check_max;
pub use analysis::assertions::{
    assert_max_blocks, assert_max_bytes, assert_no_alloc, assert_no_heap,
};
pub use analysis::census::{census, end_generation, set_census};
pub use analysis::cycle::{CycleTracer, RateWindow};
pub use analysis::figures::{
    ArenaReport, Census, Cycle, Estimate, Failure, Frame, InputStats, KindRow, OpenRun, PhaseStats,
    RequestReport, RequestStats, Run, ScopeReport, SizeRow, StackRow, Stacks, ThreadReport,
};
pub use analysis::footprint::{Footprint, FreeList, HeapStats, InspectHeap};
pub use analysis::phase::{Estimator, Phase, phase};
pub use analysis::process::Process;
pub use analysis::report::{Ending, Report, raw_report, report};
pub use analysis::snapshot::{Snapshot, ZoneReport, snapshot};
#[cfg(feature = "stacks")]
pub use analysis::stacks::{Sampling, set_sampling, stacks};
pub use handles::budget::{OverBudget, check_budget};
pub use handles::charge::Charge;
pub use handles::context::{ZoneContext, carry};
pub use handles::future::{InContext, Limited, Measured, ZoneFutureExt};
pub use handles::guard::Guard;
pub use handles::kind::Kind;
pub use handles::parcel::{Parcel, unscoped};
pub use handles::scope::{StatsScope, measure};
pub use handles::zone::{Zone, reset_peaks, zone};
#[cfg(feature = "macros")]
pub use heapzones_macros::{assert_max, main, phase, zone};
#[cfg(feature = "tracing")]
pub use integrations::ZoneLayer;
#[cfg(feature = "axum")]
pub use integrations::{MemoryLayer, routes};
#[cfg(feature = "rayon")]
pub use integrations::{ParInContext, ZoneParallelExt};
pub use ledger::{Count, ScopeStats, Stats};
pub use report::exit::{ReportGuard, report_on_exit};
pub use report::governor::Governor;
#[cfg(feature = "reports")]
pub use report::timeline::{Recorder, Timeline};
pub use runtime::request_note::Reason;
