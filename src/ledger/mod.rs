//! Every counter, and every concurrent protocol that keeps one.
//!
//! The [`Ledger`] is an ordinary value with no statics, thread-locals or system calls, so that
//! `loom-tests/` can run these very files. Its records are never unmapped, only reused, which is why
//! they refer to each other by `&'static`. Nothing here calls the global allocator, except
//! [`Ledger::survey`] for its result.
//!
//! # Who may touch what
//!
//! | Record | Written by | Read by |
//! |---|---|---|
//! | [`Writer`] | the one thread that holds it | that thread |
//! | `Slot`, with its [`Run`], [`Cell`]s and census rows | that same thread, by plain stores; others may only shut the run's gate | anyone, without waiting |
//! | `Seat` | its occupant, by plain stores; it changes hands under its shard's lock | anyone who holds the scope, without waiting |
//! | `Account` of a zone or scope | anyone, by read-modify-write, about once per 16 KiB | anyone |
//! | links between [`Scope`]s and owners | whoever holds their shard's lock | the same, and frees under a pin |
//!
//! Allocating and freeing never take a lock. Creating, entering and dropping a scope do.

mod account;
mod admission;
mod ages;
pub(crate) mod base;
mod cell;
mod census;
mod events;
mod fold;
mod gauge;
mod level;
mod owner;
mod read;
mod run;
mod scope;
mod seat;
mod seating;
mod shard;
mod slot;
mod survey;
mod writer;
mod zone;

pub(crate) use account::Budget;
pub(crate) use admission::Overdraft;
pub(crate) use ages::{AGES, AgeReading};
pub use base::figures::{Count, ScopeStats, Stats};
pub(crate) use base::lock::Lock;
pub(crate) use base::memory::{NoMemory, Page};
pub(crate) use base::pool::{Lease, Pool};
pub(crate) use base::tag::{Aside, KindId, Tag};
pub(crate) use base::word::{Amount, Link};
pub(crate) use cell::Cell;
pub(crate) use census::SizeReading;
pub(crate) use run::{Freed, Run};
pub(crate) use scope::Scope;
pub(crate) use writer::Writer;
pub(crate) use zone::{MAX_ZONES, ZoneRecord};

use crate::sync::{AtomicI64, AtomicU32, Ordering, constructor, fence, repeat, sized};
use base::memory::Memory;
use owner::Owners;
use shard::Shard;
use slot::Slot;
use zone::Zones;

/// A run of events is folded when either of its lanes has moved this many bytes. Blocks of this
/// size and more take the slow path.
const RUN: i64 = sized(8 << 10, 80) as i64;

/// A thread publishes its balance in an account when it has moved this many bytes.
const BATCH: i64 = sized(12 << 10, 120) as i64;

/// The most that one thread, between events, has not published to one account.
const SLACK: i64 = BATCH + 2 * RUN;

// A racing read is within `SLACK` per thread of the published balance, and so is the truth.
static_assertions::const_assert!(2 * SLACK <= 64 << 10);

/// The census is on.
const CENSUS: u32 = 1;
/// Some account has had a hard budget.
const HARD_BUDGETS: u32 = 2;
/// Some zone has.
const ZONE_BUDGETS: u32 = 4;

/// All the counters of one process.
pub(crate) struct Ledger {
    root: ZoneRecord,
    /// The flags above. While it is zero, no gate needs to be shut.
    settings: AtomicU32,
    generation: AtomicI64,
    zones: Zones,
    slots: Pool<Slot>,
    shards: [Shard; sized(32, 1)],
    owners: Owners,
    pub(crate) memory: Memory,
}

impl Ledger {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                root: ZoneRecord::new(0, None, ""),
                settings: AtomicU32::new(0),
                generation: AtomicI64::new(0),
                zones: Zones::new(),
                slots: Pool::new(),
                shards: repeat!(Shard::new()),
                owners: Owners::new(),
                memory: Memory::new(),
            }
        }
    }

    pub(crate) const fn root(&self) -> &ZoneRecord {
        &self.root
    }

    /// Takes every lock, so that a forked child inherits none in a foreign thread's hands.
    pub(crate) fn lock_all(&self) {
        self.shards.iter().for_each(|shard| shard.lock.acquire());
    }

    /// Undoes [`Self::lock_all`].
    pub(crate) fn unlock_all(&self) {
        self.shards.iter().for_each(|shard| shard.lock.release());
    }

    /// Relaxed: a change reaches a thread through its gate (see [`Self::alert`]).
    #[inline]
    fn settings(&self) -> u32 {
        self.settings.load(Ordering::Relaxed)
    }

    /// Makes the next allocation in each of these slots look at a setting that was just changed.
    ///
    /// The fence pairs with the one in `Writer::reopen_gate`. If that one comes first, the store
    /// here lands after the opening and shuts the gate again; if not, the opener sees the setting.
    fn alert(slots: impl Iterator<Item = &'static Slot>) {
        fence(Ordering::SeqCst);
        slots.for_each(|slot| slot.run.shut_gate());
    }
}
