//! The plain results of phases, cycles and the census, below both what makes them and the journal.

mod census;
mod cycle;
mod phase;

pub use census::{Census, KindRow, SizeRow};
pub use cycle::Cycle;
pub use phase::{Estimate, PhaseStats, Run};
