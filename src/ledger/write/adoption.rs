//! Moving a parcel's blocks to the accounts of whoever adopts it.
//!
//! A parcel's life is a series of *rounds*, each from one adoption to the next. Its blocks are in
//! [lots](crate::ledger::counters::lot): one for each zone, scope and thread that has allocated in
//! the round, and the round's own for those that were adopted at its start.
//!
//! An adopter swaps in a new round, and then seals the lots of the old one. It moves what they had
//! to the present round, as does any thread whose booking came after a seal. Blocks are moved in the
//! accounts before they are booked, so a later adopter can't move them on too early. Any number of
//! threads may do this at once: the swap gives each old round to one of them.

use super::accounts::Accounts;
use super::owners::CachedOwner;
use super::thread_counters::ThreadCounters;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::ZoneAndKind;
use crate::ledger::tree::records::{Owner, Parcel, Scope};
use crate::sync::{Ordering, fence};

impl ThreadCounters {
    /// Books a change in the owner's lot, if it is in a parcel. The change has been counted in
    /// `cached`'s accounts.
    #[inline(always)]
    pub(super) fn book(&mut self, cached: CachedOwner, change: Amount) {
        if let Some((own, lot)) = cached.lots()
            && let Some(parcel) = own.parcel.get()
        {
            parcel.bytes.fetch_add(change.bytes, Ordering::Relaxed);
            self.deliver(parcel, cached.accounts, lot.book(change));
        }
    }

    /// Books what an owner's lot meter shows. The caller has pinned the owner's round.
    pub(super) fn catch_up(&mut self, parcel: &'static Parcel, owner: &'static Owner) {
        let Some((lot, meter)) = owner.lot.get().zip(owner.lot_meter()) else { return };
        let change = meter.take_unbooked();
        if change != Amount::ZERO {
            parcel.bytes.fetch_add(change.bytes, Ordering::Relaxed);
            self.deliver_from(parcel, owner, lot.lot.book(change));
        }
    }

    /// The live bytes of a parcel, which the caller holds.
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
        // Booking first means that a reader of the parcel's bytes can't miss those of the old
        // round.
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

    /// Moves blocks from the accounts `from` to the parcel's last adopter. Without memory for
    /// counters they stay where they are.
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
