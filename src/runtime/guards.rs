//! Making and ending guards: pushing on the thread's stacks, and moving its writer.

use super::handles::{ParcelHandle, ScopeHandle};
use super::local::{LOCAL, Local, library};
use super::stack::Stack;
use super::state::{CallSite, FLAGS, Guards, Hold, KIND, NO_ZONE, PARCEL, SCOPE, State, Ticket};
use super::statics::{LEDGER, or_abort};
use super::switch;
use super::thread::{self, Thread, Visit};
use crate::ledger::{KindId, NoMemory, Parcel, Scope, ZoneRecord};

/// What a guard sets. `None` leaves that part as it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub(crate) zone: Option<&'static ZoneRecord>,
    pub(crate) site: CallSite,
    pub(crate) scope: Option<Option<Hold<Scope>>>,
    pub(crate) parcel: Option<Option<Hold<Parcel>>>,
    pub(crate) kind: Option<KindId>,
}

impl Thread {
    #[inline(always)]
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

    /// The quick way into a zone: the thread has been there, and there is room on the stack.
    #[inline(always)]
    pub(super) fn try_enter_zone(&self, zone: u32, site: CallSite) -> Option<Ticket> {
        let mut state = self.state.try_borrow_mut().ok()?;
        let State { writer, guards } = &mut *state;
        let zone = writer.find_zone(zone).filter(|_| !guards.zones.is_full())?;
        let serial = guards.zones.gap_on_top().unwrap_or_else(|| guards.next_serial());
        guards.zones.push(serial, (zone, site));
        if !switch::is_on() {
            LOCAL.with(Local::lag);
            return Some(Ticket(serial));
        }
        LOCAL.with(Local::caught_up);
        let gone = writer.go_to_zone(zone);
        drop(state);
        or_abort(gone);
        Some(Ticket(serial))
    }

    /// The quick way out: the guard sets only the zone, and is on top of that stack.
    ///
    /// The writer stays behind until it is needed, since the next thing is often another guard.
    #[inline(always)]
    fn try_leave_zone(&self, Ticket(ticket): Ticket) -> Option<()> {
        let mut state = self.state.try_borrow_mut().ok()?;
        (!state.writer.has_catch_all() && state.guards.zones.pop(ticket)).then_some(())?;
        LOCAL.with(Local::lag);
        Some(())
    }

    /// Ends any guard that sets only the zone: also one that is not on top, or under a catch-all.
    #[inline(never)]
    fn leave_zone(&self, serial: u64) {
        let mut state = self.state.borrow_mut();
        state.guards.zones.remove(serial);
        if state.writer.has_catch_all() { state.catch_up() } else { LOCAL.with(Local::lag) }
    }

    #[inline(always)]
    fn enter(&self, context: Context) -> Result<Ticket, NoMemory> {
        context.zone.inspect(|_| self.make_room(|guards| &mut guards.zones));
        context.scope.inspect(|_| self.make_room(|guards| &mut guards.scopes));
        context.parcel.inspect(|_| self.make_room(|guards| &mut guards.parcels));
        context.kind.inspect(|_| self.make_room(|guards| &mut guards.kinds));
        let state = &mut *self.state.borrow_mut();
        let (serial, mut sets) = (state.guards.next_serial(), NO_ZONE);
        if let Some(zone) = context.zone {
            state.guards.zones.push(serial, (state.writer.open_zone(zone)?, context.site));
            sets = 0;
        }
        if let Some(parcel) = context.parcel {
            state.guards.parcels.push(serial, parcel);
            sets |= PARCEL;
        }
        if let Some(kind) = context.kind {
            state.guards.kinds.push(serial, kind);
            sets |= KIND;
        }
        if let Some(scope) = context.scope {
            state.guards.scopes.push(serial, scope);
            sets |= SCOPE;
        }
        state.follow_guards()?;
        Ok(Ticket(serial | sets))
    }

    #[inline(always)]
    fn leave(&self, serial: u64, sets: u64) -> Result<(), NoMemory> {
        let mut state = self.state.borrow_mut();
        let guards = &mut state.guards;
        if sets & NO_ZONE == 0 {
            guards.zones.remove(serial);
        }
        if sets & KIND != 0 {
            guards.kinds.remove(serial);
        }
        let scope = if sets & SCOPE != 0 { guards.scopes.remove(serial) } else { None };
        let parcel = if sets & PARCEL != 0 { guards.parcels.remove(serial) } else { None };
        let followed = state.follow_guards();
        drop(state);
        drop((
            scope.flatten().and_then(ScopeHandle::of_guard),
            parcel.flatten().and_then(ParcelHandle::of_guard),
        ));
        followed
    }
}

/// Takes a writer that lags to the current zone.
#[inline(always)]
pub(crate) fn catch_up() {
    #[inline(never)]
    fn follow() {
        if let Ok(thread) = Visit::begin()
            && let Ok(mut state) = thread.state.try_borrow_mut()
        {
            state.catch_up();
        }
    }

    if LOCAL.with(Local::is_lagging) {
        follow();
    }
}

#[inline(always)]
pub(crate) fn enter_zone(zone: u32) -> Ticket {
    enter_zone_from(zone, None)
}

#[inline(always)]
pub(crate) fn enter_zone_from(zone: u32, site: CallSite) -> Ticket {
    if let Some(thread) = thread::registered()
        && let Some(ticket) = thread.try_enter_zone(zone, site)
    {
        return ticket;
    }
    enter_zone_slowly(zone, site)
}

#[cold]
fn enter_zone_slowly(zone: u32, site: CallSite) -> Ticket {
    enter(Context { zone: LEDGER.zone(zone), site, ..Context::default() })
}

#[inline(always)]
pub(crate) fn enter(context: Context) -> Ticket {
    thread::with_thread(
        #[inline(always)]
        move |thread| or_abort(thread.enter(context)),
    )
}

/// Ends a guard, on the thread that made it.
#[inline]
pub(crate) fn leave(ticket: Ticket) {
    if thread::registered().and_then(|thread| thread.try_leave_zone(ticket)).is_none() {
        leave_slowly(ticket);
    }
}

/// Guards of a scope alone are common, so they have a copy of [`Thread::leave`] that tests no flags.
#[cold]
#[inline(never)]
fn leave_slowly(Ticket(ticket): Ticket) {
    const ONLY_SCOPE: u64 = NO_ZONE | SCOPE;

    #[inline(never)]
    fn leave_scope(thread: &Thread, serial: u64) {
        or_abort(thread.leave(serial, ONLY_SCOPE));
    }

    match (thread::registered(), ticket & FLAGS) {
        (Some(thread), 0) => thread.leave_zone(ticket),
        (Some(thread), ONLY_SCOPE) => leave_scope(thread, ticket & !FLAGS),
        _ => leave_any(ticket),
    }
}

#[inline(never)]
fn leave_any(ticket: u64) {
    or_abort(or_abort(Visit::begin()).leave(ticket & !FLAGS, ticket & FLAGS));
}
