//! Where a thread's new blocks are counted: finding the owner and the counters for a place, and
//! entering them.

use super::thread_counters::ThreadCounters;
use crate::ledger::base::counter::{same, unlikely};
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::{KindId, Tag, ZoneAndKind};
use crate::ledger::tree::records::{Owner, Parcel, Scope, ScopeCounters};
use crate::ledger::tree::zone::ZoneCounters;
use crate::sync::{Ordering, fence};

/// All that decides a new block's owner, apart from the zone. The caller holds the scope and the
/// parcel for as long as the thread is there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub(crate) kind: KindId,
    pub(crate) scope: Option<&'static Scope>,
    pub(crate) parcel: Option<&'static Parcel>,
}

impl Place {
    /// Whether the place has no scope or parcel, so that tags need no owner record.
    #[inline(always)]
    pub(crate) fn is_bare(self) -> bool {
        self.scope.is_none() && self.parcel.is_none()
    }
}

/// The owner record that new blocks' tags name, while the thread is in a scope or a parcel.
#[derive(Clone, Copy)]
struct CurrentOwner {
    owner: &'static Owner,
    /// The batch's level in blocks when the thread arrived. The difference at leaving is added to
    /// the owner's references.
    blocks: i64,
    /// The parcel, if any, and its round, which is pinned.
    round: Option<(&'static Parcel, &'static Owner)>,
}

#[derive(Default)]
pub(super) struct Position {
    pub(super) place: Place,
    owner: Option<CurrentOwner>,
    /// The fewest scopes that have been entered at once, since they were last all left.
    least_depth: usize,
}

/// Each move may fail for lack of memory, and then leaves the thread in no scope or parcel.
impl Position {
    /// Changes the zone alone.
    #[inline(always)]
    pub(super) fn go_to_zone(
        &mut self,
        thread: &mut ThreadCounters,
        zone: &'static ZoneCounters,
    ) -> Result<(), NoMemory> {
        if std::ptr::eq(zone, thread.entered.here.zone) {
            return Ok(());
        }
        if self.owner.is_some() {
            unlikely();
            return Self::go_to_zone_in_scope(thread, zone, self);
        }
        thread.entered.batch.tag.set(Tag::unscoped(ZoneAndKind::new(zone.id, self.place.kind)));
        thread.entered.move_to_zone(zone);
        Ok(())
    }

    /// Changes the zone in a scope or a parcel. The arguments are in the order of `move_to_zone`'s,
    /// which spares every guard a shuffle of registers.
    #[inline(never)]
    fn go_to_zone_in_scope(
        thread: &mut ThreadCounters,
        zone: &'static ZoneCounters,
        this: &mut Self,
    ) -> Result<(), NoMemory> {
        let Place { kind, scope: Some(scope), parcel: None } = this.place else {
            return this.go(thread, zone, this.place);
        };
        let Ok(owner) = thread.held.records.owner_in_scope(scope, ZoneAndKind::new(zone.id, kind))
        else {
            return this.go(thread, zone, this.place);
        };
        this.leave_owner(thread);
        this.enter_owner(thread, owner, None);
        thread.entered.move_to_zone(zone);
        Ok(())
    }

    /// Changes the zone and the place.
    #[inline(always)]
    pub(super) fn go(
        &mut self,
        thread: &mut ThreadCounters,
        zone: &'static ZoneCounters,
        place: Place,
    ) -> Result<(), NoMemory> {
        self.place = place;
        let gone = match place {
            Place { parcel: Some(parcel), .. } => self.go_into_parcel(thread, zone, parcel),
            Place { scope: Some(scope), .. } => self.go_into_scope(thread, zone, scope),
            _ => {
                self.go_out(thread, zone);
                Ok(())
            }
        };
        gone.inspect_err(|_| self.give_up(thread, zone))
    }

    #[cold]
    fn give_up(&mut self, thread: &mut ThreadCounters, zone: &'static ZoneCounters) {
        (self.place.scope, self.place.parcel) = (None, None);
        self.go_out(thread, zone);
    }

    /// Goes to a zone in no scope or parcel. The thread stays parked in the scopes that it was in.
    #[inline(always)]
    fn go_out(&mut self, thread: &mut ThreadCounters, zone: &'static ZoneCounters) {
        self.leave_for(thread, zone);
        thread.entered.batch.tag.set(Tag::unscoped(ZoneAndKind::new(zone.id, self.place.kind)));
        thread.entered.park();
    }

    #[inline(always)]
    fn leave_for(&mut self, thread: &mut ThreadCounters, zone: &'static ZoneCounters) {
        self.leave_owner(thread);
        if !std::ptr::eq(zone, thread.entered.here.zone) {
            thread.entered.move_to_zone(zone);
        }
    }

    /// Ends the visit to the current owner record, if there is one. It precedes every move out of a
    /// scope.
    #[inline(always)]
    pub(super) fn leave_owner(&mut self, thread: &mut ThreadCounters) {
        let Some(CurrentOwner { owner, blocks, round }) = self.owner.take() else { return };
        thread.entered.update_scope_peaks();
        let kept = thread.entered.batch.blocks() - blocks;
        thread.owners.note_visit(&mut thread.held, owner, thread.entered.here, kept);
        if let Some((parcel, round)) = round {
            leave_lot(thread, parcel, owner, round);
        }
    }

    #[inline(always)]
    fn enter_owner(
        &mut self,
        thread: &ThreadCounters,
        owner: &'static Owner,
        round: Option<(&'static Parcel, &'static Owner)>,
    ) {
        self.owner = Some(CurrentOwner { owner, blocks: thread.entered.batch.blocks(), round });
        thread.entered.batch.tag.set(owner.tag());
    }

    #[inline(never)]
    fn go_into_scope(
        &mut self,
        thread: &mut ThreadCounters,
        zone: &'static ZoneCounters,
        scope: &'static Scope,
    ) -> Result<(), NoMemory> {
        self.leave_for(thread, zone);
        let ThreadCounters { entered, held, owners, .. } = thread;
        owners.reserve(held)?;
        let pair = ZoneAndKind::new(zone.id, self.place.kind);
        let owner = held.records.owner_in_scope(scope, pair)?;
        let cached = || owners.get_plain(owner.tag())?.0.scope;
        let counters = held.hold_scope(scope, entered.here.scope, cached)?;
        self.enter(thread, Some(counters));
        self.enter_owner(thread, owner, None);
        Ok(())
    }

    #[inline(never)]
    fn go_into_parcel(
        &mut self,
        thread: &mut ThreadCounters,
        zone: &'static ZoneCounters,
        parcel: &'static Parcel,
    ) -> Result<(), NoMemory> {
        self.leave_for(thread, zone);
        let ThreadCounters { entered, held, owners, .. } = thread;
        let Place { kind, scope, .. } = self.place;
        owners.reserve(held)?;
        let counters =
            scope.map(|it| held.hold_scope(it, entered.here.scope, || None)).transpose()?;
        self.enter(thread, counters);
        let (owner, round) = enter_lot(thread, parcel, ZoneAndKind::new(zone.id, kind), scope)?;
        self.enter_owner(thread, owner, Some((parcel, round)));
        Ok(())
    }

    /// Moves to a scope's counters, and takes over the caller's hold on them.
    #[inline(always)]
    fn enter(&mut self, thread: &mut ThreadCounters, scope: Option<&'static ScopeCounters>) {
        let ThreadCounters { entered, held, .. } = thread;
        let from = entered.here.scope;
        // Entered scopes that are retired can only be dropped by leaving all. Doing that whenever the
        // depth has doubled takes constant time for each step.
        if entered.depth() > 2 * self.least_depth + 8 || entered.batch.was_superseded() {
            unlikely();
            entered.move_to_scope(None);
            self.least_depth = usize::MAX;
        }
        if let Some(scope) = scope {
            held.drop_retired(scope);
            held.prepare(scope);
        }
        entered.move_to_scope(scope);
        self.least_depth = self.least_depth.min(entered.depth());
        held.release(from);
    }
}

/// Starts the thread's lot meter in the parcel's present round. Returns the thread's owner there,
/// and the round, pinned.
fn enter_lot(
    thread: &mut ThreadCounters,
    parcel: &'static Parcel,
    pair: ZoneAndKind,
    scope: Option<&'static Scope>,
) -> Result<(&'static Owner, &'static Owner), NoMemory> {
    let (batch, records) = (thread.entered.batch, &mut thread.held.records);
    loop {
        let round = records.pin_round(parcel).ok_or(NoMemory::of::<Owner>())?;
        let owner = records.owner_in_parcel((parcel, round), scope, pair, batch);
        let owner = owner.inspect_err(|_| records.release_round(round))?;
        let meter = owner.lot_meter().map(|it| &it.meter);
        meter.inspect(|meter| _ = meter.start(batch.totals.get(), true));
        // This pairs with the fence in `adopt`: either that finds the meter running, or this finds
        // the new round.
        fence(Ordering::SeqCst);
        if same(parcel.round.get(), Some(round)) {
            return Ok((owner, round));
        }
        meter.inspect(|meter| meter.stop(batch.totals.get(), true));
        records.release_round(round);
    }
}

#[inline(never)]
fn leave_lot(
    thread: &mut ThreadCounters,
    parcel: &'static Parcel,
    owner: &'static Owner,
    round: &'static Owner,
) {
    owner.lot_meter().inspect(|it| it.meter.stop(thread.entered.batch.totals.get(), true));
    thread.catch_up(parcel, owner);
    thread.held.records.release_round(round);
}
