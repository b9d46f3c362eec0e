//! Which part of the program holds the memory, which line allocated it, and did that get worse?
//!
//! heapzones wraps any global allocator. It charges each block to the thread's current *zone*, which is
//! a part of the program, and *scope*, which is a piece of work. The block's free is credited to those
//! two, on whatever thread it happens.
//!
//! With the feature `full`, this program prints a table of its zones when it ends:
//!
#![cfg_attr(feature = "macros", doc = "```standalone_crate")]
#![cfg_attr(not(feature = "macros"), doc = "```ignore")]
//! #[heapzones::zone]
//! fn load() -> Vec<u64> {
//!     (0..1000).collect()
//! }
//!
//! #[heapzones::main]
//! fn main() {
//!     let numbers = load();
//!     assert_eq!(heapzones::Zone::named("load").stats().current, 8000);
//!     # std::hint::black_box(numbers);
//! }
//! ```
//!
//! Run it with `HEAPZONES=stacks` to see the lines that allocated; a release build needs
//! `debug = "limited"` for that. [`report_on_exit`] lists what else the variable can ask for.
//!
//! # The API by task
//!
//! | Set up | Use | Gives |
//! |---|---|---|
//! | Install the allocator | [`#[main]`](macro@main), or [`ZoneAlloc`] and [`report_on_exit`] | [`ReportGuard`] |
//! | Ship it switched off | [`ZoneAlloc::opt_in`], [`is_installed`] | |
//!
//! | Find what holds the memory | Use | Gives |
//! |---|---|---|
//! | Name the parts of a program | [`#[zone]`](macro@zone), [`zone()`], [`Zone`], [`ZoneLayer`] | [`Guard`], [`Stats`] |
//! | Measure a step, and find its worst input | [`#[phase]`](macro@phase), [`phase()`], [`Phase`] | [`Run`], [`OpenRun`], [`PhaseStats`], [`InputStats`] |
//! | Find the line | [`set_sampling`], [`Sampling`], [`stacks()`] | [`Stacks`], [`StackRow`], [`Frame`] |
//! | Find a leak, or count blocks by size, age and type | [`set_census`], [`census()`], [`end_generation`], [`Kind`] | [`Census`], [`KindRow`], [`SizeRow`], [`Count`] |
//! | Explain the resident size | [`ZoneAlloc::footprint`], [`InspectHeap`] | [`Footprint`], [`HeapStats`], [`FreeList`] |
//! | Predict a run, or when memory runs out | [`Zone::estimate`], [`Estimator`], [`CycleTracer`], [`RateWindow`] | [`Estimate`], [`Cycle`] |
//!
//! | Charge the right owner | Use | Gives |
//! |---|---|---|
//! | Follow work to other threads | [`Phase::all_threads`], [`carry`], [`ZoneContext`], [`ZoneParallelExt`] | [`ParInContext`] |
//! | Follow a future | [`ZoneFutureExt`] | [`InContext`], [`Measured`] |
//! | Hand blocks over, or charge nobody | [`Parcel`], [`unscoped`], [`uncounted`] | |
//! | Count `mmap`, C, a GPU or an arena | [`Charge`], [`Arena`] | [`ArenaReport`] |
//!
//! | Run a service | Use | Gives |
//! |---|---|---|
//! | Measure a request or a tenant | [`measure`], [`StatsScope`] | [`ScopeStats`], [`ScopeReport`] |
//! | Limit it | [`ZoneFutureExt::limited`], [`StatsScope::set_soft_budget`], [`check_budget`] | [`Limited`], [`OverBudget`], [`Reason`] |
//! | Stop the largest requests before an OOM kill | [`Governor`] | |
//! | Do all that in axum, and serve metrics | [`MemoryLayer`], [`routes`] | [`RequestStats`], [`RequestReport`] |
//!
//! | Report and test | Use | Gives |
//! |---|---|---|
//! | Read every zone | [`snapshot()`], [`reset_peaks`] | [`Snapshot`], [`ZoneReport`], [`ThreadReport`], [`Failure`] |
//! | Save JSON, pprof, metrics or a page | [`report()`], [`raw_report`] | [`Report`], [`Process`], [`Ending`] |
//! | Record memory over time | [`Recorder`] | [`Timeline`] |
//! | Fail a test that allocates too much | [`#[assert_max]`](macro@assert_max), [`assert_max_bytes`], [`assert_max_blocks`], [`assert_no_alloc`], [`assert_no_heap`] | |
//! | Fail CI when memory grows | The commands `heapzones baseline` and `heapzones check` | |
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
//! | `full` | `macros`, `reports` and `stacks` |
//! | `macros` | The attributes |
//! | `reports` | JSON, HTML, Chrome traces, pprof, folded stacks and OpenMetrics; `Recorder` |
//! | `stacks` | `set_sampling` and `stacks`: sampled call stacks, which name the line |
//! | `cli` | The `heapzones` command, which shows, compares, checks and watches reports; includes `reports` |
//! | `axum` | `MemoryLayer` and `routes`; includes `reports` |
//! | `tracing` | `ZoneLayer`: each entered span is a zone |
//! | `rayon` | `ZoneParallelExt` and `ZoneContext::join`: parallel work that runs in a context |
//! | `mimalloc`, `jemalloc` | [`InspectHeap`] for that allocator, so that a footprint shows its free memory |
//!
//! The manual is in the package's `docs` folder.

#![warn(missing_docs)]
// The tables above link to items of every feature.
#![cfg_attr(
    not(all(feature = "axum", feature = "full", feature = "rayon", feature = "tracing")),
    allow(rustdoc::broken_intra_doc_links)
)]

mod allocator;
mod analysis;
mod handles;
mod integrations;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internal;
mod ledger;
#[cfg(all(doctest, feature = "axum", feature = "full", feature = "rayon", feature = "tracing"))]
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
