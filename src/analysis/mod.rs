//! What is worked out from the counters.

pub(crate) mod arena;
pub(crate) mod assertions;
pub(crate) mod census;
pub(crate) mod cycle;
#[cfg(any(feature = "stacks", feature = "cli"))]
pub(crate) mod debug_file;
pub(crate) mod figures;
pub(crate) mod footprint;
pub(crate) mod journal;
pub(crate) mod phase;
pub(crate) mod process;
mod recent;
pub(crate) mod report;
mod requests;
pub(crate) mod snapshot;
#[cfg(feature = "stacks")]
pub(crate) mod stacks;
