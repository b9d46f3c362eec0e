//! One thread's way into the ledger: its life, its place, and its scopes and parcels.
//!
//! `blocks.rs`, `charges.rs` and `catch_all.rs` have the rest of the [`Writer`]'s methods.

use super::accounts::Accounts;
use super::admission::OverLimit;
use super::census::Census;
use super::entered::EnteredAccounts;
use super::held_scopes::HeldScopes;
use super::owners::OwnerCache;
use super::position::{Place, Position};
use super::thread_counters::ThreadCounters;
use super::zones::Zones;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::{Tag, ZoneAndKind};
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
    /// Where the thread's blocks are counted. It differs from `place` under a catch-all, or for
    /// lack of memory.
    pub(super) position: Position,
    /// The catch-all that was in force at the last alert. It is pinned.
    pub(super) catch_all: Option<&'static CatchAll>,
    /// Whether the position is that catch-all's.
    pub(super) is_caught: bool,
    pub(super) is_census_on: bool,
    /// The total of allocated bytes at which the next sample is due. `None` until the gap has been
    /// drawn.
    pub(super) sample_at: Option<i64>,
    pub(super) census: Census,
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

    /// Ends the thread, which is back in the root with no scope, and publishes everything.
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

    /// Ends parking, and follows any settings that other threads have changed. The slow path begins
    /// with this.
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

    /// Changes what [`Self::place`] gives, and enters nothing. It is for a process whose allocator
    /// doesn't count.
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
    pub(super) fn budgeted(&self) -> Accounts {
        let nowhere = Accounts { zone: self.root(), scope: None };
        if self.is_caught { nowhere } else { self.thread.entered.here }
    }

    /// The counters of a zone that the thread has used before.
    #[inline(always)]
    pub(crate) fn find_zone(&mut self, zone: u32) -> Option<&'static ZoneCounters> {
        self.thread.zones.find(zone)
    }

    /// The thread's counters for any zone. They are valid until [`Self::finish`].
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

    /// Changes the zone and the place. On failure the thread is in no scope or parcel.
    #[inline(always)]
    pub(crate) fn go(&mut self, zone: &'static ZoneCounters, place: Place) -> Result<(), NoMemory> {
        self.place = place;
        if self.has_catch_all() {
            return self.go_or_be_caught(zone);
        }
        self.position.go(&mut self.thread, zone, place)
    }
}

/// Scopes, parcels and the process.
impl Writer {
    #[inline]
    pub(crate) fn records(&mut self) -> &mut Records {
        &mut self.thread.held.records
    }

    /// Ends a scope whose last handle has gone.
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

    /// Moves all of a parcel's blocks to the thread's zone and scope. The caller holds the parcel.
    pub(crate) fn adopt(&mut self, parcel: &'static Parcel) -> Result<(), NoMemory> {
        self.thread.adopt(parcel, self.position.place.scope)
    }

    /// The live bytes of a parcel, which the caller holds.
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
    pub(crate) fn process_bytes(&self) -> u64 {
        self.thread.entered.process_bytes().max(0) as u64
    }

    /// The root's `max`, without what other threads have not reported.
    pub(crate) fn process_peak(&mut self) -> u64 {
        self.thread.entered.below_peak() as u64 + self.process_bytes()
    }

    /// Reports this thread's net, so that a reader finds its whole part of `at_peak`.
    pub(crate) fn report_to_peak(&mut self) {
        self.thread.entered.report_all();
    }

    /// Starts each zone's `max` and `at_peak` again from the present.
    pub(crate) fn reset_peaks(&mut self) {
        self.report_to_peak();
        self.thread.ledger.peak.reset();
        self.thread.ledger.alert_all();
        self.handle_alerts();
    }
}
