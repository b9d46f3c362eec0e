//! Plain results, below both what makes them and the journal.

mod census;
mod cycle;
mod phase;
mod services;
pub(crate) mod stacks;

pub use census::{Census, KindRow, SizeRow};
pub use cycle::Cycle;
pub use phase::{ArenaReport, Estimate, InputStats, OpenRun, PhaseStats, Run};
pub use services::{Failure, RequestReport, RequestStats, ScopeReport, ThreadReport};
pub use stacks::{Frame, StackRow, Stacks};
