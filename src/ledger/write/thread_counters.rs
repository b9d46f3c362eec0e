//! Finding the accounts of any owner, and moving a parcel's blocks between accounts.
//!
//! An adopter starts a new round, which it holds, and then seals the lots of the old one. It delivers
//! what they had to the present round, as does any thread whose booking came after a seal. Blocks are
//! moved in the accounts before they are booked, so a later adopter can't move them on too early.

use super::accounts::Accounts;
use super::entered::EnteredAccounts;
use super::held_scopes::HeldScopes;
use super::owners::{CachedOwner, OwnerCache};
use super::zones::Zones;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::ZoneAndKind;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::records::{Owner, Parcel, Scope};
use crate::ledger::tree::zone::ZoneCounters;
use crate::sync::{Ordering, fence};

/// A thread's counters, and the ways to find them.
pub(super) struct ThreadCounters {
    pub(super) ledger: &'static Ledger,
    pub(super) entered: EnteredAccounts,
    pub(super) zones: Zones,
    pub(super) held: HeldScopes,
    pub(super) owners: OwnerCache,
}

impl ThreadCounters {
    /// `None` for a number from a garbled tag.
    #[inline(always)]
    pub(super) fn zone(&mut self, id: u32) -> Result<Option<&'static ZoneCounters>, NoMemory> {
        match self.zones.find(id) {
            Some(zone) => Ok(Some(zone)),
            None => self
                .ledger
                .zone(id)
                .map(|zone| self.zones.open(zone, &mut self.entered))
                .transpose(),
        }
    }

    /// An owner's own accounts, with a hold on the scope's counters.
    #[inline]
    fn hold_accounts(&mut self, owner: &'static Owner) -> Result<Accounts, NoMemory> {
        let zone = self.zone(owner.zone_and_kind().zone())?.unwrap_or(self.zones.root);
        Ok(Accounts { zone, scope: self.held.hold_nearest(&owner.node)? })
    }

    /// Puts the owner of a live block in the cache, with the references of so many freed blocks.
    /// `None` for a number from a garbled tag.
    #[inline(never)]
    pub(super) fn cache(
        &mut self,
        number: u32,
        blocks: i64,
    ) -> Result<Option<CachedOwner>, NoMemory> {
        let Some(owner) = self.ledger.slabs.owners.get(number).filter(|it| it.refs.get() > 0)
        else {
            return Ok(None);
        };
        self.owners.reserve(&mut self.held)?;
        let parcel = owner.lot.get().filter(|it| it.lot.is_sealed()).and_then(|it| it.parcel.get());
        let round = parcel.and_then(|parcel| self.held.records.pin_round(parcel));
        let accounts = self.hold_accounts(round.unwrap_or(owner));
        let accounts = accounts
            .inspect_err(|_| _ = round.inspect(|it| self.held.records.release_round(it)))?;
        let cached = CachedOwner { owner, accounts, round };
        self.owners.insert(&mut self.held, cached, blocks);
        Ok(Some(cached))
    }

    /// Where an owner's blocks are now. It stays so until the cache next changes.
    pub(super) fn find(&mut self, number: u32) -> Result<Option<CachedOwner>, NoMemory> {
        let is_valid = |cached: &CachedOwner| cached.lots().is_none_or(|(_, lot)| !lot.is_sealed());
        self.owners
            .get(number)
            .filter(is_valid)
            .map_or_else(|| self.cache(number, 0), |it| Ok(Some(it)))
    }

    /// Books a change that has been counted in `cached`'s accounts, if its owner is in a parcel.
    #[inline(always)]
    pub(super) fn book(&mut self, cached: CachedOwner, change: Amount) {
        if let Some((own, lot)) = cached.lots()
            && let Some(parcel) = own.parcel.get()
        {
            parcel.bytes.fetch_add(change.bytes, Ordering::Relaxed);
            self.deliver(parcel, cached.accounts, lot.book(change));
        }
    }

    /// Books what a thread has allocated into an owner's lot and freed of it.
    pub(super) fn catch_up(&mut self, parcel: &'static Parcel, owner: &'static Owner) {
        let Some((lot, meter)) = owner.lot.get().zip(owner.lot_meter()) else { return };
        let change = meter.take_unbooked();
        if change != Amount::ZERO {
            parcel.bytes.fetch_add(change.bytes, Ordering::Relaxed);
            self.deliver_from(parcel, owner, lot.lot.book(change));
        }
    }

    /// The caller holds the parcel.
    pub(super) fn parcel_bytes(&mut self, parcel: &'static Parcel) -> u64 {
        if let Some(round) = self.held.records.pin_round(parcel) {
            each(round.members(), |owner| self.catch_up(parcel, owner));
            self.held.records.release_round(round);
        }
        parcel.bytes.load(Ordering::Relaxed).max(0) as u64
    }

    /// Moves all of a parcel's blocks to the thread's zone, and to `scope`. The caller holds both.
    pub(super) fn adopt(
        &mut self,
        parcel: &'static Parcel,
        scope: Option<&'static Scope>,
    ) -> Result<(), NoMemory> {
        // So that nobody who asks for its bytes meanwhile misses those of the old round.
        self.parcel_bytes(parcel);
        let pair = ZoneAndKind::new(self.entered.here.zone.id, 0);
        let new = self.held.records.add_round(scope, pair)?;
        let Some(old) = parcel.round.swap(Some(new)) else { return Ok(()) };
        // Pairs with the fence after a thread has started a lot's meter: either that is found running
        // here, or the thread sees that the round is over.
        fence(Ordering::SeqCst);
        each(old.members(), |owner| {
            let running = owner.lot_meter().filter(|it| it.meter.is_running());
            running.and_then(|it| it.batch.get()).inspect(|batch| batch.alert());
            self.catch_up(parcel, owner);
            self.seal(parcel, owner);
        });
        self.seal(parcel, old);
        self.held.records.release_round(old);
        Ok(())
    }

    fn seal(&mut self, parcel: &'static Parcel, owner: &'static Owner) {
        owner.lot.get().inspect(|lot| self.deliver_from(parcel, owner, lot.lot.seal()));
    }

    fn deliver_from(&mut self, parcel: &'static Parcel, owner: &'static Owner, amount: Amount) {
        if amount != Amount::ZERO
            && let Ok(from) = self.hold_accounts(owner)
        {
            self.deliver(parcel, from, amount);
            self.held.release(from.scope);
        }
    }

    /// Moves blocks from the accounts `from` to the parcel's holder. Without memory for counters
    /// they stay where they are.
    fn deliver(&mut self, parcel: &'static Parcel, mut from: Accounts, mut amount: Amount) {
        let mut held = None;
        while amount != Amount::ZERO
            && let Some(round) = self.held.records.pin_round(parcel)
        {
            let to = self.hold_accounts(round).ok().zip(round.lot.get());
            amount = to.map_or(Amount::ZERO, |(to, lot)| {
                self.entered.transfer(from, to, amount);
                to.look_for_trips();
                self.held.release(std::mem::replace(&mut held, to.scope));
                from = to;
                lot.lot.book(amount)
            });
            self.held.records.release_round(round);
        }
        self.held.release(held);
    }
}
