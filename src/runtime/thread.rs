//! A thread's state, from its first event to its exit, and what happens after that.
//!
//! A thread takes a [`Thread`] from a pool and gives it back from the exit hook. Destructors that
//! run later still allocate, so then each event borrows one for as long as it takes. No figure
//! depends on the hook: one that never runs only keeps a slot from being reused.

use super::guards::Guards;
use super::local::{LOCAL, Local};
use super::names::{self, Names};
use super::{LEDGER, or_abort};
use crate::ledger::{Lease, NoMemory, Pool, Run, Writer};
use crate::os;
use std::cell::{Cell, RefCell, RefMut};
use std::ops::Deref;
use std::ptr::NonNull;

static THREADS: Pool<Thread> = Pool::new();

pub(super) struct Thread {
    pub(super) run: &'static Run,
    /// Never borrowed across a call of the global allocator, or of the host's code.
    pub(super) state: RefCell<State>,
    pub(super) names: Names,
    /// The exit hook has run once and found guards.
    has_waited: Cell<bool>,
}

pub(super) struct State {
    pub(super) writer: Writer,
    pub(super) guards: Guards,
}

// SAFETY: only the thread that holds the lease touches the value, and the lease's Release and
// Acquire order one holder before the next. Nothing in it is tied to a thread: crossbeam's handle is
// `!Send` only for its unsynchronised counts, and none of its pins outlives a visit.
unsafe impl Sync for Thread {}

impl Thread {
    fn acquire() -> Result<&'static Lease<Self>, NoMemory> {
        let lease = match THREADS.reuse() {
            Some(lease) => lease,
            None => THREADS.add(&LEDGER.memory, Self::new()?)?,
        };
        lease.value.has_waited.set(false);
        lease.value.state.borrow_mut().writer.start();
        Ok(lease)
    }

    fn new() -> Result<Self, NoMemory> {
        let writer = Writer::new(&LEDGER)?;
        Ok(Self {
            run: writer.run(),
            state: RefCell::new(State { writer, guards: Guards::new() }),
            names: Names::new()?,
            has_waited: Cell::new(false),
        })
    }

    fn release(lease: &Lease<Self>) {
        let State { writer, guards } = &mut *lease.value.state.borrow_mut();
        writer.finish();
        guards.clear();
    }

    fn has_guards(&self) -> bool {
        !self.state.borrow().guards.is_empty()
    }
}

/// The use of the calling thread's state for one operation.
pub(super) struct Visit {
    lease: &'static Lease<Thread>,
    is_borrowed: bool,
}

impl Visit {
    #[inline(always)]
    pub(super) fn begin() -> Result<Self, NoMemory> {
        match LOCAL.with(Local::settled) {
            Some(lease) => Ok(Self { lease, is_borrowed: false }),
            None => LOCAL.with(Self::begin_unsettled),
        }
    }

    #[cold]
    fn begin_unsettled(local: &Local) -> Result<Self, NoMemory> {
        let lease = local.borrowed.get().map_or_else(Thread::acquire, Ok)?;
        let is_borrowed = local.has_exited.get();
        if is_borrowed {
            local.borrowed.set(Some(lease));
            local.visits.set(local.visits.get() + 1);
        } else {
            local.settle(Some(lease));
            watch(lease);
        }
        Ok(Self { lease, is_borrowed })
    }

    #[cold]
    fn end_borrowed(lease: &'static Lease<Thread>) {
        LOCAL.with(|local| {
            local.visits.set(local.visits.get() - 1);
            if local.visits.get() > 0 {
                return;
            }
            if lease.value.has_guards() {
                watch(lease);
            } else {
                os::unwatch_thread();
                give_back(local, lease);
            }
        });
    }
}

impl Deref for Visit {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        &self.lease.value
    }
}

impl Drop for Visit {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_borrowed {
            Self::end_borrowed(self.lease);
        }
    }
}

/// The calling thread's state, unless it has none yet or has exited: a [`Visit`] with no cold path.
#[inline(always)]
pub(super) fn settled() -> Option<&'static Thread> {
    LOCAL.with(Local::settled).map(|lease| &lease.value)
}

/// The state of a [`settled`] thread. Only a signal handler can find it borrowed.
#[inline(always)]
pub(super) fn quick_state() -> Option<RefMut<'static, State>> {
    settled()?.state.try_borrow_mut().ok()
}

/// Calls `f`, which must not allocate, with the calling thread's writer.
#[inline]
pub(crate) fn with_writer<R>(f: impl FnOnce(&mut Writer) -> R) -> R {
    let thread = or_abort(Visit::begin());
    f(thread.state.borrow_mut().current_writer())
}

fn watch(lease: &'static Lease<Thread>) {
    os::watch_thread::<Hooks>(NonNull::from(lease).cast());
}

fn give_back(local: &Local, lease: &Lease<Thread>) {
    local.borrowed.set(None);
    Thread::release(lease);
    lease.give_back();
}

struct Hooks;

impl os::Hooks for Hooks {
    unsafe fn thread_exit(token: NonNull<()>) {
        // SAFETY: the token is the one that `watch` made from a `&'static Lease<Thread>`.
        let lease: &'static Lease<Thread> = unsafe { token.cast().as_ref() };
        LOCAL.with(|local| {
            local.settle(None);
            local.has_exited.set(true);
            // Guards may belong to destructors that have yet to run. Those that are still there
            // after one more round were forgotten.
            if lease.value.has_guards() && !lease.value.has_waited.replace(true) {
                local.borrowed.set(Some(lease));
                watch(lease);
            } else {
                give_back(local, lease);
            }
        });
    }

    fn before_fork() {
        names::LOCK.acquire();
        LEDGER.lock_all();
    }

    fn after_fork() {
        LEDGER.unlock_all();
        names::LOCK.release();
    }
}
