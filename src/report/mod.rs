//! Figures as text and files.

#[cfg(feature = "reports")]
mod formats;
mod grid;
mod over_budget;
mod table;
pub(crate) mod text;
#[cfg(feature = "reports")]
mod timeline;
pub(crate) mod units;

use crate::runtime::library;
