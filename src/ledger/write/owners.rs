//! A thread's direct-mapped cache of the owners that it has lately used, by tag.
//!
//! An entry says where an owner's frees are counted, and holds those counters. It also batches the
//! owner's reference count: each live block has one reference, so a free adds one to the entry and
//! an allocation takes one from it. Only the remainder goes back to the shared count, when the
//! entry is evicted.

use super::accounts::Accounts;
use super::held_scopes::{HeldScopes, hold};
use crate::ledger::base::counter::ThreadCell;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::{Meaning, Tag};
use crate::ledger::counters::lot::Lot;
use crate::ledger::tree::lifetimes::owners::IN_TREE;
use crate::ledger::tree::records::{Owner, ParcelLot};
use crate::sync::{Ordering, sized};

/// The cache's first size. It is small, since each entry can keep a retired scope's records from
/// being reused.
const FEW: usize = sized(64, 1);
/// The size that the cache grows to once most of its misses are for owners that it has evicted.
const MANY: usize = sized(2048, 2);

/// How many references an entry takes at once, for allocations to come.
const PREPAID_REFS: i64 = 1 << 40;

#[derive(Clone, Copy)]
pub(super) struct CachedOwner {
    pub(super) owner: &'static Owner,
    pub(super) accounts: Accounts,
    /// The round that holds the blocks, if they have been adopted. The entry has pinned it.
    pub(super) round: Option<&'static Owner>,
}

impl CachedOwner {
    /// For an owner in a parcel: its own lot, and the lot that has its blocks now.
    #[inline]
    pub(super) fn lots(&self) -> Option<(&'static ParcelLot, &'static Lot)> {
        let own = self.owner.lot.get()?;
        Some((own, &self.round.and_then(|round| round.lot.get()).unwrap_or(own).lot))
    }
}

#[repr(align(64))]
pub(super) struct Entry {
    /// The owner's tag, unless it is in a parcel, whose frees need more than counting.
    plain_tag: ThreadCell<Tag>,
    /// The references to the owner that this entry has.
    refs: ThreadCell<i64>,
    /// The owner's whole count when the entry last looked. If `refs` reaches that, no block is
    /// left.
    all_refs: ThreadCell<i64>,
    cached: ThreadCell<Option<CachedOwner>>,
}

impl Entry {
    fn new() -> Self {
        Self {
            plain_tag: ThreadCell::new(Tag::NONE),
            refs: ThreadCell::new(0),
            all_refs: ThreadCell::new(0),
            cached: ThreadCell::new(None),
        }
    }

    /// Takes over the references of freed blocks. Returns whether they seem to be the owner's last.
    #[inline(always)]
    pub(super) fn note_freed(&self, blocks: i64) -> bool {
        self.refs.set(self.refs.get() + blocks);
        self.refs.get() == self.all_refs.get()
    }
}

/// The cache, which has no entries until the thread first meets an owner.
#[derive(Default)]
pub(super) struct OwnerCache {
    /// The entries, of which there are a power of two.
    entries: &'static [Entry],
    /// How many more of the recent misses were for evicted owners than for new ones.
    reloads: usize,
}

impl OwnerCache {
    #[inline(always)]
    fn entry(&self, number: u32) -> Option<&'static Entry> {
        self.entries.get(number as usize & self.entries.len().wrapping_sub(1))
    }

    #[inline(always)]
    fn find(&self, number: u32) -> Option<(&'static Entry, CachedOwner)> {
        let entry = self.entry(number)?;
        Some((entry, entry.cached.get().filter(|cached| cached.owner.number == number)?))
    }

    #[inline(always)]
    pub(super) fn get(&self, number: u32) -> Option<CachedOwner> {
        self.find(number).map(|(_, cached)| cached)
    }

    /// The accounts and the entry for a tag, if its owner is in the cache and in no parcel.
    #[inline(always)]
    pub(super) fn get_plain(&self, tag: Tag) -> Option<(Accounts, &'static Entry)> {
        let entry = self.entry(tag.0 as u32).filter(|entry| entry.plain_tag.get() == tag)?;
        Some((entry.cached.get()?.accounts, entry))
    }

    /// Looks up an owner, and takes over the references of so many freed blocks.
    /// [`Self::remove_if_unused`] must follow.
    #[inline(always)]
    pub(super) fn get_for_free(&self, number: u32, blocks: i64) -> Option<CachedOwner> {
        let (entry, cached) = self.find(number)?;
        entry.note_freed(blocks);
        Some(cached)
    }

    /// Makes sure that [`Self::insert`] has a place.
    #[inline(always)]
    pub(super) fn reserve(&mut self, held: &mut HeldScopes) -> Result<(), NoMemory> {
        let len = self.entries.len();
        if self.reloads >= len && len < MANY { self.grow(held) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, held: &mut HeldScopes) -> Result<(), NoMemory> {
        let memory = held.records.memory;
        let entry = |_| Entry::new();
        if self.entries.is_empty() {
            self.entries = memory.leak_array::<_, FEW>(entry)?;
        } else if let Ok(entries) = memory.leak_array::<_, MANY>(entry) {
            self.clear(held);
            self.entries = entries;
        }
        self.reloads = 0;
        Ok(())
    }

    /// Puts in an owner that the caller keeps alive, and takes over a hold on its counters.
    /// `blocks` is how many blocks were freed, or negative for allocated ones.
    #[inline(always)]
    pub(super) fn insert(&mut self, held: &mut HeldScopes, cached: CachedOwner, blocks: i64) {
        let owner = cached.owner;
        let Some(entry) = self.entry(owner.number) else { return };
        // An owner in a parcel is put in again after each adoption, whatever the cache's size.
        let is_reload = owner.was_evicted.load(Ordering::Relaxed) && owner.lot.get().is_none();
        self.reloads = if is_reload { self.reloads + 1 } else { self.reloads.saturating_sub(1) };
        let (earlier, refs) = (entry.cached.get(), entry.refs.get());
        entry.plain_tag.set(owner.lot.get().map_or(owner.tag(), |_| Tag::NONE));
        entry.cached.set(Some(cached));
        entry.refs.set(0);
        add_refs(entry, owner, blocks);
        entry.all_refs.set(owner.refs.get());
        // This comes last, since the evicted owner may be the same one.
        if let Some(earlier) = earlier {
            earlier.owner.was_evicted.store(true, Ordering::Relaxed);
            release(held, earlier, refs);
        }
    }

    /// Records a visit to an owner, in which the thread allocated so many blocks more than it
    /// freed.
    #[inline(always)]
    pub(super) fn note_visit(
        &mut self,
        held: &mut HeldScopes,
        owner: &'static Owner,
        accounts: Accounts,
        blocks: i64,
    ) {
        match self.find(owner.number) {
            Some((entry, cached)) if cached.accounts == accounts => add_refs(entry, owner, -blocks),
            _ => self.note_first_visit(held, owner, accounts, blocks),
        }
    }

    #[inline(never)]
    fn note_first_visit(
        &mut self,
        held: &mut HeldScopes,
        owner: &'static Owner,
        accounts: Accounts,
        blocks: i64,
    ) {
        accounts.scope.map(hold);
        self.insert(held, CachedOwner { owner, accounts, round: None }, -blocks);
    }

    /// Evicts the tag's owner if it has no more blocks.
    #[inline]
    pub(super) fn remove_if_unused(&self, held: &mut HeldScopes, tag: Tag) {
        let Meaning::Scoped(number) = tag.meaning() else { return };
        self.entry(number).inspect(|entry| evict_if_unused(held, entry));
    }

    /// Updates an owner's entry when its scope has lost its last handle. If the scope
    /// `is_retiring`, the frees of blocks that outlive it count for its parent from now on.
    #[inline(always)]
    pub(super) fn end_scope(&self, held: &mut HeldScopes, owner: &Owner, is_retiring: bool) {
        let Some((entry, mut cached)) = self.find(owner.number) else { return };
        entry.all_refs.set(owner.refs.get() - IN_TREE);
        if !is_retiring || entry.note_freed(0) {
            return evict(held, entry);
        }
        let counters = cached.accounts.scope;
        cached.accounts.scope = counters.and_then(|counters| counters.parent.get()).map(hold);
        entry.cached.set(Some(cached));
        held.release(counters);
    }

    pub(super) fn clear(&self, held: &mut HeldScopes) {
        self.entries.iter().for_each(|entry| evict(held, entry));
    }
}

/// Adds to an entry's references, and takes more from the owner if they run out. An entry always
/// has one, so its owner's number is not reused meanwhile.
#[inline]
fn add_refs(entry: &Entry, owner: &Owner, refs: i64) {
    let mut refs = entry.refs.get() + refs;
    if refs <= 0 {
        owner.refs.add(PREPAID_REFS - refs);
        refs = PREPAID_REFS;
    }
    entry.refs.set(refs);
}

#[inline(always)]
fn evict_if_unused(held: &mut HeldScopes, entry: &Entry) {
    if entry.cached.get().is_some_and(|cached| entry.refs.get() == cached.owner.refs.get()) {
        evict(held, entry);
    }
}

#[inline(always)]
fn evict(held: &mut HeldScopes, entry: &Entry) {
    if let Some(cached) = entry.cached.get() {
        entry.cached.set(None);
        release(held, cached, entry.refs.get());
    }
}

#[inline(always)]
fn release(held: &mut HeldScopes, cached: CachedOwner, refs: i64) {
    held.release(cached.accounts.scope);
    cached.round.inspect(|round| held.records.release_round(round));
    held.records.release_owner(cached.owner, refs);
}
