//! Where the records of scopes and parcels come from, and where they go back to. The two modules
//! below say when. Nothing here takes a lock or waits.

pub(crate) mod owners;
mod scopes;

use super::catch_all::CatchAllRecord;
use super::records::{
    LotRecord, NodeRecord, OwnerRecord, ParcelRecord, Scope, ScopeCountersRecord, ScopeRecord,
};
use crate::ledger::base::memory::Memory;
use crate::ledger::base::slab::{LocalFreeList, Slab};
use crate::ledger::counters::lot::LotMeter;
use crate::sync::{constructor, sized};

const FEW: usize = sized(4, 1);
const MANY: usize = sized(128, 1);

pub(crate) struct Slabs {
    /// Unlisted and listed scopes are apart, so that listing takes no time for the unlisted ones.
    scopes: [Slab<ScopeRecord, FEW>; 2],
    counters: Slab<ScopeCountersRecord, FEW>,
    nodes: Slab<NodeRecord, MANY>,
    pub(crate) owners: Slab<OwnerRecord, MANY>,
    /// Rounds are apart from the other owners, so that no corrupt tag can name one.
    rounds: Slab<OwnerRecord, FEW>,
    lots: Slab<LotRecord, FEW>,
    lot_meters: Slab<LotMeter, FEW>,
    parcels: Slab<ParcelRecord, FEW>,
    pub(crate) catch_alls: Slab<CatchAllRecord, FEW>,
}

impl Slabs {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                scopes: [Slab::new(), Slab::new()],
                counters: Slab::new(),
                nodes: Slab::new(),
                owners: Slab::new(),
                rounds: Slab::new(),
                lots: Slab::new(),
                lot_meters: Slab::new(),
                parcels: Slab::new(),
                catch_alls: Slab::new(),
            }
        }
    }

    /// Every scope's record, including the free ones.
    pub(crate) fn all_scopes(&self) -> impl Iterator<Item = &'static Scope> {
        self.scopes.iter().flat_map(Slab::iter)
    }

    /// How many records are not on their slab's shared free list. No thread may be at work.
    #[cfg(test)]
    #[allow(dead_code, reason = "the histories and the models compile this file in, and call it")]
    pub(crate) fn in_use(&self) -> usize {
        let scopes = self.scopes[0].in_use()
            + self.scopes[1].in_use()
            + self.counters.in_use()
            + self.nodes.in_use();
        scopes
            + self.owners.in_use()
            + self.rounds.in_use()
            + self.lots.in_use()
            + self.lot_meters.in_use()
            + self.parcels.in_use()
            + self.catch_alls.in_use()
    }

    /// Yields each listed scope that has a handle, with one more handle for the caller.
    pub(crate) fn listed_scopes(&self) -> impl Iterator<Item = &'static Scope> {
        self.scopes[1].iter().filter(|scope| scope.handles.try_add())
    }
}

#[derive(Default)]
struct FreeLists {
    scopes: [LocalFreeList<ScopeRecord>; 2],
    counters: LocalFreeList<ScopeCountersRecord>,
    nodes: LocalFreeList<NodeRecord>,
    /// Longer than the others, since a scope has an owner for each zone that it allocates in.
    owners: LocalFreeList<OwnerRecord, { sized(32, 1) }>,
    rounds: LocalFreeList<OwnerRecord>,
    lots: LocalFreeList<LotRecord>,
    lot_meters: LocalFreeList<LotMeter>,
    parcels: LocalFreeList<ParcelRecord>,
}

/// One thread's means of making records and of releasing them.
pub(crate) struct Records {
    pub(crate) slabs: &'static Slabs,
    pub(crate) memory: &'static Memory,
    spare: FreeLists,
}

impl Records {
    pub(crate) fn new(slabs: &'static Slabs, memory: &'static Memory) -> Self {
        Self { slabs, memory, spare: FreeLists::default() }
    }

    /// Gives the thread's free records back to the shared lists.
    pub(crate) fn give_all(&mut self) {
        let Self { slabs, spare, .. } = self;
        slabs
            .scopes
            .iter()
            .zip(&mut spare.scopes)
            .for_each(|(slab, free_list)| slab.give_all(free_list));
        slabs.counters.give_all(&mut spare.counters);
        slabs.nodes.give_all(&mut spare.nodes);
        slabs.owners.give_all(&mut spare.owners);
        slabs.rounds.give_all(&mut spare.rounds);
        slabs.lots.give_all(&mut spare.lots);
        slabs.lot_meters.give_all(&mut spare.lot_meters);
        slabs.parcels.give_all(&mut spare.parcels);
    }
}
