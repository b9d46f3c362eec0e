//! A thread's live guards, which decide its current zone, scope and kind.

use super::local::{LOCAL, Local, library};
use super::stack::Stack;
use super::thread::{self, State, Thread, Visit};
use super::{or_abort, zone_by_id};
use crate::ledger::{Cell, KindId, NoMemory, Scope, Writer, ZoneRecord};
use std::sync::atomic::{AtomicU64, Ordering};

// What a guard sets. One that sets only a zone has no flag, so its ticket is its serial number.
const NO_ZONE: u64 = 1;
const SCOPE: u64 = 2;
const KIND: u64 = 4;
const FLAGS: u64 = NO_ZONE | SCOPE | KIND;

/// Names one guard: its serial number, plus its flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(u64);

/// What keeps a guard's scope alive.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    scope: &'static Scope,
    is_owned: bool,
}

impl Hold {
    /// A handle of the guard's own.
    pub(crate) fn owned(scope: &'static Scope) -> Self {
        scope.retain();
        Self { scope, is_owned: true }
    }

    /// A handle of the caller's that outlives the guard, which saves taking a lock twice.
    pub(crate) fn lent(scope: &'static Scope) -> Self {
        Self { scope, is_owned: false }
    }

    fn release(self) {
        if self.is_owned {
            self.scope.release();
        }
    }
}

/// What a guard sets. `None` leaves that part as it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub(crate) zone: Option<&'static ZoneRecord>,
    pub(crate) scope: Option<Option<Hold>>,
    pub(crate) kind: Option<KindId>,
}

/// The top of each stack is what is current.
pub(super) struct Guards {
    zones: Stack<&'static Cell>,
    scopes: Stack<Option<Hold>>,
    kinds: Stack<KindId>,
    serial: u64,
    /// `serial` when the scope or the kind may last have changed. A newer guard goes back to a place
    /// that the thread has been in.
    changed_at: u64,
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
            changed_at: serial,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.zones.top().is_none() && self.scopes.top().is_none() && self.kinds.top().is_none()
    }

    /// Forgets all guards, once the writer has left its scope.
    pub(super) fn clear(&mut self) {
        self.zones.clear(drop);
        self.scopes.clear(|hold| hold.into_iter().for_each(Hold::release));
        self.kinds.clear(drop);
    }

    #[inline]
    fn next_serial(&mut self) -> u64 {
        self.serial = self.serial.wrapping_add(FLAGS + 1);
        self.serial
    }
}

impl State {
    /// The current zone's cell, which the writer may not have reached yet.
    #[inline(always)]
    pub(super) fn cell(&self) -> &'static Cell {
        self.guards.zones.top().unwrap_or_else(|| self.writer.root())
    }

    /// The writer, in the current zone.
    #[inline(always)]
    pub(super) fn current_writer(&mut self) -> &mut Writer {
        let cell = self.cell();
        if !self.writer.try_switch(cell) {
            // It cannot fail: `try_leave_zone` lags only if the owner exists.
            let _ = self.writer.switch(cell, self.writer.kind());
        }
        LOCAL.with(Local::caught_up);
        &mut self.writer
    }

    /// Takes the writer to the tops of the stacks.
    fn follow_guards(&mut self) -> Result<(), NoMemory> {
        let kind = self.guards.kinds.top().unwrap_or(0);
        let scope = self.guards.scopes.top().flatten().map(|hold| hold.scope);
        self.guards.changed_at = self.guards.serial;
        LOCAL.with(Local::caught_up);
        self.writer.switch_all(self.cell(), kind, scope)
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

    /// The quick way into a zone: there is a cell, and room on the stack.
    #[inline(always)]
    pub(super) fn try_enter_zone(&self, zone: u32) -> Option<Ticket> {
        let mut state = self.state.try_borrow_mut().ok()?;
        let State { writer, guards } = &mut *state;
        let cell = writer.find_cell(zone).filter(|_| !guards.zones.is_full())?;
        let serial = guards.next_serial();
        guards.zones.push(serial, cell);
        LOCAL.with(Local::caught_up);
        let is_there = writer.try_switch(cell);
        drop(state);
        if !is_there {
            self.switch(cell);
        }
        Some(Ticket(serial))
    }

    /// The quick way out: the guard sets only the zone, and is the newest that does.
    ///
    /// The writer stays behind until it is needed, since the next thing is often another guard.
    #[inline(always)]
    fn try_leave_zone(&self, Ticket(ticket): Ticket) -> Option<()> {
        let mut state = self.state.try_borrow_mut().ok()?;
        state.guards.zones.pop(ticket)?;
        LOCAL.with(Local::lag);
        let is_new_place = ticket <= state.guards.changed_at;
        drop(state);
        if is_new_place {
            self.make_owner();
        }
        Some(())
    }

    /// Switches now if that needs a new owner, which takes a lock that an allocation must not.
    #[cold]
    fn make_owner(&self) {
        let state = self.state.borrow();
        let cell = state.cell();
        if !state.writer.has_owner_for(cell) {
            drop(state);
            self.switch(cell);
        }
    }

    #[inline(never)]
    fn switch(&self, cell: &'static Cell) {
        let switched = {
            let writer = &mut self.state.borrow_mut().writer;
            writer.switch(cell, writer.kind())
        };
        or_abort(switched);
    }

    fn enter(&self, context: Context) -> Result<Ticket, NoMemory> {
        if context.zone.is_some() {
            self.make_room(|guards| &mut guards.zones);
        }
        if context.scope.is_some() {
            self.make_room(|guards| &mut guards.scopes);
        }
        if context.kind.is_some() {
            self.make_room(|guards| &mut guards.kinds);
        }
        let state = &mut *self.state.borrow_mut();
        let serial = state.guards.next_serial();
        let mut sets = NO_ZONE;
        if let Some(zone) = context.zone {
            state.guards.zones.push(serial, state.writer.open_cell(zone)?);
            sets = 0;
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

    fn leave(&self, serial: u64, sets: u64) -> Result<(), NoMemory> {
        let state = &mut *self.state.borrow_mut();
        if sets & NO_ZONE == 0 {
            state.guards.zones.remove(serial);
        }
        if sets & KIND != 0 {
            state.guards.kinds.remove(serial);
        }
        let held = if sets & SCOPE != 0 { state.guards.scopes.remove(serial) } else { None };
        let followed = state.follow_guards();
        if let Some(Some(hold)) = held {
            hold.release();
        }
        followed
    }
}

/// Takes a writer that lags to the current zone. Returns whether it did.
#[inline(always)]
pub(crate) fn catch_up() -> bool {
    if LOCAL.with(Local::is_lagging)
        && let Some(mut state) = thread::quick_state()
    {
        state.current_writer();
        return true;
    }
    false
}

#[inline]
pub(crate) fn enter_zone(zone: u32) -> Ticket {
    let quick = thread::settled().and_then(|thread| thread.try_enter_zone(zone));
    quick.unwrap_or_else(|| enter_zone_slowly(zone))
}

#[cold]
fn enter_zone_slowly(zone: u32) -> Ticket {
    enter(Context { zone: Some(zone_by_id(zone)), ..Context::default() })
}

#[inline(never)]
pub(crate) fn enter(context: Context) -> Ticket {
    or_abort(or_abort(Visit::begin()).enter(context))
}

/// Ends a guard, on the thread that made it.
#[inline]
pub(crate) fn leave(ticket: Ticket) {
    if thread::settled().and_then(|thread| thread.try_leave_zone(ticket)).is_none() {
        leave_slowly(ticket);
    }
}

#[cold]
fn leave_slowly(Ticket(ticket): Ticket) {
    or_abort(or_abort(Visit::begin()).leave(ticket & !FLAGS, ticket & FLAGS));
}
