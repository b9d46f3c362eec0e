//! Figures as text and files.

mod exit;
#[cfg(feature = "reports")]
mod formats;
mod grid;
mod over_budget;
#[cfg(feature = "reports")]
mod save;
mod table;
pub(crate) mod text;
#[cfg(feature = "reports")]
mod timeline;
pub(crate) mod units;

pub use exit::{ReportGuard, report_on_exit};
#[cfg(feature = "reports")]
pub use timeline::{Recorder, Timeline};
