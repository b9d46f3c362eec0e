//! One thread's way into the ledger: its place, and the events that the fast path doesn't take.

use super::accounts::Accounts;
use super::admission::OverLimit;
use super::census::Census;
use super::entered::EnteredAccounts;
use super::frees;
use super::held_scopes::HeldScopes;
use super::owners::OwnerCache;
use super::position::{Place, Position};
use super::thread_counters::ThreadCounters;
use super::zones::Zones;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::limits::{RESERVING, UNLIMITED};
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::{Tag, Unowned, ZoneAndKind};
use crate::ledger::counters::account::{Account, Budget};
use crate::ledger::counters::batch::Batch;
use crate::ledger::tree::catch_all::CatchAll;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::lifetimes::Records;
use crate::ledger::tree::records::{Parcel, Scope, ScopeChain};
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};

/// The right to write one batch and its counters. It counts between [`Writer::start`] and
/// [`Writer::finish`], and may then pass to another thread.
pub(crate) struct Writer {
    pub(super) thread: ThreadCounters,
    /// Where the guards say that the thread is.
    place: Place,
    /// Where its blocks are counted.
    pub(super) position: Position,
    /// The catch-all that was in force at the last alert. It is pinned.
    pub(super) catch_all: Option<&'static CatchAll>,
    /// Whether the position is that catch-all's.
    pub(super) is_caught: bool,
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
        let thread = ThreadCounters {
            ledger,
            entered: EnteredAccounts::new(ledger, batch, zones.root),
            zones,
            held: HeldScopes::new(ledger, batch),
            owners: OwnerCache::default(),
        };
        Ok(Self {
            thread,
            place: Place::default(),
            position: Position::default(),
            catch_all: None,
            is_caught: false,
            is_census_on: false,
            sample_at: None,
            census: Census::new(memory),
        })
    }

    /// Begins in the root, with no scope, kind or parcel.
    pub(crate) fn start(&mut self) {
        self.thread.zones.start(self.thread.ledger.peak.resets());
        self.thread.entered.start();
        self.batch().tag.set(Tag::unscoped(ZoneAndKind(0)));
        self.follow_settings();
    }

    /// Ends where it began, and publishes everything.
    pub(crate) fn finish(&mut self) {
        debug_assert!(self.place().is_bare() && std::ptr::eq(self.zone(), self.root()));
        if self.has_catch_all() {
            self.set_catch_all(None);
        }
        self.unpark();
        let ThreadCounters { entered, zones, held, owners, .. } = &mut self.thread;
        owners.clear(held);
        held.records.give_all();
        entered.finish();
        zones.finish();
    }

    /// Ends parking, and looks at what other threads have changed. Every event that the fast path has
    /// turned away begins with this.
    #[inline(always)]
    pub(crate) fn handle_alerts(&mut self) {
        self.unpark();
        if self.batch().has_alert() {
            self.follow_settings();
        }
    }

    #[cold]
    fn follow_settings(&mut self) {
        let ledger = self.thread.ledger;
        self.batch().take_alert();
        self.is_census_on = ledger.is_census_on();
        self.set_sample_at(None);
        self.thread.zones.follow_resets(ledger.peak.resets(), &mut self.thread.entered);
        self.follow_catch_all();
        if self.position.place.parcel.is_some() {
            // Without memory for a new lot, the thread's blocks are in no scope or parcel.
            let _ = self.go(self.zone(), self.place());
            self.unpark();
        }
        self.thread.entered.review_budgets();
        // An allocation that was under way has not heard of a new budget.
        self.thread.entered.here.look_for_trips();
    }
}

/// The thread's place.
impl Writer {
    #[inline(always)]
    pub(crate) fn batch(&self) -> &'static Batch {
        self.thread.entered.batch
    }

    #[inline(always)]
    pub(crate) fn root(&self) -> &'static ZoneCounters {
        self.thread.zones.root
    }

    /// The zone that the guards last took the writer to.
    #[inline(always)]
    pub(crate) fn zone(&self) -> &'static ZoneCounters {
        if self.is_caught { self.root() } else { self.charged_zone() }
    }

    /// The zone that new blocks are charged to, which may be a catch-all's.
    #[inline(always)]
    pub(crate) fn charged_zone(&self) -> &'static ZoneCounters {
        self.thread.entered.here.zone
    }

    #[inline(always)]
    pub(crate) fn place(&self) -> Place {
        self.place
    }

    /// Changes what [`Self::place`] gives, and enters nothing. It is for a process that doesn't count.
    #[inline(always)]
    pub(crate) fn note_place(&mut self, place: Place) {
        self.place = place;
    }

    /// The scopes that the guards have put the thread in, innermost first.
    pub(crate) fn scopes(&self) -> ScopeChain {
        self.scopes_from(self.place)
    }

    /// The scopes that new blocks are charged to, which may be a catch-all's.
    pub(crate) fn charged_scopes(&self) -> ScopeChain {
        self.scopes_from(self.position.place)
    }

    fn scopes_from(&self, place: Place) -> ScopeChain {
        ScopeChain(self.thread.entered.here.scope.filter(|_| place.scope.is_some()))
    }

    /// The accounts whose budgets bind the thread. Those of a catch-all don't.
    #[inline(always)]
    fn budgeted(&self) -> Accounts {
        let nowhere = Accounts { zone: self.root(), scope: None };
        if self.is_caught { nowhere } else { self.thread.entered.here }
    }

    /// The counters of a zone that the thread has used before.
    #[inline(always)]
    pub(crate) fn find_zone(&mut self, zone: u32) -> Option<&'static ZoneCounters> {
        self.thread.zones.find(zone)
    }

    /// The counters of any zone, valid until [`Self::finish`].
    #[inline]
    pub(crate) fn open_zone(
        &mut self,
        zone: &'static ZoneRecord,
    ) -> Result<&'static ZoneCounters, NoMemory> {
        let ThreadCounters { zones, entered, .. } = &mut self.thread;
        zones.find(zone.id).map_or_else(|| zones.open(zone, entered), Ok)
    }

    /// Leaves the scopes that the thread is parked in.
    #[inline(always)]
    pub(crate) fn unpark(&mut self) {
        #[inline(never)]
        fn leave(ThreadCounters { entered, held, .. }: &mut ThreadCounters) {
            let from = entered.here.scope;
            entered.move_to_scope(None);
            held.release(from);
        }

        if self.thread.entered.is_parked {
            leave(&mut self.thread);
        }
    }

    /// Changes the zone alone. On failure the thread is in no scope or parcel.
    #[inline(always)]
    pub(crate) fn go_to_zone(&mut self, zone: &'static ZoneCounters) -> Result<(), NoMemory> {
        if self.has_catch_all() && (self.is_caught || std::ptr::eq(zone, self.root())) {
            return self.go_or_be_caught(zone);
        }
        self.position.go_to_zone(&mut self.thread, zone)
    }

    /// Changes everything. On failure the thread is in no scope or parcel.
    #[inline(always)]
    pub(crate) fn go(&mut self, zone: &'static ZoneCounters, place: Place) -> Result<(), NoMemory> {
        self.place = place;
        if self.has_catch_all() {
            return self.go_or_be_caught(zone);
        }
        self.position.go(&mut self.thread, zone, place)
    }
}

/// Blocks.
impl Writer {
    /// Whether hard budgets let the thread allocate `size` bytes in place of the smaller block `old`,
    /// if any. [`Self::end_admission`] must follow, once the allocation is counted or given up.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        size: usize,
        old: Option<(Tag, usize)>,
    ) -> Result<(), OverLimit> {
        if self.batch().size_limit.get() == UNLIMITED {
            return Ok(());
        }
        let old = old.and_then(|(tag, size)| {
            Some((frees::accounts_of(&mut self.thread, tag)?.0, size as i64))
        });
        self.reserve(self.budgeted(), size as i64, old, |it| it.limit(Budget::Hard))
    }

    pub(super) fn reserve(
        &self,
        accounts: Accounts,
        bytes: i64,
        old: Option<(Accounts, i64)>,
        limit: fn(&Account) -> i64,
    ) -> Result<(), OverLimit> {
        self.batch().is_reserving.set((bytes >= RESERVING).into());
        accounts.admit(bytes, old, limit)
    }

    /// Gives back what was reserved, and lets the next allocations take the fast path if they may.
    #[inline(always)]
    pub(crate) fn end_admission(&mut self) {
        let here = self.thread.entered.here;
        if self.batch().size_limit.get() == 0 || self.batch().is_reserving.get() != 0 {
            self.end_admission_in(here);
        }
    }

    pub(super) fn end_admission_in(&mut self, accounts: Accounts) {
        let entered = &mut self.thread.entered;
        if entered.batch.is_reserving.get() != 0 {
            accounts.end_reservations();
            entered.batch.is_reserving.set(0);
        }
        accounts.look_for_trips();
        if entered.batch.size_limit.get() == 0 && !entered.here.is_any_near() {
            entered.review_budgets();
        }
    }

    /// Whether the allocation that is about to be counted is to be sampled. `gap` draws the bytes
    /// until the next sample.
    #[inline(always)]
    pub(crate) fn is_sampled(&mut self, size: usize, gap: impl FnOnce() -> i64) -> bool {
        self.unpark();
        let total = self.batch().totals.allocated.bytes.get();
        let at = self.sample_at.unwrap_or_else(|| total.saturating_add(gap()));
        let is_sampled = total.wrapping_add(size as i64) >= at;
        if is_sampled || self.sample_at.is_none() {
            self.set_sample_at(Some(at).filter(|_| !is_sampled));
        }
        is_sampled
    }

    #[inline]
    pub(super) fn set_sample_at(&mut self, at: Option<i64>) {
        self.sample_at = at;
        self.thread.entered.set_total_limit(at.filter(|_| !self.is_census_on).unwrap_or(i64::MIN));
    }

    /// Counts an allocation that only the census has kept from the fast path, and returns its tag.
    #[inline(always)]
    pub(crate) fn try_charge_in_census(&mut self, size: usize) -> Option<Tag> {
        let total = self.batch().totals.allocated.bytes.get().wrapping_add(size as i64);
        let is_plain =
            self.is_census_on && !self.thread.entered.is_parked && total < self.sample_at?;
        (is_plain && self.batch().try_rise(total)).then(
            #[inline(always)]
            || self.note_birth(size),
        )
    }

    /// Counts an allocation, and returns its tag.
    #[inline(always)]
    pub(crate) fn charge(&mut self, size: usize, exact: bool) -> Tag {
        self.thread.ledger.note_allocator(exact);
        self.thread.entered.allocate(size as i64, exact);
        self.end_admission();
        if self.is_census_on { self.note_birth(size) } else { self.batch().tag.get() }
    }

    #[inline(always)]
    fn note_birth(&mut self, size: usize) -> Tag {
        let (tag, generation) = (self.batch().tag.get(), self.thread.ledger.generation());
        self.census.note_birth(self.charged_zone(), self.place().kind, tag, size, generation)
    }

    /// Counts an allocation that belongs to no zone, and returns its tag.
    #[inline]
    pub(crate) fn charge_unowned(&mut self, unowned: Unowned, size: usize) -> Tag {
        self.batch().unowned[unowned as usize].allocated.add(Amount::block(size));
        Tag::unowned(unowned)
    }

    /// Counts another owner's free if that is quick. Returns whether [`Self::finish_free`] must follow.
    #[inline(always)]
    pub(crate) fn try_credit<const SCOPED: bool>(&mut self, tag: Tag, size: usize) -> Option<bool> {
        frees::try_credit::<SCOPED>(&mut self.thread, tag, Amount::block(size))
    }

    /// The same for any owner's block that is in the census.
    #[inline(always)]
    pub(crate) fn try_credit_in_census(&mut self, tag: Tag, size: usize) -> Option<bool> {
        let (generation, owner) = (self.thread.ledger.generation(), tag.without_birth());
        let (age, amount) = (tag.age(generation)?, Amount::block(size));
        let (zone, kind, is_due) = if owner == self.batch().tag.get() {
            self.batch().try_fall(amount).then_some((
                self.charged_zone(),
                self.place().kind,
                false,
            ))?
        } else {
            frees::try_credit_any(&mut self.thread, owner, amount)?
        };
        self.census.note_death(zone, kind, age, size, generation);
        Some(is_due)
    }

    pub(crate) fn finish_free(&mut self, tag: Tag, size: usize) {
        frees::finish_free(&mut self.thread, tag.without_birth(), size);
    }

    /// Counts a free, whatever its tag.
    #[inline(always)]
    pub(crate) fn credit(&mut self, tag: Tag, size: usize, exact: bool) {
        let pair = self.credit_owner(tag.without_birth(), Amount::block(size), exact);
        if tag != tag.without_birth() {
            // The allocation happened before this free, so this is no earlier than the birth.
            let generation = self.thread.ledger.generation();
            if let Some((age, pair)) = tag.age(generation).zip(pair)
                && let Ok(Some(zone)) = self.thread.zone(pair.zone())
            {
                self.census.note_death(zone, pair.kind(), age, size, generation);
            }
        }
    }

    /// Returns where the block was allocated, if it was counted.
    #[inline(always)]
    pub(super) fn credit_owner(
        &mut self,
        tag: Tag,
        amount: Amount,
        exact: bool,
    ) -> Option<ZoneAndKind> {
        if tag != self.batch().tag.get() {
            return frees::credit(&mut self.thread, tag, amount, exact);
        }
        self.thread.entered.free(amount, exact);
        Some(ZoneAndKind::new(self.charged_zone().id, self.place().kind))
    }
}

/// Scopes, parcels and the process.
impl Writer {
    #[inline]
    pub(crate) fn records(&mut self) -> &mut Records {
        &mut self.thread.held.records
    }

    /// Follows the release of a scope's last handle.
    #[inline(always)]
    pub(crate) fn end_scope(&mut self, scope: &'static Scope) {
        let ThreadCounters { held, owners, .. } = &mut self.thread;
        let is_retiring = !scope.waits_for_descendants();
        each(
            &scope.owners,
            #[inline(always)]
            move |owner| owners.end_scope(held, owner, is_retiring),
        );
        self.records().end_scope(scope);
    }

    /// Moves all of a parcel's blocks to the thread's zone and scope. The caller holds it.
    pub(crate) fn adopt(&mut self, parcel: &'static Parcel) -> Result<(), NoMemory> {
        self.thread.adopt(parcel, self.position.place.scope)
    }

    /// The caller holds the parcel.
    pub(crate) fn parcel_bytes(&mut self, parcel: &'static Parcel) -> u64 {
        self.thread.parcel_bytes(parcel)
    }

    /// The first account that the thread is in that is above either of its budgets.
    #[inline]
    pub(crate) fn over_limit(&self) -> Option<OverLimit> {
        self.budgeted().over_limit()
    }

    /// The number of the process's last peak.
    #[inline]
    pub(crate) fn peak_number(&mut self) -> i64 {
        self.thread.entered.peak_number()
    }

    /// The root's live bytes, without what other threads have not published.
    pub(crate) fn process_level(&self) -> u64 {
        self.thread.entered.process_level().max(0) as u64
    }

    /// The root's `max`, as nearly as [`Self::process_level`] is its `current`.
    pub(crate) fn process_peak(&mut self) -> u64 {
        self.thread.entered.below_peak() as u64 + self.process_level()
    }

    /// Makes this thread's part of the holders at the peak complete.
    pub(crate) fn report_to_peak(&mut self) {
        self.thread.entered.report_all();
    }

    /// Starts each zone's peak and the holders again from the present.
    pub(crate) fn reset_peaks(&mut self) {
        self.report_to_peak();
        self.thread.ledger.peak.reset();
        self.thread.ledger.alert_all();
        self.handle_alerts();
    }
}
