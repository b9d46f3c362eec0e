//! Where a thread is: finding the owner and the counters for a place, and entering them.

use super::books::Books;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::{KindId, Tag, ZoneAndKind};
use crate::ledger::base::word::{same, unlikely};
use crate::ledger::tree::records::{Owner, Parcel, Scope, ScopeCounters};
use crate::ledger::tree::zone::ZoneCounters;
use crate::sync::{Ordering, fence};

/// All that decides a new block's owner but the zone. The caller holds the scope and the parcel for
/// as long as the thread is there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub(crate) kind: KindId,
    pub(crate) scope: Option<&'static Scope>,
    pub(crate) parcel: Option<&'static Parcel>,
}

impl Place {
    /// Whether its blocks' tags need no owner record.
    #[inline(always)]
    pub(crate) fn is_bare(self) -> bool {
        self.scope.is_none() && self.parcel.is_none()
    }
}

/// The current owner, in a scope or a parcel.
#[derive(Clone, Copy)]
struct Home {
    owner: &'static Owner,
    /// The batch's balance of blocks when the thread came.
    blocks: i64,
    /// The parcel, and its round, pinned.
    round: Option<(&'static Parcel, &'static Owner)>,
}

#[derive(Default)]
pub(super) struct Position {
    pub(super) place: Place,
    home: Option<Home>,
    /// The fewest scopes that have been entered since they were last all left.
    tidy_depth: usize,
}

/// After a failure the thread is in no scope or parcel.
impl Position {
    /// Changes the zone alone.
    #[inline(always)]
    pub(super) fn go_to_zone(
        &mut self,
        books: &mut Books,
        zone: &'static ZoneCounters,
    ) -> Result<(), NoMemory> {
        if std::ptr::eq(zone, books.counting.here.zone) {
            return Ok(());
        }
        if self.home.is_some() {
            unlikely();
            return Self::go_to_zone_from_home(books, zone, self);
        }
        books.counting.batch.tag.set(Tag::unscoped(ZoneAndKind::new(zone.id, self.place.kind)));
        books.counting.move_to_zone(zone);
        Ok(())
    }

    /// The arguments are in the order of `move_to_zone`'s, which spares every guard a shuffle.
    #[inline(never)]
    fn go_to_zone_from_home(
        books: &mut Books,
        zone: &'static ZoneCounters,
        this: &mut Self,
    ) -> Result<(), NoMemory> {
        let Place { kind, scope: Some(scope), parcel: None } = this.place else {
            return this.go(books, zone, this.place);
        };
        let Ok(owner) = books.claims.records.owner_in_scope(scope, ZoneAndKind::new(zone.id, kind))
        else {
            return this.go(books, zone, this.place);
        };
        this.leave_home(books);
        this.settle_in(books, owner, None);
        books.counting.move_to_zone(zone);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn go(
        &mut self,
        books: &mut Books,
        zone: &'static ZoneCounters,
        place: Place,
    ) -> Result<(), NoMemory> {
        self.place = place;
        let gone = match place {
            Place { parcel: Some(parcel), .. } => self.go_into_parcel(books, zone, parcel),
            Place { scope: Some(scope), .. } => self.go_into_scope(books, zone, scope),
            _ => {
                self.go_out(books, zone);
                Ok(())
            }
        };
        gone.inspect_err(|_| self.give_up(books, zone))
    }

    #[cold]
    fn give_up(&mut self, books: &mut Books, zone: &'static ZoneCounters) {
        (self.place.scope, self.place.parcel) = (None, None);
        self.go_out(books, zone);
    }

    #[inline(always)]
    fn go_out(&mut self, books: &mut Books, zone: &'static ZoneCounters) {
        self.leave_for(books, zone);
        books.counting.batch.tag.set(Tag::unscoped(ZoneAndKind::new(zone.id, self.place.kind)));
        books.counting.park();
    }

    #[inline(always)]
    fn leave_for(&mut self, books: &mut Books, zone: &'static ZoneCounters) {
        self.leave_home(books);
        if !std::ptr::eq(zone, books.counting.here.zone) {
            books.counting.move_to_zone(zone);
        }
    }

    #[inline(always)]
    pub(super) fn leave_home(&mut self, books: &mut Books) {
        let Some(Home { owner, blocks, round }) = self.home.take() else { return };
        books.counting.note_high_in_scopes();
        let kept = books.counting.batch.blocks() - blocks;
        books.owners.note_stay(&mut books.claims, owner, books.counting.here, kept);
        if let Some((parcel, round)) = round {
            leave_lot(books, parcel, owner, round);
        }
    }

    #[inline(always)]
    fn settle_in(
        &mut self,
        books: &Books,
        owner: &'static Owner,
        round: Option<(&'static Parcel, &'static Owner)>,
    ) {
        self.home = Some(Home { owner, blocks: books.counting.batch.blocks(), round });
        books.counting.batch.tag.set(owner.tag());
    }

    #[inline(never)]
    fn go_into_scope(
        &mut self,
        books: &mut Books,
        zone: &'static ZoneCounters,
        scope: &'static Scope,
    ) -> Result<(), NoMemory> {
        self.leave_for(books, zone);
        let Books { counting, claims, owners, .. } = books;
        owners.reserve(claims)?;
        let pair = ZoneAndKind::new(zone.id, self.place.kind);
        let owner = claims.records.owner_in_scope(scope, pair)?;
        let cached = || owners.get_plain(owner.tag())?.0.scope;
        let counters = claims.hold_scope(scope, counting.here.scope, cached)?;
        self.enter(books, Some(counters));
        self.settle_in(books, owner, None);
        Ok(())
    }

    #[inline(never)]
    fn go_into_parcel(
        &mut self,
        books: &mut Books,
        zone: &'static ZoneCounters,
        parcel: &'static Parcel,
    ) -> Result<(), NoMemory> {
        self.leave_for(books, zone);
        let Books { counting, claims, owners, .. } = books;
        let Place { kind, scope, .. } = self.place;
        owners.reserve(claims)?;
        let counters =
            scope.map(|it| claims.hold_scope(it, counting.here.scope, || None)).transpose()?;
        self.enter(books, counters);
        let (owner, round) = enter_lot(books, parcel, ZoneAndKind::new(zone.id, kind), scope)?;
        self.settle_in(books, owner, Some((parcel, round)));
        Ok(())
    }

    /// Takes over the caller's hold on the scope's counters.
    #[inline(always)]
    fn enter(&mut self, books: &mut Books, scope: Option<&'static ScopeCounters>) {
        let Books { counting, claims, .. } = books;
        let from = counting.here.scope;
        // Entered scopes that are retired can only be dropped by leaving all. Doing that whenever the
        // depth has doubled takes constant time for each step.
        if counting.depth() > 2 * self.tidy_depth + 8 || counting.batch.was_passed() {
            unlikely();
            counting.move_to_scope(None);
            self.tidy_depth = usize::MAX;
        }
        if let Some(scope) = scope {
            claims.drop_retired(scope);
            claims.prepare(scope);
        }
        counting.move_to_scope(scope);
        self.tidy_depth = self.tidy_depth.min(counting.depth());
        claims.release(from);
    }
}

/// The thread's owner in the parcel's present round, with its meter running, and that round.
fn enter_lot(
    books: &mut Books,
    parcel: &'static Parcel,
    pair: ZoneAndKind,
    scope: Option<&'static Scope>,
) -> Result<(&'static Owner, &'static Owner), NoMemory> {
    let (batch, records) = (books.counting.batch, &mut books.claims.records);
    loop {
        let round = records.pin_round(parcel).ok_or(NoMemory::of::<Owner>())?;
        let owner = records.owner_in_parcel((parcel, round), scope, pair, batch);
        let owner = owner.inspect_err(|_| records.release_round(round))?;
        let meter = owner.lot_meter().map(|it| &it.meter);
        meter.inspect(|meter| _ = meter.start(batch.totals.get(), true));
        // Pairs with the adopter's fence.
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
    books: &mut Books,
    parcel: &'static Parcel,
    owner: &'static Owner,
    round: &'static Owner,
) {
    owner.lot_meter().inspect(|it| it.meter.stop(books.counting.batch.totals.get(), true));
    books.catch_up(parcel, owner);
    books.claims.records.release_round(round);
}
