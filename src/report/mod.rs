//! Figures as text and files.

pub(crate) mod exit;
#[cfg(feature = "reports")]
mod formats;
pub(crate) mod governor;
pub(crate) mod grid;
mod over_budget;
pub(crate) mod panics;
#[cfg(feature = "reports")]
pub(crate) mod save;
pub(crate) mod sites;
pub(crate) mod table;
#[cfg(feature = "reports")]
pub(crate) mod timeline;
