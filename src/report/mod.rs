//! Figures as text and files.

pub(crate) mod exit;
#[cfg(feature = "reports")]
mod formats;
pub(crate) mod grid;
mod over_budget;
#[cfg(feature = "reports")]
pub(crate) mod save;
mod table;
#[cfg(feature = "reports")]
pub(crate) mod timeline;
