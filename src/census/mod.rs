//! The census: what the blocks are, and how old.

mod rows;

pub use rows::{Census, KindRow, SizeRow};
