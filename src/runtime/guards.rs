//! A thread's live guards, which decide its current zone, scope and kind.

use super::local::library;
use super::or_abort;
use super::stack::Stack;
use super::thread::{State, Thread, Visit};
use crate::ledger::{Cell, KindId, NoMemory, Scope, ZoneRecord};
use std::sync::atomic::{AtomicU64, Ordering};

const ZONE: u64 = 1;
const SCOPE: u64 = 2;
const KIND: u64 = 4;
const SETS: u64 = ZONE | SCOPE | KIND;

/// Names one guard: its serial number, plus the flags of what it sets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(u64);

/// What a guard sets. `None` leaves that part as it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub(crate) zone: Option<&'static ZoneRecord>,
    /// The guard takes over one handle of the scope.
    pub(crate) scope: Option<Option<&'static Scope>>,
    pub(crate) kind: Option<KindId>,
}

/// The top of each stack is what is current.
pub(super) struct Guards {
    zones: Stack<&'static Cell>,
    scopes: Stack<Option<&'static Scope>>,
    kinds: Stack<KindId>,
    serial: u64,
}

impl Guards {
    pub(super) fn new() -> Self {
        // Each slot numbers its guards in a range of its own, so that a guard which is dropped after
        // its thread's exit hook matches nothing in the slot that it borrows. Relaxed: only unique.
        static NEXT_RANGE: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT_RANGE.fetch_add(1 << 46, Ordering::Relaxed);
        Self {
            zones: Stack::new(),
            scopes: Stack::new(),
            kinds: Stack::new(),
            serial,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.zones.top().is_none() && self.scopes.top().is_none() && self.kinds.top().is_none()
    }

    /// Forgets all guards, once the writer has left its scope.
    pub(super) fn clear(&mut self) {
        self.zones.clear(drop);
        self.scopes.clear(|scope| scope.map_or((), Scope::release));
        self.kinds.clear(drop);
    }

    #[inline]
    fn next_serial(&mut self) -> u64 {
        self.serial = self.serial.wrapping_add(SETS + 1);
        self.serial
    }
}

impl State {
    /// Takes the writer to the tops of the stacks.
    fn follow_guards(&mut self) -> Result<(), NoMemory> {
        let Guards {
            zones,
            scopes,
            kinds,
            ..
        } = &self.guards;
        let cell = zones.top().unwrap_or(self.writer.root());
        self.writer
            .switch_all(cell, kinds.top().unwrap_or(0), scopes.top().flatten())
    }
}

impl Thread {
    #[inline]
    fn make_room<T: Copy>(&self, stack: fn(&mut Guards) -> &mut Stack<T>) {
        if stack(&mut self.state.borrow_mut().guards).is_full() {
            self.grow(stack);
        }
    }

    #[cold]
    fn grow<T: Copy>(&self, stack: fn(&mut Guards) -> &mut Stack<T>) {
        let capacity = stack(&mut self.state.borrow_mut().guards).next_capacity();
        let mut buffer = library(|| Vec::with_capacity(capacity));
        stack(&mut self.state.borrow_mut().guards).grow_into(&mut buffer);
    }

    /// [`enter`] for a zone alone, which must be quick.
    #[inline]
    pub(super) fn enter_zone(&self, zone: &'static ZoneRecord) -> Result<Ticket, NoMemory> {
        self.make_room(|guards| &mut guards.zones);
        let State { writer, guards } = &mut *self.state.borrow_mut();
        let cell = writer.open_cell(zone)?;
        let serial = guards.next_serial();
        guards.zones.push(serial, cell);
        writer.switch(cell, writer.kind())?;
        Ok(Ticket(serial | ZONE))
    }

    #[inline]
    fn leave_zone(&self, serial: u64) -> Result<(), NoMemory> {
        let State { writer, guards } = &mut *self.state.borrow_mut();
        guards.zones.remove(serial);
        writer.switch(guards.zones.top().unwrap_or(writer.root()), writer.kind())
    }

    fn enter(&self, context: Context) -> Result<Ticket, NoMemory> {
        self.make_room(|guards| &mut guards.zones);
        self.make_room(|guards| &mut guards.scopes);
        self.make_room(|guards| &mut guards.kinds);
        let state = &mut *self.state.borrow_mut();
        let serial = state.guards.next_serial();
        let mut sets = 0;
        if let Some(zone) = context.zone {
            state
                .guards
                .zones
                .push(serial, state.writer.open_cell(zone)?);
            sets |= ZONE;
        }
        if let Some(scope) = context.scope {
            state.guards.scopes.push(serial, scope);
            sets |= SCOPE;
        }
        if let Some(kind) = context.kind {
            state.guards.kinds.push(serial, kind);
            sets |= KIND;
        }
        state.follow_guards()?;
        Ok(Ticket(serial | sets))
    }

    #[inline(never)]
    fn leave(&self, serial: u64, sets: u64) -> Result<(), NoMemory> {
        let state = &mut *self.state.borrow_mut();
        if sets & ZONE != 0 {
            state.guards.zones.remove(serial);
        }
        if sets & KIND != 0 {
            state.guards.kinds.remove(serial);
        }
        let held = if sets & SCOPE != 0 {
            state.guards.scopes.remove(serial)
        } else {
            None
        };
        let followed = state.follow_guards();
        held.flatten().inspect(|scope| scope.release());
        followed
    }
}

pub(crate) fn enter_zone(zone: &'static ZoneRecord) -> Ticket {
    or_abort(or_abort(Visit::begin()).enter_zone(zone))
}

pub(crate) fn enter(context: Context) -> Ticket {
    or_abort(or_abort(Visit::begin()).enter(context))
}

/// Ends a guard, on the thread that made it.
pub(crate) fn leave(Ticket(ticket): Ticket) {
    let thread = or_abort(Visit::begin());
    or_abort(match ticket & SETS {
        ZONE => thread.leave_zone(ticket - ZONE),
        sets => thread.leave(ticket - sets, sets),
    });
}
