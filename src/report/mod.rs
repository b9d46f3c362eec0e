//! Figures as text and files.

mod grid;
mod table;
pub(crate) mod text;
#[cfg(feature = "reports")]
mod timeline;
pub(crate) mod units;
