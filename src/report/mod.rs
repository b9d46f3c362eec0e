//! Figures as text and files.

mod grid;
mod table;
pub(crate) mod text;
pub(crate) mod units;
