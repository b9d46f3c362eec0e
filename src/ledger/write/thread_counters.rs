//! A thread's counters, and how it finds those of any owner.

use super::accounts::Accounts;
use super::entered::EnteredAccounts;
use super::held_scopes::HeldScopes;
use super::owners::{CachedOwner, OwnerCache};
use super::zones::Zones;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::records::Owner;
use crate::ledger::tree::zone::ZoneCounters;

/// A thread's counters, and the ways to find them.
pub(super) struct ThreadCounters {
    pub(super) ledger: &'static Ledger,
    pub(super) entered: EnteredAccounts,
    pub(super) zones: Zones,
    pub(super) held: HeldScopes,
    pub(super) owners: OwnerCache,
}

impl ThreadCounters {
    /// The thread's counters for a zone, opened if need be. `None` for a number from a corrupt tag.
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

    /// The accounts that an owner names, whatever has been adopted, with a hold on the scope's
    /// counters.
    #[inline]
    pub(super) fn hold_accounts(&mut self, owner: &'static Owner) -> Result<Accounts, NoMemory> {
        let zone = self.zone(owner.zone_and_kind().zone())?.unwrap_or(self.zones.root);
        Ok(Accounts { zone, scope: self.held.hold_nearest(&owner.node)? })
    }

    /// Puts the owner of a live block in the cache, with the references of so many freed blocks.
    /// `None` for a number from a corrupt tag.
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

    /// Where an owner's blocks are counted now. The answer holds until the cache next changes.
    pub(super) fn find(&mut self, number: u32) -> Result<Option<CachedOwner>, NoMemory> {
        let is_valid = |cached: &CachedOwner| cached.lots().is_none_or(|(_, lot)| !lot.is_sealed());
        self.owners
            .get(number)
            .filter(is_valid)
            .map_or_else(|| self.cache(number, 0), |it| Ok(Some(it)))
    }
}
