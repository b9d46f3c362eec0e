//! A thread's cache of the owners that it has lately used, by tag.
//!
//! An entry says where an owner's frees are counted, and keeps those counters. It also keeps
//! references to the owner on the thread's behalf: each free adds its block's, each allocation takes
//! one, and only what is left goes back when the entry makes way for another.

use super::claims::{Claims, hold};
use super::counting::Accounts;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::word::Own;
use crate::ledger::counters::lot::Lot;
use crate::ledger::tree::records::{Owner, ParcelLot};
use crate::sync::sized;

const ENTRIES: usize = sized(256, 2);

/// How many references an entry takes at once, for allocations to come.
const ADVANCE: i64 = 1 << 40;

#[derive(Clone, Copy)]
pub(super) struct Cached {
    pub(super) owner: &'static Owner,
    pub(super) accounts: Accounts,
    /// The round that holds the blocks, if they have been adopted. The entry has pinned it.
    pub(super) round: Option<&'static Owner>,
}

impl Cached {
    /// For an owner in a parcel: its own lot, and the one that has its blocks.
    #[inline]
    pub(super) fn lots(&self) -> Option<(&'static ParcelLot, &'static Lot)> {
        let own = self.owner.lot.get()?;
        Some((own, &self.round.and_then(|round| round.lot.get()).unwrap_or(own).lot))
    }
}

struct Entry {
    number: Own<u32>,
    refs: Own<i64>,
    cached: Own<Option<Cached>>,
}

/// It has no entries until the thread first meets an owner.
#[derive(Default)]
pub(super) struct OwnerCache(&'static [Entry]);

impl OwnerCache {
    #[inline(always)]
    fn find(&self, number: u32) -> Option<(&'static Entry, Cached)> {
        let entry = self.0.get(number as usize % ENTRIES)?;
        Some((entry, entry.cached.get().filter(|_| entry.number.get() == number)?))
    }

    #[inline(always)]
    pub(super) fn get(&self, number: u32) -> Option<Cached> {
        self.find(number).map(|(_, cached)| cached)
    }

    /// Takes over the references of freed blocks, if the owner is in the cache.
    #[inline(always)]
    pub(super) fn get_for_free(&self, number: u32, blocks: i64) -> Option<Cached> {
        let (entry, cached) = self.find(number)?;
        entry.refs.set(entry.refs.get() + blocks);
        Some(cached)
    }

    /// Makes sure that [`Self::insert`] has a place.
    #[inline]
    pub(super) fn reserve(&mut self, claims: &Claims) -> Result<(), NoMemory> {
        if self.0.is_empty() {
            let entry =
                |_| Entry { number: Own::new(0), refs: Own::new(0), cached: Own::new(None) };
            self.0 = claims.records.memory.keep_array::<_, ENTRIES>(entry)?;
        }
        Ok(())
    }

    /// Puts in an owner that the caller keeps alive, with a hold on its counters and the references
    /// of so many freed blocks, or less those of allocated ones.
    #[inline]
    pub(super) fn insert(&self, claims: &mut Claims, cached: Cached, blocks: i64) {
        let Some(entry) = self.0.get(cached.owner.number as usize % ENTRIES) else { return };
        let earlier = (entry.cached.get(), entry.refs.get());
        entry.number.set(cached.owner.number);
        entry.cached.set(Some(cached));
        entry.refs.set(0);
        add_refs(entry, cached.owner, blocks);
        release(claims, earlier);
    }

    /// Notes that the thread has stayed with an owner, and allocated so many blocks more than it freed.
    #[inline]
    pub(super) fn note_stay(
        &self,
        claims: &mut Claims,
        owner: &'static Owner,
        accounts: Accounts,
        blocks: i64,
    ) {
        match self.find(owner.number) {
            Some((entry, cached)) if cached.accounts == accounts => add_refs(entry, owner, -blocks),
            _ => {
                accounts.scope.map(hold);
                self.insert(claims, Cached { owner, accounts, round: None }, -blocks);
            }
        }
    }

    #[inline]
    pub(super) fn remove(&self, claims: &mut Claims, number: u32) {
        self.find(number).inspect(|(entry, _)| empty(claims, entry));
    }

    pub(super) fn clear(&self, claims: &mut Claims) {
        self.0.iter().for_each(|entry| empty(claims, entry));
    }
}

/// An entry always has a reference, so its owner's number stands for nothing else meanwhile.
#[inline]
fn add_refs(entry: &Entry, owner: &Owner, refs: i64) {
    let mut refs = entry.refs.get() + refs;
    if refs <= 0 {
        owner.refs.add(ADVANCE - refs);
        refs = ADVANCE;
    }
    entry.refs.set(refs);
}

fn empty(claims: &mut Claims, entry: &Entry) {
    let earlier = (entry.cached.get(), entry.refs.get());
    entry.cached.set(None);
    release(claims, earlier);
}

#[inline]
fn release(claims: &mut Claims, (cached, refs): (Option<Cached>, i64)) {
    if let Some(cached) = cached {
        claims.release(cached.accounts.scope);
        cached.round.inspect(|round| claims.records.release_round(round));
        claims.records.release_owner(cached.owner, refs);
    }
}
