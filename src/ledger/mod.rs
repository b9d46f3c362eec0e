//! The counters.

mod figures;

pub use figures::{Count, ScopeStats, Stats};
