//! Phases: timed runs of a zone.

mod estimator;
mod stats;

pub use estimator::Estimator;
pub use stats::{PhaseStats, Run};
