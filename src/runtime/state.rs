//! A thread's writer, and the live guards that decide where that is.

use super::local::{LOCAL, Local};
use super::stack::Stack;
use super::switch;
use crate::ledger::{KindId, NoMemory, Parcel, Place, Scope, Writer, ZoneCounters};
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

// What a guard sets. One that sets only a zone has no flag, so its ticket is its serial number.
pub(super) const NO_ZONE: u64 = 1;
pub(super) const SCOPE: u64 = 2;
pub(super) const KIND: u64 = 4;
pub(super) const PARCEL: u64 = 8;
pub(super) const FLAGS: u64 = NO_ZONE | SCOPE | KIND | PARCEL;

/// Names one guard: its serial number, plus its flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(pub(super) u64);

/// A guard's scope or parcel, and whether the guard has a handle of its own. If not, the caller has
/// one that outlives it, which saves two shared writes.
pub(crate) struct Hold<T: 'static> {
    pub(super) record: &'static T,
    pub(super) is_owned: bool,
}

impl<T> Clone for Hold<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Hold<T> {}

/// The call of `zone` or `phase` that made a guard, if one did. It tells recursion from a namesake.
pub(crate) type CallSite = Option<&'static Location<'static>>;

/// The top of each stack is what is current.
pub(super) struct Guards {
    pub(super) zones: Stack<(&'static ZoneCounters, CallSite)>,
    pub(super) scopes: Stack<Option<Hold<Scope>>>,
    pub(super) parcels: Stack<Option<Hold<Parcel>>>,
    pub(super) kinds: Stack<KindId>,
    serial: u64,
}

impl Guards {
    pub(super) fn new(root: &'static ZoneCounters) -> Self {
        // Each record numbers its guards in a range of its own, so that a guard which is dropped after
        // its thread's exit hook matches nothing in the one that it borrows. Relaxed: only unique.
        static NEXT_RANGE: AtomicU64 = AtomicU64::new(0);
        Self {
            zones: Stack::new((root, None)),
            scopes: Stack::new(None),
            parcels: Stack::new(None),
            kinds: Stack::new(0),
            serial: NEXT_RANGE.fetch_add(1 << 46, Ordering::Relaxed),
        }
    }

    pub(super) fn is_empty(&mut self) -> bool {
        self.zones.is_empty()
            && self.scopes.is_empty()
            && self.parcels.is_empty()
            && self.kinds.is_empty()
    }

    #[inline]
    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial = self.serial.wrapping_add(FLAGS + 1);
        self.serial
    }
}

pub(super) struct State {
    pub(super) guards: Guards,
    pub(super) writer: Writer,
}

impl State {
    /// The current zone's counters, which the writer may not have reached yet.
    #[inline(always)]
    pub(super) fn zone(&mut self) -> &'static ZoneCounters {
        self.guards.zones.top().0
    }

    /// Takes the writer to the current zone, and out of the scopes that it is parked in. Without memory
    /// for an owner, the thread's blocks are in no scope or parcel until [`Self::follow_guards`].
    #[inline(always)]
    pub(super) fn catch_up(&mut self) {
        let zone = self.zone();
        let _ = self.writer.go_to_zone(zone);
        self.writer.unpark();
        LOCAL.with(Local::caught_up);
    }

    /// Ends the guards that were forgotten, and then the thread.
    pub(super) fn finish(&mut self) {
        let Self { guards, writer } = self;
        // It can't fail, since it needs no owner.
        let _ = writer.go(writer.root(), Place::default());
        guards.zones.clear(drop);
        guards.kinds.clear(drop);
        guards.scopes.clear(|hold| {
            let last = hold.filter(|hold| hold.is_owned && hold.record.handles.release(1));
            last.inspect(|hold| writer.end_scope(hold.record));
        });
        guards.parcels.clear(|hold| {
            let last = hold.filter(|hold| hold.is_owned && hold.record.handles.release(1));
            last.inspect(|hold| writer.records().end_parcel(hold.record));
        });
        writer.finish();
        LOCAL.with(Local::caught_up);
    }

    /// Takes the writer to the tops of the stacks, or only tells it of them if nothing is counted.
    #[inline(always)]
    pub(super) fn follow_guards(&mut self) -> Result<(), NoMemory> {
        let place = Place {
            kind: self.guards.kinds.top(),
            scope: self.guards.scopes.top().map(|hold| hold.record),
            parcel: self.guards.parcels.top().map(|hold| hold.record),
        };
        // Making room for the first guard has allocated, so the switch has been decided.
        if !switch::is_on() {
            LOCAL.with(Local::lag);
            self.writer.note_place(place);
            return Ok(());
        }
        if place.is_bare() && !self.writer.has_catch_all() {
            // As after a guard of a zone alone.
            LOCAL.with(Local::lag);
            return self.writer.go(self.writer.zone(), place);
        }
        LOCAL.with(Local::caught_up);
        let zone = self.zone();
        self.writer.go(zone, place)
    }
}
