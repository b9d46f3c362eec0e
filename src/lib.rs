//! An accounting allocator.

#![warn(missing_docs)]

mod allocator;
mod assertions;
mod budget;
mod census;
mod context;
mod cycle;
mod footprint;
mod future;
mod guard;
mod integrations;
mod journal;
mod kind;
mod ledger;
mod os;
mod phase;
mod report;
mod runtime;
mod scope;
mod snapshot;
mod sync;
mod zone;

pub use allocator::{ZoneAlloc, is_installed, uncounted};
pub use assertions::{assert_max_bytes, assert_no_alloc};
pub use budget::{OverBudget, check_budget};
pub use census::*;
pub use context::ZoneContext;
pub use cycle::*;
pub use footprint::*;
pub use future::{InContext, Measured, ZoneFutureExt};
pub use guard::Guard;
pub use integrations::*;
pub use kind::Kind;
pub use ledger::{Count, ScopeStats, Stats};
pub use phase::*;
pub use report::*;
pub use scope::{StatsScope, measure};
pub use snapshot::*;
pub use zone::{Zone, zone};
