//! Phases: timed runs of a zone.

mod stats;

pub use stats::{PhaseStats, Run};
