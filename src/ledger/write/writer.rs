//! One thread's way into the ledger: its place, and the events that the fast path doesn't take.

use super::admission::Overdraft;
use super::books::Books;
use super::census::Census;
use super::claims::{Claims, hold};
use super::counting::{Accounts, Counting};
use super::owners::{Cached, OwnerCache};
use super::stranded;
use super::zones::Zones;
use crate::ledger::base::limits::RESERVING;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::{Aside, KindId, Meaning, Tag, ZoneAndKind};
use crate::ledger::base::word::{Amount, same};
use crate::ledger::counters::account::{Account, Budget};
use crate::ledger::counters::batch::{Batch, FastLimit, ZONES};
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::lifetimes::Records;
use crate::ledger::tree::records::{Owner, Parcel, Scope, ScopeCounters, outwards};
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};
use crate::sync::{Ordering, fence};

/// All that decides a new block's owner but the zone. The caller holds the scope and the parcel for
/// as long as the thread is there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub(crate) kind: KindId,
    pub(crate) scope: Option<&'static Scope>,
    pub(crate) parcel: Option<&'static Parcel>,
}

/// The current owner, in a scope or a parcel.
#[derive(Clone, Copy)]
struct Home {
    owner: &'static Owner,
    /// The batch's balance of blocks when the thread came.
    blocks: i64,
    /// The parcel's round, pinned.
    round: Option<&'static Owner>,
}

/// The right to write one batch and its counters. It counts between [`Writer::start`] and
/// [`Writer::finish`], and may then pass to another thread.
pub(crate) struct Writer {
    books: Books,
    place: Place,
    home: Option<Home>,
    /// How many scopes are entered, and how many were when they were last all left.
    depth: isize,
    tidy_depth: isize,
    is_census_on: bool,
    /// The total of allocated bytes that reaches the next sample, unless that is still to be drawn.
    sample_at: Option<i64>,
    census: Census,
}

/// Beginning and ending.
impl Writer {
    pub(crate) fn new(ledger: &'static Ledger) -> Result<Self, NoMemory> {
        let (batch, memory) = (ledger.add_batch()?, &ledger.memory);
        let zones = Zones::new(ledger.root(), batch, memory)?;
        let books = Books {
            ledger,
            counting: Counting::new(ledger, batch, zones.root),
            zones,
            claims: Claims::new(Records::new(&ledger.slabs, memory), batch),
            owners: OwnerCache::default(),
        };
        Ok(Self {
            books,
            place: Place::default(),
            home: None,
            depth: 0,
            tidy_depth: 0,
            is_census_on: false,
            sample_at: None,
            census: Census::new(memory),
        })
    }

    /// Begins in the root, with no scope, kind or parcel.
    pub(crate) fn start(&mut self) {
        self.books.zones.start(self.books.ledger.peak.resets());
        self.books.counting.start();
        self.batch().tag.set(Tag::unscoped(ZoneAndKind(0)));
        self.follow_settings();
    }

    /// Ends where it began, and publishes everything.
    pub(crate) fn finish(&mut self) {
        debug_assert!(self.home.is_none() && std::ptr::eq(self.zone(), self.root()));
        let Books { counting, zones, claims, owners, .. } = &mut self.books;
        owners.clear(claims);
        claims.records.give_all();
        counting.finish();
        zones.finish();
    }

    /// Looks at what another thread has changed, if there is anything. Every event that the fast
    /// limit has turned away begins with this.
    #[inline(always)]
    pub(crate) fn attend(&mut self) {
        if self.batch().needs_attention(self.books.counting.fast) {
            self.follow_settings();
        }
    }

    #[cold]
    fn follow_settings(&mut self) {
        let ledger = self.books.ledger;
        self.batch().take_alert();
        self.is_census_on = ledger.is_census_on();
        self.set_sample_at(None);
        self.books.zones.follow_resets(ledger.peak.resets(), &mut self.books.counting);
        if self.place.parcel.is_some() {
            // Without memory for a new lot, the thread's blocks are in no scope or parcel.
            let _ = self.go(self.zone(), self.place);
        }
        self.books.counting.review_budgets();
        // An allocation that was under way has not heard of a new budget.
        self.books.counting.here.look_for_trips();
    }
}

/// The thread's place.
impl Writer {
    #[inline(always)]
    pub(crate) fn batch(&self) -> &'static Batch {
        self.books.counting.batch
    }

    #[inline(always)]
    pub(crate) fn root(&self) -> &'static ZoneCounters {
        self.books.zones.root
    }

    #[inline(always)]
    pub(crate) fn zone(&self) -> &'static ZoneCounters {
        self.books.counting.here.zone
    }

    #[inline(always)]
    pub(crate) fn place(&self) -> Place {
        self.place
    }

    /// The scopes that the thread is in, innermost first.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = &'static Scope> + use<> {
        outwards(self.books.counting.here.scope).map(|counters| counters.scope.get())
    }

    /// The counters of a zone that the thread has used before.
    #[inline(always)]
    pub(crate) fn find_zone(&mut self, zone: u32) -> Option<&'static ZoneCounters> {
        self.books.zones.find(zone)
    }

    /// The counters of any zone, valid until [`Self::finish`].
    #[inline]
    pub(crate) fn open_zone(
        &mut self,
        zone: &'static ZoneRecord,
    ) -> Result<&'static ZoneCounters, NoMemory> {
        let Books { zones, counting, .. } = &mut self.books;
        zones.find(zone.id).map_or_else(|| zones.open(zone, counting), Ok)
    }

    /// Changes the zone alone. On failure the thread is in no scope or parcel.
    #[inline(always)]
    pub(crate) fn go_to_zone(&mut self, zone: &'static ZoneCounters) -> Result<(), NoMemory> {
        if std::ptr::eq(zone, self.zone()) {
            return Ok(());
        }
        if self.home.is_some() {
            return self.go(zone, self.place);
        }
        self.books.counting.move_to_zone(zone);
        self.batch().tag.set(Tag::unscoped(ZoneAndKind::new(zone.id, self.place.kind)));
        Ok(())
    }

    /// Changes everything. On failure the thread is in no scope or parcel.
    #[inline(never)]
    pub(crate) fn go(&mut self, zone: &'static ZoneCounters, place: Place) -> Result<(), NoMemory> {
        self.leave_home();
        let pair = ZoneAndKind::new(zone.id, place.kind);
        let found = self.find_home(pair, place);
        let (scope, gone) = match found {
            Ok(scope) => (scope, Ok(())),
            Err(error) => (None, Err(error)),
        };
        self.place =
            if gone.is_ok() { place } else { Place { kind: place.kind, ..Place::default() } };
        self.enter(Accounts { zone, scope });
        self.batch().tag.set(self.home.map_or(Tag::unscoped(pair), |home| home.owner.tag()));
        gone
    }

    #[inline(always)]
    fn leave_home(&mut self) {
        let Some(Home { owner, blocks, round }) = self.home.take() else { return };
        let (now, books) = (self.batch().totals.read(), &mut self.books);
        books.owners.note_stay(
            &mut books.claims,
            owner,
            books.counting.here,
            now.net().blocks - blocks,
        );
        if let Some(round) = round {
            if let Some((parcel, lot)) = self.place.parcel.zip(owner.lot.get()) {
                lot.lot.meter.stop(now);
                books.catch_up(parcel, owner, &lot.lot);
            }
            books.claims.records.release_round(round);
        }
    }

    /// Sets the home, and returns the scope's counters with a hold on them.
    #[inline(always)]
    fn find_home(
        &mut self,
        pair: ZoneAndKind,
        place: Place,
    ) -> Result<Option<&'static ScopeCounters>, NoMemory> {
        if place.scope.is_none() && place.parcel.is_none() {
            return Ok(None);
        }
        let Books { counting, claims, owners, .. } = &mut self.books;
        owners.reserve(claims)?;
        let in_scope = match place {
            Place { scope: Some(scope), parcel: None, .. } => {
                Some(claims.records.owner_in_scope(scope, pair)?)
            }
            _ => None,
        };
        let is_of = |counters: &&ScopeCounters| same(Some(counters.scope.get()), place.scope);
        let cached = || owners.get(in_scope?.number)?.accounts.scope.filter(is_of);
        let scope = match counting.here.scope.filter(is_of).or_else(cached) {
            Some(counters) => Some(hold(counters)),
            None => place.scope.map(|scope| claims.hold_scope(scope)).transpose()?,
        };
        let blocks = counting.batch.totals.read().net().blocks;
        self.home = in_scope.map(|owner| Home { owner, blocks, round: None });
        if let Some(parcel) = place.parcel {
            let found = self.find_lot(parcel, pair, place.scope);
            let found = found.inspect_err(|_| self.books.claims.release(scope))?;
            self.home = found.map(|(owner, round)| Home { owner, blocks, round: Some(round) });
        }
        Ok(scope)
    }

    /// The thread's owner in the parcel's present round, with its meter running, and that round.
    #[inline(never)]
    fn find_lot(
        &mut self,
        parcel: &'static Parcel,
        pair: ZoneAndKind,
        scope: Option<&'static Scope>,
    ) -> Result<Option<(&'static Owner, &'static Owner)>, NoMemory> {
        let (batch, records) = (self.batch(), &mut self.books.claims.records);
        while let Some(round) = records.pin_round(parcel) {
            let owner = records.owner_in_parcel((parcel, round), scope, pair, batch);
            let owner = owner.inspect_err(|_| records.release_round(round))?;
            let meter = owner.lot.get().map(|lot| &lot.lot.meter);
            meter.inspect(|meter| _ = meter.start(batch.totals.read()));
            // Pairs with the adopter's fence.
            fence(Ordering::SeqCst);
            if same(parcel.round.get(), Some(round)) {
                return Ok(Some((owner, round)));
            }
            meter.inspect(|meter| _ = meter.stop(batch.totals.read()));
            records.release_round(round);
        }
        Ok(None)
    }

    /// Takes over the caller's hold on the scope's counters.
    #[inline(always)]
    fn enter(&mut self, to: Accounts) {
        let Books { counting, claims, .. } = &mut self.books;
        let from = counting.here;
        if let Some(scope) = to.scope.filter(|_| !same(from.scope, to.scope)) {
            // Entered scopes that are retired can only be dropped by leaving all. Doing that whenever
            // the depth has doubled takes constant time for each step.
            let is_untidy = self.depth > 2 * self.tidy_depth + 8;
            if is_untidy {
                self.depth += counting.move_to(Accounts { scope: None, ..from });
            }
            claims.drop_retired(scope);
            claims.prepare(scope);
            self.depth += counting.move_to(to);
            self.tidy_depth = if is_untidy { self.depth } else { self.tidy_depth.min(self.depth) };
        } else {
            self.depth += counting.move_to(to);
        }
        claims.release(from.scope);
    }
}

/// Blocks.
impl Writer {
    /// Whether hard budgets let the thread allocate `size` bytes in place of the smaller block `old`,
    /// if any. [`Self::settle`] must follow, once the allocation is counted or given up.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        size: usize,
        old: Option<(Tag, usize)>,
    ) -> Result<(), Overdraft> {
        if self.books.counting.fast == FastLimit::Everything {
            return Ok(());
        }
        let old = old.and_then(|(tag, size)| Some((self.accounts_of(tag)?.0, size as i64)));
        self.reserve(self.books.counting.here, size as i64, old, |it| it.limit(Budget::Hard))
    }

    fn reserve(
        &self,
        accounts: Accounts,
        bytes: i64,
        old: Option<(Accounts, i64)>,
        limit: fn(&Account) -> i64,
    ) -> Result<(), Overdraft> {
        self.batch().is_reserving.set((bytes >= RESERVING).into());
        accounts.admit(bytes, old, limit)
    }

    /// Gives back what was reserved, and lets the next allocations take the fast path if they may.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        let here = self.books.counting.here;
        if self.books.counting.fast != FastLimit::Everything || self.batch().is_reserving.get() != 0
        {
            self.settle_budgets(here);
        }
    }

    fn settle_budgets(&mut self, accounts: Accounts) {
        let counting = &mut self.books.counting;
        if counting.batch.is_reserving.get() != 0 {
            accounts.end_reservations();
            counting.batch.is_reserving.set(0);
        }
        accounts.look_for_trips();
        if counting.fast == FastLimit::Nothing && !counting.here.is_any_near() {
            counting.review_budgets();
        }
    }

    /// Whether the allocation that is about to be counted is to be sampled. `gap` draws the bytes
    /// until the next sample.
    #[inline(always)]
    pub(crate) fn is_sampled(&mut self, size: usize, gap: impl FnOnce() -> i64) -> bool {
        let total = self.batch().totals.allocated.bytes.get();
        let at = self.sample_at.unwrap_or_else(|| total.saturating_add(gap()));
        let is_sampled = total.wrapping_add(size as i64) >= at;
        if is_sampled || self.sample_at.is_none() {
            self.set_sample_at(Some(at).filter(|_| !is_sampled));
        }
        is_sampled
    }

    #[inline]
    fn set_sample_at(&mut self, at: Option<i64>) {
        self.sample_at = at;
        self.batch().total_limit.set(at.filter(|_| !self.is_census_on).unwrap_or(i64::MIN));
    }

    /// Counts an allocation, and returns its tag.
    #[inline(always)]
    pub(crate) fn charge(&mut self, size: usize, exact: bool) -> Tag {
        self.books.counting.allocate(size as i64, exact);
        let tag = self.batch().tag.get();
        if !self.is_census_on {
            return tag;
        }
        self.census.note_birth(
            self.zone(),
            self.place.kind,
            tag,
            size,
            self.books.ledger.generation(),
        )
    }

    /// Counts an allocation that belongs to no zone, and returns its tag.
    #[inline]
    pub(crate) fn charge_aside(&mut self, aside: Aside, size: usize) -> Tag {
        self.batch().aside[aside as usize].allocated.add(Amount::block(size));
        Tag::aside(aside)
    }

    /// Counts a free, whatever its tag.
    #[inline(always)]
    pub(crate) fn credit(&mut self, tag: Tag, size: usize, exact: bool) {
        let pair = self.credit_owner(tag.without_birth(), Amount::block(size), exact);
        if tag != tag.without_birth() {
            // The allocation happened before this free, so this is no earlier than the birth.
            let generation = self.books.ledger.generation();
            if let Some((age, pair)) = tag.age(generation).zip(pair)
                && let Ok(Some(zone)) = self.books.zone(pair.zone())
            {
                self.census.note_death(zone, pair.kind(), age, size, generation);
            }
        }
    }

    /// Returns where the block was allocated, if it was counted.
    #[inline(always)]
    fn credit_owner(&mut self, tag: Tag, amount: Amount, exact: bool) -> Option<ZoneAndKind> {
        let books = &mut self.books;
        if tag == books.counting.batch.tag.get() {
            books.counting.free(amount, exact);
            return Some(ZoneAndKind::new(books.counting.here.zone.id, self.place.kind));
        }
        let (accounts, pair) = match tag.meaning() {
            Meaning::Unscoped(pair) => match books.zone(pair.zone()) {
                Ok(zone) => (Accounts { zone: zone?, scope: None }, pair),
                Err(_) => return self.strand(tag, amount),
            },
            Meaning::Scoped(number) => {
                let cached = books.owners.get_for_free(number, amount.blocks);
                match cached.map_or_else(|| books.cache(number, amount.blocks), |it| Ok(Some(it))) {
                    Ok(Some(cached)) if cached.owner.lot.get().is_some() => {
                        return self.credit_in_parcel(cached, amount, exact);
                    }
                    Ok(cached) => (cached?.accounts, cached?.owner.zone_and_kind()),
                    Err(_) => return self.strand(tag, amount),
                }
            }
            Meaning::Aside(aside) => {
                books.counting.batch.aside[aside as usize].freed.add(amount);
                return None;
            }
        };
        books.counting.credit(accounts, amount, exact);
        Some(pair)
    }

    #[inline(never)]
    fn credit_in_parcel(
        &mut self,
        cached: Cached,
        amount: Amount,
        exact: bool,
    ) -> Option<ZoneAndKind> {
        let books = &mut self.books;
        let cached = books.find(cached.owner.number).ok().flatten().unwrap_or(cached);
        books.counting.credit(cached.accounts, amount, exact);
        books.book(cached, -amount);
        Some(cached.owner.zone_and_kind())
    }

    #[cold]
    fn strand(&self, tag: Tag, amount: Amount) -> Option<ZoneAndKind> {
        stranded::credit(self.books.ledger, tag, amount);
        None
    }

    /// Where a live block is counted now. It stays so until the next event.
    fn accounts_of(&mut self, tag: Tag) -> Option<(Accounts, Option<Cached>)> {
        match tag.meaning() {
            Meaning::Unscoped(pair) => {
                Some((Accounts { zone: self.books.zone(pair.zone()).ok()??, scope: None }, None))
            }
            Meaning::Scoped(number) => {
                self.books.find(number).ok()?.map(|it| (it.accounts, Some(it)))
            }
            Meaning::Aside(_) => None,
        }
    }
}

/// Charges: blocks that the allocator never sees. They are in neither the census nor the samples.
impl Writer {
    /// Returns the tag.
    pub(crate) fn add_charge(&mut self, bytes: i64, exact: bool) -> Tag {
        self.books.counting.allocate(bytes, exact);
        self.note_charged(Amount { bytes, blocks: 1 });
        self.settle();
        self.batch().tag.get()
    }

    /// With `is_checked`, growth past a budget of either sort changes nothing.
    pub(crate) fn grow_charge(
        &mut self,
        tag: Tag,
        bytes: i64,
        is_checked: bool,
    ) -> Result<Result<(), Overdraft>, NoMemory> {
        // The growth is in the thread's totals, which the meter of its lot must not follow.
        self.leave_home();
        let (accounts, cached) = self.accounts_of(tag).ok_or(NoMemory::of::<ScopeCounters>())?;
        let admitted = if is_checked {
            self.reserve(accounts, bytes, None, Account::lowest_limit)
        } else {
            Ok(())
        };
        if admitted.is_ok() {
            let growth = Amount { bytes, blocks: 0 };
            self.books.counting.grow(accounts, bytes);
            cached.inspect(|&cached| self.books.book(cached, growth));
            self.note_charged(growth);
        }
        self.settle_budgets(accounts);
        self.go(self.zone(), self.place).map(|()| admitted)
    }

    /// Credits a charge's bytes, and with one block the charge itself.
    pub(crate) fn shrink_charge(&mut self, tag: Tag, amount: Amount, exact: bool) {
        self.credit_owner(tag, amount, exact);
        self.note_charged(-amount);
    }

    fn note_charged(&mut self, change: Amount) {
        self.batch().charged.add(change.bytes);
        self.batch().untagged.add(change.blocks);
        self.set_sample_at(None);
    }
}

/// Scopes, parcels and the process.
impl Writer {
    #[inline]
    pub(crate) fn records(&mut self) -> &mut Records {
        &mut self.books.claims.records
    }

    /// Follows the release of a scope's last handle.
    pub(crate) fn end_scope(&mut self, scope: &'static Scope) {
        let Books { claims, owners, .. } = &mut self.books;
        each(&scope.owners, &mut |owner| owners.remove(claims, owner.number));
        claims.records.end_scope(scope);
    }

    /// Moves all of a parcel's blocks to the thread's zone and scope. The caller holds it.
    pub(crate) fn adopt(&mut self, parcel: &'static Parcel) -> Result<(), NoMemory> {
        self.books.adopt(parcel, self.place.scope)
    }

    /// The caller holds the parcel.
    pub(crate) fn parcel_bytes(&mut self, parcel: &'static Parcel) -> u64 {
        self.books.parcel_bytes(parcel)
    }

    /// The first account that the thread is in that is above either of its budgets.
    #[inline]
    pub(crate) fn overdraft(&self) -> Option<Overdraft> {
        self.books.counting.here.overdraft()
    }

    /// The number of the process's last peak.
    #[inline]
    pub(crate) fn peak_number(&mut self) -> i64 {
        self.books.counting.peak_number()
    }

    /// The root's live bytes, without what other threads have not published.
    pub(crate) fn process_level(&self) -> u64 {
        self.root().all.shared_and_own(ZONES).max(0) as u64
    }

    /// The root's `max`, as nearly as [`Self::process_level`] is its `current`.
    pub(crate) fn process_peak(&mut self) -> u64 {
        self.books.counting.below_peak() as u64 + self.process_level()
    }

    /// Makes this thread's part of the holders at the peak complete.
    pub(crate) fn settle_holders(&mut self) {
        self.books.counting.tell_all();
    }

    /// Starts each zone's peak and the holders again from the present.
    pub(crate) fn reset_peaks(&mut self) {
        self.settle_holders();
        self.books.ledger.peak.reset();
        self.books.ledger.alert_all();
        self.attend();
    }
}
