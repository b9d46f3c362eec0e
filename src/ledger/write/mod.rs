//! What a thread does: allocate, free, move, flush, ask budgets and adopt.
//!
//! ```text
//! Writer                     writer.rs: the entry points
//!  +- Position               position.rs: the current owner, and changing it
//!  +- ThreadCounters         thread_counters.rs: from an owner to its counters
//!      +- EnteredAccounts    entered/: the balances that follow the batch, their peaks and limits
//!      +- Zones              zones.rs: the thread's counters for each zone
//!      +- HeldScopes         held_scopes.rs: the same for scopes
//!      +- OwnerCache         owners.rs: from a tag to counters, for frees
//! ```
//!
//! All of it belongs to one thread at a time.

mod accounts;
pub(crate) mod admission;
mod adoption;
mod blocks;
mod catch_all;
mod census;
mod chain;
mod charges;
mod entered;
pub(crate) mod fallback;
mod frees;
mod held_scopes;
mod owners;
mod peak_reporter;
pub(crate) mod position;
mod thread_counters;
pub(crate) mod writer;
mod zones;
