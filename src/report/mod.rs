//! Figures as text and files.

pub(crate) mod exit;
#[cfg(feature = "reports")]
mod formats;
mod grid;
mod over_budget;
#[cfg(feature = "reports")]
mod save;
mod table;
#[cfg(feature = "reports")]
pub(crate) mod timeline;
