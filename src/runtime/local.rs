//! The thread-local. It is const and has no destructor, so it can be used at any time.

use super::LEDGER;
use super::thread::Thread;
use crate::ledger::{self, Aside, Count, Lease, Run};
use std::cell::Cell;

/// Stands in for a thread's run when every event must take the slow path, which spares the fast
/// path a test.
static CLOSED_RUN: Run = Run::new(&NO_CELL);
static NO_CELL: ledger::Cell = ledger::Cell::new(LEDGER.root(), None);

pub(super) struct Local {
    /// The thread's own run if it is `settled` and counts normally, otherwise `CLOSED_RUN`.
    run: Cell<&'static Run>,
    /// The same, but closed as well while the writer may lag behind the guards. A free doesn't
    /// depend on the current zone, so only allocations use this one.
    allocating_run: Cell<&'static Run>,
    /// Set from the thread's first event until its exit hook.
    settled: Cell<Option<&'static Lease<Thread>>>,
    pub(super) has_exited: Cell<bool>,
    /// After the exit hook: what the thread holds during a visit, or while it has guards.
    pub(super) borrowed: Cell<Option<&'static Lease<Thread>>>,
    /// Visits in progress on `borrowed`.
    pub(super) visits: Cell<u32>,
    /// Why new blocks belong to no zone, if so.
    pub(super) aside: Cell<Option<Aside>>,
    /// Counted allocations, while [`allocations_during`] wants them.
    pub(super) watched: Cell<Option<Count>>,
    /// Whether the allocator that the last allocation in no zone went through is exact.
    pub(super) probe: Cell<Option<bool>>,
}

thread_local! {
    pub(super) static LOCAL: Local = const {
        Local {
            run: Cell::new(&CLOSED_RUN),
            allocating_run: Cell::new(&CLOSED_RUN),
            settled: Cell::new(None),
            has_exited: Cell::new(false),
            borrowed: Cell::new(None),
            visits: Cell::new(0),
            aside: Cell::new(None),
            watched: Cell::new(None),
            probe: Cell::new(None),
        }
    };
}

impl Local {
    #[inline(always)]
    pub(super) fn settled(&self) -> Option<&'static Lease<Thread>> {
        self.settled.get()
    }

    pub(super) fn settle(&self, lease: Option<&'static Lease<Thread>>) {
        self.settled.set(lease);
        self.choose_run();
    }

    #[inline]
    fn choose_run(&self) {
        let is_normal = self.aside.get().is_none() && self.watched.get().is_none();
        let lease = self.settled.get().filter(|_| is_normal);
        self.run.set(lease.map_or(&CLOSED_RUN, |lease| lease.value.run));
        self.lag();
    }

    /// Makes the next allocation look at the guards first.
    #[inline(always)]
    pub(super) fn lag(&self) {
        self.allocating_run.set(&CLOSED_RUN);
    }

    /// Says that the writer is where the guards say.
    #[inline(always)]
    pub(super) fn caught_up(&self) {
        self.allocating_run.set(self.run.get());
    }

    #[inline(always)]
    pub(super) fn is_lagging(&self) -> bool {
        !std::ptr::eq(self.allocating_run.get(), self.run.get())
    }

    /// Whether the thread counts normally, and the writer is where the guards say.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        !std::ptr::eq(self.allocating_run.get(), &CLOSED_RUN)
    }
}

/// The run that the fast path extends with allocations.
#[inline(always)]
pub(crate) fn allocating_run() -> &'static Run {
    LOCAL.with(|local| local.allocating_run.get())
}

/// The run that the fast path extends with frees.
#[inline(always)]
pub(crate) fn freeing_run() -> &'static Run {
    LOCAL.with(|local| local.run.get())
}

/// Whether the thread is in its last destructors.
pub(crate) fn has_exited() -> bool {
    LOCAL.with(|local| local.has_exited.get())
}

/// Changes the thread-local when it is dropped, also by unwinding.
struct Restore<F: FnMut(&Local)>(F);

impl<F: FnMut(&Local)> Drop for Restore<F> {
    #[inline]
    fn drop(&mut self) {
        LOCAL.with(|local| {
            (self.0)(local);
            local.choose_run();
        });
    }
}

/// Runs `f` so that what it allocates belongs to no zone, scope or budget.
#[inline]
pub(crate) fn aside<R>(reason: Aside, f: impl FnOnce() -> R) -> R {
    let before = LOCAL.with(|local| local.aside.replace(Some(reason)));
    LOCAL.with(Local::choose_run);
    let _restore = Restore(|local| local.aside.set(before));
    f()
}

/// Runs `f` so that what it allocates is the library's own.
#[inline]
pub(crate) fn library<R>(f: impl FnOnce() -> R) -> R {
    aside(Aside::Library, f)
}

/// Runs `f`, and returns the counted allocations that this thread made meanwhile, wherever it was.
pub(crate) fn allocations_during<R>(f: impl FnOnce() -> R) -> (R, Count) {
    let outer = LOCAL.with(|local| local.watched.replace(Some(Count::default())));
    LOCAL.with(Local::choose_run);
    let made = |local: &Local| local.watched.get().unwrap_or_default();
    let _restore = Restore(|local| local.watched.set(outer.map(|outer| outer.plus(made(local)))));
    (f(), LOCAL.with(made))
}
