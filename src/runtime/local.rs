//! The thread-local. It is const and has no destructor, so it can be used at any time.

use super::switch;
use crate::ledger::{Batch, Count, Unowned};
use crate::os;
use crossbeam_epoch::LocalHandle;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

/// Stands in for a thread's batch when every event must take the slow path, which spares the fast
/// path a test.
static CLOSED: Batch = Batch::new();

/// Stands in for the batch of allocations while the writer *lags*: a zone's guard has been dropped,
/// and the writer has not been moved yet.
static LAGGING: Batch = Batch::new();

/// A thread's record, which only `thread` knows the type of.
pub(super) type Record = NonNull<()>;

pub(super) struct Local {
    /// The thread's own batch if it is registered and counts normally, otherwise `CLOSED`.
    batch: Cell<&'static Batch>,
    /// `LAGGING` while the writer lags, and otherwise `batch`. A free doesn't depend on the current
    /// zone, so only allocations use this one.
    allocating_batch: Cell<&'static Batch>,
    /// The thread's record, from its first event until its exit hook.
    registered: Cell<Option<Record>>,
    own_batch: Cell<&'static Batch>,
    pub(super) has_exited: Cell<bool>,
    /// After the exit hook: what the thread holds during a visit, or while it has guards.
    pub(super) borrowed: Cell<Option<Record>>,
    /// Visits in progress on `borrowed`.
    pub(super) visits: Cell<u32>,
    /// The thread's number, once it has one.
    pub(super) id: Cell<u64>,
    pub(super) has_had_block: Cell<bool>,
    /// Why new blocks belong to no zone, if so.
    pub(super) unowned: Cell<Option<Unowned>>,
    /// The thread is one of the library's, which don't give up at a failed allocation.
    pub(super) waits_for_memory: Cell<bool>,
    /// Counted allocations and frees, while [`allocations_during`] wants them.
    pub(super) watched: Cell<Option<[Count; 2]>>,
    /// Whether the allocator that the last allocation in no zone went through is exact.
    pub(super) probe: Cell<Option<bool>>,
    /// The thread's registration for reading the tables of names. The exit hook drops it.
    pub(super) epoch_handle: Cell<ManuallyDrop<Option<LocalHandle>>>,
}

os::per_thread! {
    pub(super) static LOCAL: Local = const {
        Local {
            batch: Cell::new(&CLOSED),
            allocating_batch: Cell::new(&CLOSED),
            registered: Cell::new(None),
            own_batch: Cell::new(&CLOSED),
            has_exited: Cell::new(false),
            borrowed: Cell::new(None),
            visits: Cell::new(0),
            id: Cell::new(0),
            has_had_block: Cell::new(false),
            unowned: Cell::new(None),
            waits_for_memory: Cell::new(false),
            watched: Cell::new(None),
            probe: Cell::new(None),
            epoch_handle: Cell::new(ManuallyDrop::new(None)),
        }
    };
}

impl Local {
    #[inline(always)]
    pub(super) fn registered(&self) -> Option<Record> {
        self.registered.get()
    }

    pub(super) fn register(&self, record: Option<(Record, &'static Batch)>) {
        self.registered.set(record.map(|(record, _)| record));
        self.own_batch.set(record.map_or(&CLOSED, |(_, batch)| batch));
        self.choose_batch();
    }

    pub(super) fn take_epoch_handle(&self) -> Option<LocalHandle> {
        ManuallyDrop::into_inner(self.epoch_handle.take())
    }

    /// Opens or closes the fast path. That path tags blocks without a look at the switch, so it must
    /// stay closed unless the switch is on.
    #[inline]
    pub(super) fn choose_batch(&self) {
        let is_normal =
            self.unowned.get().is_none() && self.watched.get().is_none() && switch::is_on();
        self.batch.set(if is_normal { self.own_batch.get() } else { &CLOSED });
        if !self.is_lagging() {
            self.caught_up();
        }
    }

    /// Makes the next allocation look at the guards first.
    #[inline(always)]
    pub(super) fn lag(&self) {
        self.allocating_batch.set(&LAGGING);
    }

    /// Records that the writer is where the guards say.
    #[inline(always)]
    pub(super) fn caught_up(&self) {
        self.allocating_batch.set(self.batch.get());
    }

    #[inline(always)]
    pub(super) fn is_lagging(&self) -> bool {
        std::ptr::eq(self.allocating_batch.get(), &LAGGING)
    }
}

/// The batch that the fast path adds allocations to.
#[inline(always)]
pub(crate) fn allocating_batch() -> &'static Batch {
    LOCAL.with(|local| local.allocating_batch.get())
}

/// The batch that the fast path adds frees to.
#[inline(always)]
pub(crate) fn freeing_batch() -> &'static Batch {
    LOCAL.with(|local| local.batch.get())
}

/// The batch that the thread's counters follow, also while the fast path is shut.
#[inline(always)]
pub(super) fn own_batch() -> &'static Batch {
    LOCAL.with(|local| local.own_batch.get())
}

/// Whether the thread's new blocks belong to no zone.
pub(crate) fn is_unowned() -> bool {
    LOCAL.with(|local| local.unowned.get().is_some())
}

/// Changes the thread-local when it is dropped, also by unwinding.
struct Restore<F: FnMut(&Local)>(F);

impl<F: FnMut(&Local)> Drop for Restore<F> {
    #[inline]
    fn drop(&mut self) {
        LOCAL.with(|local| {
            (self.0)(local);
            local.choose_batch();
        });
    }
}

/// Runs `f` so that what it allocates belongs to no zone, scope or budget.
#[inline]
pub(crate) fn unowned<R>(reason: Unowned, f: impl FnOnce() -> R) -> R {
    let before = LOCAL.with(|local| local.unowned.replace(Some(reason)));
    LOCAL.with(Local::choose_batch);
    let _restore = Restore(|local| local.unowned.set(before));
    f()
}

/// Runs `f` so that what it allocates is the library's own.
#[inline]
pub(crate) fn library<R>(f: impl FnOnce() -> R) -> R {
    unowned(Unowned::Library, f)
}

/// Puts a value of the library's in the memory of `spare`, unless somebody else still has that.
#[inline]
pub(super) fn reuse_or_allocate<T>(spare: Option<Arc<T>>, value: T) -> Arc<T> {
    if let Some(mut spare) = spare
        && let Some(place) = Arc::get_mut(&mut spare)
    {
        *place = value;
        return spare;
    }
    library(|| Arc::new(value))
}

/// Whose allocations a thread was making before the library's own work began.
#[cfg(feature = "reports")]
#[derive(Clone, Copy)]
pub(crate) struct Caller(Option<Unowned>);

#[cfg(feature = "reports")]
impl Caller {
    pub(crate) fn current() -> Self {
        Self(LOCAL.with(|local| local.unowned.get()))
    }

    /// Runs the caller's own code from inside [`library`], so that what it allocates is the caller's.
    pub(crate) fn run<R>(self, f: impl FnOnce() -> R) -> R {
        let before = LOCAL.with(|local| local.unowned.replace(self.0));
        LOCAL.with(Local::choose_batch);
        let _restore = Restore(|local| local.unowned.set(before));
        f()
    }
}

/// Runs `f`, and returns the counted blocks that this thread allocated meanwhile, wherever it was,
/// and then the host's blocks that it freed. A `realloc` is both.
pub(crate) fn allocations_during<R>(f: impl FnOnce() -> R) -> (R, [Count; 2]) {
    let outer = LOCAL.with(|local| local.watched.replace(Some(Default::default())));
    LOCAL.with(Local::choose_batch);
    let seen = |local: &Local| local.watched.get().unwrap_or_default();
    let add = |outer: [Count; 2], inner: [Count; 2]| [0, 1].map(|it| outer[it].plus(inner[it]));
    let _restore = Restore(|local| local.watched.set(outer.map(|outer| add(outer, seen(local)))));
    (f(), LOCAL.with(seen))
}
