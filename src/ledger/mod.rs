//! Every counter, and every concurrent protocol that keeps one. `docs/architecture.md` follows an
//! allocation, a free and a read through these files, and has the glossary.
//!
//! The [`Ledger`] is an ordinary value with no statics, thread-locals or system calls, so that
//! `loom-tests/` can run these very files. Its records are never unmapped, only reused, which is
//! why they refer to each other by `&'static`. Nothing here takes a lock or calls the global
//! allocator, except the readers that return a `Vec`, and `stop`, which is off the allocation path.
//!
//! Each folder uses only those after it: `read`, `write`, `tree`, `counters`, `base`.
//!
//! # Who may touch what
//!
//! | Record | Written by | Read by |
//! |---|---|---|
//! | [`Writer`], and every `ThreadCell` field | the one thread that holds it | that thread |
//! | [`Batch`], [`ZoneCounters`], census parts | that same thread, without locked instructions; others may only alert it | anyone |
//! | `ScopeCounters` | the thread that holds them, likewise | anyone who has a reference to the scope |
//! | `Account`, `ProcessPeak`, `RecentHigh` | anyone, by read-modify-write, about once for each window | anyone |
//! | nodes, owners and lots | anyone who has a reference, by read-modify-write | the same |
//!
//! `write/entered/invariants.rs` asserts, in debug builds, what the fast path relies on.

pub(crate) mod base;
pub(crate) mod counters;
mod read;
#[cfg(feature = "stacks")]
pub(crate) mod samples;
mod stop;
mod tree;
mod write;

pub(crate) use base::counter::{Amount, Link, unlikely};
pub use base::figures::{Count, ScopeStats, Stats};
pub(crate) use base::limits::{BOUND, LARGE, UNLIMITED};
pub(crate) use base::lock::Lock;
pub(crate) use base::memory::{NoMemory, Page};
pub(crate) use base::pool::{Lease, Pool};
pub(crate) use base::tag::{KindId, Tag, Unowned};
pub(crate) use base::tag_table::SparePages;
pub(crate) use counters::account::Budget;
pub(crate) use counters::batch::{Batch, NETS};
pub(crate) use counters::census::AGES;
pub(crate) use counters::recent_high::Mark;
pub(crate) use read::open_peak::attribute_open_peak;
pub(crate) use stop::{StopSignal, WaiterKey};
pub(crate) use tree::catch_all::CatchAll;
pub(crate) use tree::ledger::Ledger;
pub(crate) use tree::records::{Parcel, Scope, ScopeChain};
pub(crate) use tree::zone::{ByZone, MAX_ZONES, ZoneCounters, ZoneRecord};
pub(crate) use write::admission::OverLimit;
pub(crate) use write::fallback;
pub(crate) use write::position::Place;
pub(crate) use write::writer::Writer;
