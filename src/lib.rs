//! An accounting allocator.

#![warn(missing_docs)]

mod census;
mod cycle;
mod footprint;
mod integrations;
mod ledger;
mod os;
mod phase;
mod report;
mod snapshot;

pub use census::*;
pub use cycle::*;
pub use footprint::*;
pub use integrations::*;
pub use ledger::{Count, ScopeStats, Stats};
pub use phase::*;
pub use report::*;
pub use snapshot::*;
