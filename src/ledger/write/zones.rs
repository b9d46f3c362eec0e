//! One thread's counters for zones: finding them, opening them on first use, and closing them at
//! its exit.
//!
//! They also follow `reset_peaks`, which only raises the process's number of resets and alerts all
//! threads. Counters whose own number is behind have a peak from before the reset, and readers pass
//! over it. Their thread clears the peak and then stores the number, which releases, so a reader
//! that trusts the number finds no old peak.

use super::entered::EnteredAccounts;
use crate::ledger::base::counter::unlikely;
use crate::ledger::base::memory::{Memory, NoMemory};
use crate::ledger::base::search::each;
use crate::ledger::counters::batch::{Batch, ZONES};
use crate::ledger::counters::local::{LocalBalance, OtherThreads};
use crate::ledger::tree::zone::{ByZone, ZoneCounters, ZoneRecord};
use crate::sync::{Ordering, sized};
use std::iter::successors;

/// The size of the cache in front of the table.
const RECENT: usize = sized(16, 2);

pub(super) struct Zones {
    /// A direct-mapped cache: zones' numbers, and their open counters. The root's fill the empty
    /// slots.
    recent: ([u64; RECENT], [&'static ZoneCounters; RECENT]),
    pub(super) root: &'static ZoneCounters,
    table: &'static ByZone<ZoneCounters>,
    /// The head of the list of counters that this thread has used.
    open: Option<&'static ZoneCounters>,
    /// The number of resets of the peaks that the open counters have followed.
    resets: i64,
    memory: &'static Memory,
}

impl Zones {
    pub(super) fn new(
        root: &'static ZoneRecord,
        batch: &'static Batch,
        memory: &'static Memory,
    ) -> Result<Self, NoMemory> {
        let table: &ByZone<ZoneCounters> = memory.leak_page()?;
        let root = table.find_or_insert(0, memory, || add(root, None, batch, memory))?;
        Ok(Self { recent: ([0; _], [root; _]), root, table, open: None, resets: 0, memory })
    }

    pub(super) fn start(&mut self, resets: i64) {
        self.resets = resets;
        self.begin(self.root);
    }

    /// Publishes everything at the thread's exit, so that the bound counts only living threads. No
    /// zone is entered.
    pub(super) fn finish(&mut self) {
        for counters in self.all_open() {
            counters.subtree.get().inspect(|all| all.go_idle());
            counters.own.go_idle();
            each(&counters.census, |part| part.publish(None));
            counters.is_open.set(false);
        }
        (self.recent, self.open) = (([0; _], [self.root; _]), None);
    }

    /// The counters of a zone that the thread has used before. Any number is safe.
    #[inline(always)]
    pub(super) fn find(&mut self, zone: impl Into<u64>) -> Option<&'static ZoneCounters> {
        let (zone, (numbers, recent)) = (zone.into(), &mut self.recent);
        let index = zone as usize % RECENT;
        if numbers[index] == zone {
            return Some(recent[index]);
        }
        unlikely();
        let counters = self.table.find(zone.try_into().ok()?).filter(|it| it.is_open.get())?;
        (numbers[index], recent[index]) = (zone, counters);
        Some(counters)
    }

    /// Opens the counters of any zone and its ancestors. They are valid until [`Self::finish`].
    #[cold]
    pub(super) fn open(
        &mut self,
        zone: &'static ZoneRecord,
        entered: &mut EnteredAccounts,
    ) -> Result<&'static ZoneCounters, NoMemory> {
        let (None, Some(parent)) = (self.find(zone.id), zone.parent) else {
            return Ok(self.find(zone.id).unwrap_or(self.root));
        };
        let parent = self.open(parent, entered)?;
        if parent.subtree.get().is_none() {
            let all = self.memory.leak(LocalBalance::new(&parent.zone.account, ZONES))?;
            entered.outside_zones(|| {
                all.split_from(&parent.own);
                parent.subtree.set(Some(all));
                parent.zone.is_split.store(true, Ordering::Relaxed);
            });
        }
        let make = || add(zone, Some(parent), entered.batch, self.memory);
        let counters = self.table.find_or_insert(zone.id as usize, self.memory, make)?;
        self.begin(counters);
        Ok(counters)
    }

    fn begin(&mut self, counters: &'static ZoneCounters) {
        self.catch_up(counters);
        counters.is_open.set(true);
        counters.next_open.set(self.open.replace(counters));
    }

    /// Forgets the peaks from before a reset.
    pub(super) fn follow_resets(&mut self, resets: i64, entered: &mut EnteredAccounts) {
        if std::mem::replace(&mut self.resets, resets) != resets {
            entered.outside_zones(|| self.all_open().for_each(|counters| self.catch_up(counters)));
        }
    }

    /// Refreshes what the counters know of other threads, and clears their peak if there has been a
    /// reset. A stale view would bring an old peak back. The peak is cleared before readers are
    /// told to trust it.
    fn catch_up(&self, counters: &'static ZoneCounters) {
        counters.all().refresh_others(OtherThreads::default());
        if self.resets != 0 {
            counters.all().underestimate_others();
        }
        if counters.resets.get() != self.resets {
            counters.all().peak.set(0);
            counters.resets.set(self.resets);
        }
    }

    fn all_open(&self) -> impl Iterator<Item = &'static ZoneCounters> + use<> {
        successors(self.open, |counters| counters.next_open.get())
    }
}

fn add(
    zone: &'static ZoneRecord,
    parent: Option<&'static ZoneCounters>,
    batch: &'static Batch,
    memory: &Memory,
) -> Result<&'static ZoneCounters, NoMemory> {
    let counters = memory.leak(ZoneCounters::new(zone, parent))?;
    counters.own.batch.set(Some(batch));
    let is_first = zone.counters.add(counters, memory)?;
    if !is_first {
        zone.account.add_part();
    }
    Ok(counters)
}
