//! The value that holds everything, and the settings that reach all threads.
//!
//! Any thread may change a setting. It stores the new value, passes a SeqCst fence, and alerts
//! every batch. A new thread adds its batch, passes a fence, and reads the settings. So either the
//! change finds the batch, or the thread finds the change.

use super::catch_all::CatchAll;
use super::lifetimes::Slabs;
use super::records::Scope;
use super::zone::{ByZone, ZoneRecord};
use crate::ledger::base::counter::{Counter, Link};
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::base::memory::{Memory, NoMemory, Page};
use crate::ledger::base::slab::{LocalFreeList, Slab};
use crate::ledger::base::tag_table::TagTable;
use crate::ledger::counters::account::Budget;
use crate::ledger::counters::batch::Batch;
use crate::ledger::counters::peak::ProcessPeak;
use crate::ledger::counters::recent_high::RecentHigh;
use crate::sync::{AtomicBool, AtomicI64, Ordering, constructor, fence, sized};

/// All the counters of one process.
pub(crate) struct Ledger {
    root: ZoneRecord,
    pub(crate) peak: ProcessPeak,
    pub(crate) recent_high: RecentHigh,
    /// The newest of the open catch-alls.
    pub(crate) catch_all: Link<CatchAll>,
    /// Relaxed: a change reaches a thread through an alert.
    is_census_on: AtomicBool,
    /// Whether every block so far has come from an exact allocator. A program may call one by hand
    /// beside one that is not. Relaxed: it is cleared before any other is counted, and read after a
    /// count has been seen.
    is_exact: AtomicBool,
    /// How many census generations have ended. Relaxed: all that matters is that it never goes back
    /// along a chain of events.
    generation: AtomicI64,
    /// Every thread's batch. They lie side by side, because at the same offset in each thread's
    /// part of the heap they would evict one another from a reader's cache.
    batches: Slab<Batch, { sized(8, 1) }>,
    /// All zones but the root.
    zones: ByZone<ZoneRecord>,
    last_zone: Counter,
    pub(crate) slabs: Slabs,
    pub(crate) tags: TagTable,
    pub(crate) memory: Memory,
}

impl Ledger {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                root: ZoneRecord::new(0, None, ""),
                peak: ProcessPeak::new(),
                recent_high: RecentHigh::new(),
                catch_all: Link::null(),
                is_census_on: AtomicBool::new(false),
                is_exact: AtomicBool::new(true),
                generation: AtomicI64::new(0),
                batches: Slab::new(),
                zones: Page::new(),
                last_zone: Counter::new(0),
                slabs: Slabs::new(),
                tags: TagTable::new(),
                memory: Memory::new(),
            }
        }
    }

    pub(crate) const fn root(&self) -> &ZoneRecord {
        &self.root
    }

    /// Adds a zone. Callers take turns.
    pub(crate) fn add_zone(
        &self,
        parent: &'static ZoneRecord,
        name: &'static str,
    ) -> Result<&'static ZoneRecord, NoMemory> {
        let id = self.last_zone.get() + 1;
        let make = || self.memory.leak(ZoneRecord::new(id as u32, Some(parent), name));
        let zone = self.zones.find_or_insert(id as usize, &self.memory, make)?;
        self.last_zone.set(id);
        Ok(zone)
    }

    /// The zone with this number. Any number is safe, also one from a corrupt tag.
    #[inline]
    pub(crate) fn zone(&'static self, id: u32) -> Option<&'static ZoneRecord> {
        if id == 0 { Some(&self.root) } else { self.zones.find(id as usize) }
    }

    /// Every zone, by number.
    pub(crate) fn zones(&'static self) -> impl Iterator<Item = &'static ZoneRecord> {
        (0..=self.last_zone.read() as u32).map_while(|id| self.zone(id))
    }

    /// Adds a batch for one more thread. It starts out alerted, so it misses no setting.
    pub(crate) fn add_batch(&self) -> Result<&'static Batch, NoMemory> {
        let batch =
            self.batches.take(&mut LocalFreeList::<_>::default(), &self.memory, Batch::new)?;
        // Pairs with the fence in `alert_all`: either that finds the batch, or its thread the setting.
        fence(Ordering::SeqCst);
        Ok(batch)
    }

    /// Every batch, including those that no thread has had yet.
    pub(crate) fn batches(&self) -> impl Iterator<Item = &'static Batch> {
        self.batches.iter().map(|batch| &**batch)
    }

    /// Makes each thread's next event look at the settings.
    pub(crate) fn alert_all(&self) {
        fence(Ordering::SeqCst);
        self.batches().for_each(Batch::alert);
    }

    pub(crate) fn set_census(&self, on: bool) {
        self.is_census_on.store(on, Ordering::Relaxed);
        self.alert_all();
    }

    pub(crate) fn is_census_on(&self) -> bool {
        self.is_census_on.load(Ordering::Relaxed)
    }

    /// Records whether the allocator of a new block is exact. It must precede the counting of that
    /// block.
    #[inline(always)]
    pub(crate) fn note_allocator(&self, exact: bool) {
        if !exact && self.is_exact() {
            self.is_exact.store(false, Ordering::Relaxed);
        }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.is_exact.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn generation(&self) -> i64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// Starts the next generation. Callers take turns with each other and with the census's
    /// readers.
    pub(crate) fn end_generation(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn set_zone_budget(&self, zone: &ZoneRecord, budget: Budget, bytes: Option<u64>) {
        zone.account.set_limit(budget, bytes);
        if matches!(budget, Budget::Hard) {
            self.alert_all();
        }
    }

    /// Gives back what vanished threads had reserved under budgets, in a forked child.
    pub(crate) fn forget_reservations(&'static self) {
        if self.batches().any(|batch| batch.is_reserving.read() != 0) {
            self.zones().for_each(|zone| zone.account.forget_reservations());
            self.slabs.all_scopes().for_each(|scope| scope.owned.forget_reservations());
            self.batches().for_each(|batch| batch.is_reserving.set(0));
        }
    }
}

/// A scope's budgets. The caller has a reference to the scope.
impl Scope {
    pub(crate) fn set_budget(&self, budget: Budget, bytes: Option<u64>) {
        self.look_for_trip();
        self.owned.set_limit(budget, bytes);
        // Pairs with the fence before a thread first enters its counters: either it is found here,
        // or it sees the limit.
        fence(Ordering::SeqCst);
        self.counters().filter_map(|counters| counters.listing.holder.get()).for_each(Batch::alert);
        self.look_for_trip();
    }

    /// Trips the scope if its live bytes are above a budget now.
    #[inline]
    pub(crate) fn look_for_trip(&self) {
        let limit = self.owned.lowest_limit();
        if limit != UNLIMITED
            && self.owned.tripped().is_none()
            && let Some(live) = self.owned.live_above(limit, || self.parts())
        {
            self.owned.trip(limit, live);
        }
    }
}
