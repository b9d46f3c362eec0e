//! How owners begin and end, and with them the parcels that they are in.
//!
//! A new owner is in the search tree of its scope or its round, where threads find it to allocate.
//! When that scope is retired or that round ends, only its live blocks and threads' caches keep it,
//! and it is reused after the last. Any thread may add an owner to a tree; if two race, the loser
//! releases the one that it made. A record is set up before its count or a link to it is stored, and
//! both stores release.

use super::Records;
use crate::ledger::base::counter::{Link, same};
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::ref_count::{RefCount, pin};
use crate::ledger::base::search::{each, insert, search};
use crate::ledger::base::tag::ZoneAndKind;
use crate::ledger::counters::batch::Batch;
use crate::ledger::counters::lot::{Lot, LotMeter};
use crate::ledger::tree::records::{
    LotRecord, Node, Owner, OwnerRecord, Parcel, ParcelLot, ParcelRecord, Scope,
};
use crate::sync::{AtomicI64, Ordering};

/// The references that a search tree has to an owner. Blocks may be freed before their thread has
/// added them to the count, so one would not be enough.
pub(crate) const IN_TREE: i64 = 1 << 61;

/// Owners. The caller holds the scope and the parcel that it names.
impl Records {
    /// Finds or adds a scope's owner for a zone and a kind.
    #[inline(always)]
    pub(crate) fn owner_in_scope(
        &mut self,
        scope: &'static Scope,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let is_wanted = |owner: &Owner| owner.zone_and_kind() == pair;
        search(&scope.owners, pair.0.into(), is_wanted)
            .or_else(|_| self.add_owner_in_scope(scope, pair))
    }

    #[inline(always)]
    fn add_owner_in_scope(
        &mut self,
        scope: &'static Scope,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let (new, is_wanted) =
            (self.add_owner(Some(scope), pair)?, |it: &Owner| it.zone_and_kind() == pair);
        Ok(self.kept(new, insert(&scope.owners, pair.0.into(), is_wanted, new)))
    }

    /// Finds or adds one thread's owner in a parcel's round, which the caller has pinned.
    pub(crate) fn owner_in_parcel(
        &mut self,
        (parcel, round): (&'static Parcel, &'static Owner),
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
        batch: &'static Batch,
    ) -> Result<&'static Owner, NoMemory> {
        let node = scope.and_then(|scope| scope.node.get());
        let key = u64::from(pair.0) | node.map_or(0, |node| u64::from(node.number) << 32);
        let is_wanted = |owner: &Owner| {
            let thread = owner.lot_meter().and_then(|meter| meter.batch.get());
            owner.zone_and_kind() == pair
                && same(owner.node.get(), node)
                && same(thread, Some(batch))
        };
        search(round.members(), key, is_wanted).or_else(|_| {
            let new = self.add_owner(scope, pair)?;
            self.add_lot(new, Some((parcel, batch)))
                .inspect_err(|_| self.release_owner(new, IN_TREE))?;
            Ok(self.kept(new, insert(round.members(), key, is_wanted, new)))
        })
    }

    /// Returns the owner that won a race to be inserted, and releases `new` if that lost.
    fn kept(&mut self, new: &'static Owner, found: &'static Owner) -> &'static Owner {
        if !std::ptr::eq(new, found) {
            self.release_owner(new, IN_TREE);
        }
        found
    }

    fn add_owner(
        &mut self,
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let owner =
            self.slabs.owners.take(&mut self.spare.owners, self.memory, OwnerRecord::new)?;
        Self::open(owner, scope, pair, IN_TREE);
        Ok(owner)
    }

    fn open(owner: &Owner, scope: Option<&'static Scope>, pair: ZoneAndKind, refs: i64) {
        owner.node.set(scope.and_then(|scope| scope.node.get()).inspect(|node| node.refs.add(1)));
        owner.zone_and_kind.set(pair.0.into());
        owner.was_evicted.store(false, Ordering::Relaxed);
        owner.refs.set(refs);
    }

    fn add_lot(
        &mut self,
        owner: &Owner,
        opener: Option<(&'static Parcel, &'static Batch)>,
    ) -> Result<(), NoMemory> {
        let make = || LotRecord { lot: Lot::new(), meter: Link::null(), parcel: Link::null() };
        let lot = self.slabs.lots.take(&mut self.spare.lots, self.memory, make)?;
        lot.lot.reset();
        lot.parcel.set(opener.map(|(parcel, _)| parcel).inspect(|parcel| parcel.refs.add(1)));
        owner.lot.set(Some(lot));
        if let Some((_, batch)) = opener {
            let spare = &mut self.spare.lot_meters;
            let meter = self.slabs.lot_meters.take(spare, self.memory, LotMeter::new)?;
            meter.reset(batch);
            lot.meter.set(Some(meter));
        }
        Ok(())
    }

    fn release_lot_meter(&mut self, lot: &ParcelLot) {
        if let Some(meter) = lot.meter.get() {
            lot.meter.set(None);
            self.slabs.lot_meters.give(&mut self.spare.lot_meters, meter);
        }
    }

    /// Empties a search tree that nobody can search any more. `shorten` gets the node link of each
    /// owner that outlives the tree.
    #[inline(always)]
    pub(super) fn release_tree(
        &mut self,
        root: &Link<Owner>,
        mut shorten: impl FnMut(&mut Self, &'static Link<Node>),
    ) {
        each(
            root,
            #[inline(always)]
            move |owner| {
                owner.branches.iter().for_each(|branch| branch.set(None));
                if owner.refs.get() > IN_TREE {
                    shorten(self, &owner.node);
                }
                self.release_owner(owner, IN_TREE);
            },
        );
        root.set(None);
    }

    /// Empties a round's tree. The owners that outlive it count no more allocations, so their meters
    /// go at once.
    fn release_members(&mut self, round: &Owner) {
        each(round.members(), |owner| _ = owner.lot.get().inspect(|it| self.release_lot_meter(it)));
        self.release_tree(round.members(), |records, link| records.shorten(link, None));
    }

    #[inline]
    pub(crate) fn release_owner(&mut self, owner: &'static Owner, refs: i64) {
        if owner.refs.release(refs) {
            self.close(owner);
            self.slabs.owners.give(&mut self.spare.owners, owner);
        }
    }

    #[inline(always)]
    fn close(&mut self, owner: &Owner) {
        // This is a swap, because a thread that came by a corrupt tag may be shortening the link.
        if owner.node.get().is_some() {
            owner.node.swap(None).inspect(|node| self.release_node(node));
        }
        owner.lot.get().inspect(|lot| self.close_lot(owner, lot));
    }

    #[inline(never)]
    fn close_lot(&mut self, owner: &Owner, lot: &'static ParcelLot) {
        owner.lot.set(None);
        self.release_lot_meter(lot);
        lot.parcel.get().inspect(|parcel| self.release_parcel(parcel));
        self.slabs.lots.give(&mut self.spare.lots, lot);
    }
}

/// Parcels.
impl Records {
    /// Makes a parcel with one handle.
    pub(crate) fn add_parcel(&mut self) -> Result<&'static Parcel, NoMemory> {
        let make = || ParcelRecord {
            handles: RefCount::new(),
            refs: RefCount::new(),
            round: Link::null(),
            bytes: AtomicI64::new(0),
        };
        let round = self.add_round(None, ZoneAndKind(0))?;
        let parcel = self.slabs.parcels.take(&mut self.spare.parcels, self.memory, make);
        let parcel = parcel.inspect_err(|_| self.release_round(round))?;
        parcel.bytes.store(0, Ordering::Relaxed);
        parcel.round.set(Some(round));
        parcel.refs.set(1);
        parcel.handles.set(1);
        Ok(parcel)
    }

    /// Ends a parcel whose last handle has gone. Its round stays, for the blocks that it holds.
    pub(crate) fn end_parcel(&mut self, parcel: &'static Parcel) {
        parcel.round.get().inspect(|round| self.release_members(round));
        self.release_parcel(parcel);
    }

    fn release_parcel(&mut self, parcel: &'static Parcel) {
        if parcel.refs.release(1) {
            parcel.round.swap(None).inspect(|round| self.release_round(round));
            self.slabs.parcels.give(&mut self.spare.parcels, parcel);
        }
    }

    /// Makes a round with one reference, whose blocks this zone and scope hold.
    pub(crate) fn add_round(
        &mut self,
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let round =
            self.slabs.rounds.take(&mut self.spare.rounds, self.memory, OwnerRecord::new)?;
        Self::open(round, scope, pair, 1);
        self.add_lot(round, None).inspect_err(|_| self.release_round(round))?;
        Ok(round)
    }

    /// Pins a parcel's present round, until [`Self::release_round`].
    pub(crate) fn pin_round(&mut self, parcel: &Parcel) -> Option<&'static Owner> {
        pin(&parcel.round, |round| &round.refs, |round| self.release_round(round))
    }

    pub(crate) fn release_round(&mut self, round: &'static Owner) {
        if round.refs.release(1) {
            self.release_members(round);
            self.close(round);
            self.slabs.rounds.give(&mut self.spare.rounds, round);
        }
    }
}
