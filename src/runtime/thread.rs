//! A thread's state, from its first event to its exit, and what happens after that.
//!
//! A thread takes a [`Thread`] from a pool and gives it back from the exit hook. Destructors that
//! run later still allocate, so then each event borrows one for as long as it takes. No figure
//! depends on the hook: one that never runs only keeps a record from being reused.

use super::identity::{self, Identity, ThreadReading};
use super::local::{LOCAL, Local, Record, library, own_batch};
use super::names::Names;
#[cfg(feature = "stacks")]
use super::sampler::Sampler;
use super::state::{Guards, State};
use super::statics::{LEDGER, LOCK, or_abort};
use crate::ledger::{Lease, NoMemory, Pool, SparePages, Unowned, Writer};
use crate::os;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::panic::catch_unwind;
use std::ptr::NonNull;

static THREADS: Pool<Thread> = Pool::new();

pub(super) struct Thread {
    /// Never borrowed across a call of the global allocator, or of the host's code.
    pub(super) state: RefCell<State>,
    pub(super) names: Names,
    pub(super) spare_pages: Cell<SparePages>,
    #[cfg(feature = "stacks")]
    pub(super) sampler: RefCell<Sampler>,
    /// Whether the exit hook has run once and found guards.
    has_waited: Cell<bool>,
    identity: Identity,
}

// SAFETY: only the thread that holds the lease touches the value, but for `identity`, which is `Sync`.
// The lease's Release and Acquire order one holder before the next. Nothing in it is tied to a thread.
unsafe impl Sync for Thread {}

impl Thread {
    fn acquire() -> Result<&'static Lease<Self>, NoMemory> {
        let lease = THREADS.reuse().map_or_else(Self::add, Ok)?;
        lease.value.has_waited.set(false);
        lease.value.state.borrow_mut().writer.start();
        Ok(lease)
    }

    /// Not inlined, so that only a new record takes its size on the stack, which may be small. A debug
    /// build makes a copy there for each move and each `?`.
    #[inline(never)]
    fn add() -> Result<&'static Lease<Self>, NoMemory> {
        match Writer::new(&LEDGER) {
            Ok(writer) => {
                let (identity, names) = (Identity::new(writer.batch())?, Names::new()?);
                THREADS.add(&LEDGER.memory, Self::new(writer, identity, names))
            }
            Err(error) => Err(error),
        }
    }

    fn new(writer: Writer, identity: Identity, names: Names) -> Self {
        Self {
            state: RefCell::new(State { guards: Guards::new(writer.root()), writer }),
            names,
            spare_pages: Cell::default(),
            #[cfg(feature = "stacks")]
            sampler: RefCell::new(Sampler::new()),
            has_waited: Cell::new(false),
            identity,
        }
    }

    fn has_guards(&self) -> bool {
        !self.state.borrow_mut().guards.is_empty()
    }
}

fn record_of(lease: &'static Lease<Thread>) -> Record {
    NonNull::from(lease).cast()
}

#[inline(always)]
fn lease_of(record: Record) -> &'static Lease<Thread> {
    // SAFETY: every record that the thread-local or the exit hook has came from `record_of`.
    unsafe { record.cast().as_ref() }
}

/// The use of the calling thread's state for one operation.
pub(super) struct Visit {
    lease: &'static Lease<Thread>,
    /// Whether the visit is the thread's first, or comes after its exit hook.
    is_special: bool,
}

impl Visit {
    #[inline(always)]
    pub(super) fn begin() -> Result<Self, NoMemory> {
        match LOCAL.with(Local::registered) {
            Some(record) => Ok(Self { lease: lease_of(record), is_special: false }),
            None => LOCAL.with(Self::begin_unregistered),
        }
    }

    #[cold]
    fn begin_unregistered(local: &Local) -> Result<Self, NoMemory> {
        let lease = local.borrowed.get().map(lease_of).map_or_else(Thread::acquire, Ok)?;
        if local.has_exited.get() {
            local.borrowed.set(Some(record_of(lease)));
            local.visits.set(local.visits.get() + 1);
        } else {
            local.id.set(identity::next_id());
            lease.value.identity.begin(local.id.get());
            local.register(Some((record_of(lease), lease.value.state.borrow().writer.batch())));
        }
        Ok(Self { lease, is_special: true })
    }

    #[cold]
    fn end_special(lease: &'static Lease<Thread>) {
        LOCAL.with(|local| {
            // By now the inner allocator has been called, so its fork handlers come before ours.
            if !local.has_exited.get() {
                return watch(lease);
            }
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
        if self.is_special {
            Self::end_special(self.lease);
        }
    }
}

/// The calling thread's record, unless it has none yet or has exited. It is a [`Visit`] with no
/// slow path.
#[inline(always)]
pub(super) fn registered() -> Option<&'static Thread> {
    LOCAL.with(Local::registered).map(|record| &lease_of(record).value)
}

/// Calls `f` with the calling thread's record.
#[inline(always)]
pub(super) fn with_thread<R>(f: impl FnOnce(&Thread) -> R) -> R {
    #[cold]
    #[inline(never)]
    fn unregistered<R>(f: impl FnOnce(&Thread) -> R) -> R {
        let visit = or_abort(Visit::begin());
        f(&visit)
    }

    match registered() {
        Some(thread) => f(thread),
        None => unregistered(f),
    }
}

/// Calls `f`, which must not allocate, with the calling thread's state.
#[inline(always)]
pub(super) fn with_state<R>(f: impl FnOnce(&mut State) -> R) -> R {
    with_thread(
        #[inline(always)]
        |thread| f(&mut thread.state.borrow_mut()),
    )
}

/// Calls `f` with the calling thread's state, from inside the allocator. `None` for lack of memory,
/// or in a signal handler that finds the state in use.
#[inline(always)]
pub(super) fn try_with_state<R>(f: impl FnOnce(&mut State) -> R) -> Option<R> {
    #[cold]
    #[inline(never)]
    fn unregistered<R>(f: impl FnOnce(&mut State) -> R) -> Option<R> {
        let thread = Visit::begin().ok()?;
        note_block();
        Some(f(&mut *thread.state.try_borrow_mut().ok()?))
    }

    match registered() {
        Some(thread) => Some(f(&mut *thread.state.try_borrow_mut().ok()?)),
        None => unregistered(f),
    }
}

/// Calls `f`, which must not allocate, with the calling thread's writer: in the current zone, and up
/// to date with what other threads have changed.
#[inline]
pub(crate) fn with_writer<R>(f: impl FnOnce(&mut Writer) -> R) -> R {
    with_state(|state| {
        if LOCAL.with(Local::is_lagging) {
            follow_zone(state);
        }
        state.writer.handle_alerts();
        f(&mut state.writer)
    })
}

#[inline(never)]
fn follow_zone(state: &mut State) {
    state.catch_up();
}

/// Does what has to wait for the first block that the thread allocates or frees.
#[inline]
pub(super) fn note_block() {
    #[cold]
    fn at_first_block() {
        // The thread may have got its record before the switch was decided.
        LOCAL.with(Local::choose_batch);
        if os::image::may_leave_destructors() {
            learn_name();
        }
    }

    if !LOCAL.with(|local| local.has_had_block.replace(true)) {
        at_first_block();
    }
}

/// Stores the calling thread's name, if it has one.
///
/// At a thread's first block std has named it already, and `thread::current` doesn't use the global
/// allocator. That function panics late in the teardown of a thread that has called it before, and
/// std has no form of it that doesn't. A foreign thread could have its first block then, and the
/// allocator must not unwind, so the panic is caught. No state is borrowed meanwhile.
#[cold]
fn learn_name() {
    if let Some(thread) = registered().filter(|thread| !thread.identity.has_name())
        && let Ok(handle) = catch_unwind(std::thread::current)
    {
        handle.name().inspect(|name| thread.identity.set_name(name));
    }
}

/// The calling thread's number, and its name unless it is ending. Call it as the library.
pub(crate) fn this_thread() -> (u64, Option<String>) {
    let thread = or_abort(Visit::begin());
    learn_name();
    (LOCAL.with(|local| local.id.get()), thread.identity.read().and_then(|it| it.name))
}

/// The host's living threads, by number. Call it as the library.
pub(crate) fn threads() -> Vec<ThreadReading> {
    let mut threads: Vec<_> = THREADS.iter().filter_map(|thread| thread.identity.read()).collect();
    threads.sort_by_key(|thread| thread.id);
    threads
}

/// Makes all that the calling thread allocates from now on the library's, and the thread no longer
/// one of the host's.
pub(crate) fn become_library_thread() {
    or_abort(Visit::begin()).identity.end();
    LOCAL.with(|local| {
        local.unowned.set(Some(Unowned::Library));
        local.waits_for_memory.set(true);
        local.choose_batch();
    });
}

fn watch(lease: &'static Lease<Thread>) {
    os::watch_thread::<Hooks>(record_of(lease));
}

fn give_back(local: &Local, lease: &Lease<Thread>) {
    local.borrowed.set(None);
    lease.value.state.borrow_mut().finish();
    lease.give_back();
}

struct Hooks;

impl os::Hooks for Hooks {
    unsafe fn thread_exit(token: NonNull<()>) {
        let lease = lease_of(token);
        lease.value.identity.end();
        library(|| drop(LOCAL.with(Local::take_epoch_handle)));
        LOCAL.with(|local| {
            local.register(None);
            local.has_exited.set(true);
            // Guards may belong to destructors that have yet to run. Those that are still there
            // after one more round were forgotten.
            if lease.value.has_guards() && !lease.value.has_waited.replace(true) {
                local.borrowed.set(Some(token));
                watch(lease);
            } else {
                give_back(local, lease);
            }
        });
    }

    fn before_fork() {
        LOCK.acquire();
    }

    fn after_fork() {
        LOCK.release();
    }

    /// The other threads have vanished, wherever they were. Their records stay taken, and count as
    /// those of threads that sleep.
    fn in_child() {
        let id = LOCAL.with(|local| local.id.get());
        THREADS
            .iter()
            .filter(|thread| !thread.identity.is(id))
            .for_each(|thread| thread.identity.end());
        LEDGER.forget_reservations();
        LEDGER.forget_catch_alls(own_batch());
    }
}
