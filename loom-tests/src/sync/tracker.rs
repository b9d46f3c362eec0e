//! What loom is told of each access.
//!
//! Loom's own atomics are too slow for a whole ledger, and miss schedules. It remembers only the last
//! load of each, so a writer's load of its own counter hides a reader's from the store that follows.
//! And it tries every mix of stale values, which are millions for one reading of a scope.
//!
//! So outside a race an atomic is a plain value. In a race, a loom atomic holds the *index* of its
//! latest value, which leaves the schedules and the memory model to loom and lets this file
//!
//! - keep from loom the loads of atomics that no other side ever writes;
//! - count stale loads, and read the latest value once the limit is reached.
//!
//! Stores to one atomic take effect in the order in which they run.

use super::Ordering::{self, Relaxed};
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicUsize;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many of the atomics from before a race it may use. Loom must have made them by then.
const MOST_IN_RACE: usize = 320;

/// A set of the sides of a race.
type Sides = u8;

thread_local! {
    /// The side that is running, or none outside a race.
    static SIDE: Cell<Sides> = const { Cell::new(0) };
    static STATE: RefCell<State> = RefCell::default();
}

#[derive(Default)]
struct State {
    /// For each atomic that is made before the race, in that order: who has been seen to write it.
    writers: Vec<Sides>,
    /// The same when this exploration began. Loom needs its executions to repeat.
    known_writers: Vec<Sides>,
    stale_loads_left: usize,
    spare: Vec<AtomicUsize>,
    histories: Vec<Option<Rc<History>>>,
    cells: Vec<Option<UnsafeCell<()>>>,
}

/// An atomic during a race.
struct History {
    index: AtomicUsize,
    values: RefCell<Vec<u64>>,
    writers: Cell<Sides>,
    /// It was made in the race, so loom checks that whoever uses it has seen that.
    is_new: bool,
}

impl History {
    fn new(index: AtomicUsize, value: u64, is_new: bool) -> Rc<Self> {
        Rc::new(Self { index, values: vec![value].into(), writers: 0.into(), is_new })
    }

    fn latest(&self) -> usize {
        self.values.borrow().len() - 1
    }

    /// An exchange that fails is a load that is never stale, and that hides no other.
    fn load_latest(&self, order: Ordering) -> usize {
        may_switch(|| self.index.compare_exchange(usize::MAX, 0, order, order)).unwrap_err()
    }
}

/// One atomic.
pub(super) struct Location {
    number: usize,
    latest: Cell<u64>,
}

impl Location {
    #[inline(never)]
    pub(super) fn new(value: u64) -> Self {
        STATE.with_borrow_mut(|state| {
            state.histories.push(is_racing().then(|| History::new(0.into(), value, true)));
            Self { number: state.histories.len() - 1, latest: value.into() }
        })
    }

    #[inline(never)]
    pub(super) fn load(&self, order: Ordering) -> u64 {
        if !self.is_contested() {
            return self.latest.get();
        }
        let history = self.history();
        let may_be_stale = history.writers.get() & !SIDE.get() != 0
            && STATE.with_borrow(|state| state.stale_loads_left > 0);
        let index = if may_be_stale || (history.is_new && history.latest() == 0) {
            may_switch(|| history.index.load(order))
        } else {
            history.load_latest(order)
        };
        if index != history.latest() {
            STATE.with_borrow_mut(|it| it.stale_loads_left = it.stale_loads_left.saturating_sub(1));
        }
        history.values.borrow()[index]
    }

    #[inline(never)]
    pub(super) fn load_own(&self) -> u64 {
        if self.is_contested() {
            // SAFETY: loom checks that no store races with it, and touches no memory if one does.
            unsafe { self.history().index.unsync_load() };
        }
        self.latest.get()
    }

    /// A store that changes nothing gives others nothing new to read.
    #[inline(never)]
    pub(super) fn store(&self, value: u64, order: Ordering) {
        if value != self.latest.get() || self.is_contested() {
            self.update(order, Relaxed, &|_| Some(value));
        }
    }

    /// Changes the latest value in one step, unless `change` declines. Returns that value.
    #[inline(never)]
    pub(super) fn update(
        &self,
        success: Ordering,
        failure: Ordering,
        change: &dyn Fn(u64) -> Option<u64>,
    ) -> u64 {
        if !is_racing() {
            return self.latest.replace(change(self.latest.get()).unwrap_or(self.latest.get()));
        }
        let history = self.history();
        loop {
            let (index, old) = (history.latest(), self.latest.get());
            let exchange = || history.index.compare_exchange(index, index + 1, success, Relaxed);
            match change(old) {
                None if history.load_latest(failure) == index => return old,
                Some(new) if may_switch(exchange).is_ok() => {
                    self.note_write(&history, new);
                    return old;
                }
                _ => {}
            }
        }
    }

    fn note_write(&self, history: &History, value: u64) {
        self.latest.set(value);
        history.values.borrow_mut().push(value);
        history.writers.update(|writers| writers | SIDE.get());
        if !history.is_new {
            STATE.with_borrow_mut(|state| {
                state.writers.resize(state.writers.len().max(self.number + 1), 0);
                state.writers[self.number] |= SIDE.get();
            });
        }
    }

    /// Whether another side may write it.
    fn is_contested(&self) -> bool {
        is_racing()
            && STATE.with_borrow(|state| {
                let known = state.known_writers.get(self.number).copied().unwrap_or(0);
                let history = state.histories[self.number].as_ref();
                let now = history.map_or(0, |it| if it.is_new { !0 } else { it.writers.get() });
                (known | now) & !SIDE.get() != 0
            })
    }

    fn history(&self) -> Rc<History> {
        STATE.with_borrow_mut(|State { histories, spare, .. }| {
            let mut index = || spare.pop().expect("raise MOST_IN_RACE");
            let history = &mut histories[self.number];
            history.get_or_insert_with(|| History::new(index(), self.latest.get(), false)).clone()
        })
    }
}

/// Returns the new cell's number.
#[inline(never)]
pub(super) fn add_cell() -> usize {
    STATE.with_borrow_mut(|state| {
        state.cells.push(is_racing().then(|| UnsafeCell::new(())));
        state.cells.len() - 1
    })
}

#[inline(never)]
pub(super) fn use_cell(number: usize) {
    if is_racing() {
        STATE.with_borrow_mut(|state| state.cells[number].get_or_insert_default().with_mut(|_| ()));
    }
}

pub(crate) fn fence(order: Ordering) {
    if is_racing() {
        loom::sync::atomic::fence(order);
    }
}

/// Loom takes no calls while a failed model unwinds.
fn is_racing() -> bool {
    SIDE.get() != 0 && !std::thread::panicking()
}

/// Makes a call in which loom may run other sides.
pub(crate) fn may_switch<R>(call: impl FnOnce() -> R) -> R {
    let side = SIDE.get();
    let result = call();
    SIDE.set(side);
    result
}

pub(crate) fn begin_model() {
    SIDE.set(0);
    STATE.take();
}

/// Calls `explore` until it shows no new writer of any atomic.
pub(crate) fn until_writers_are_known(mut explore: impl FnMut()) {
    loop {
        STATE.with_borrow_mut(|state| state.known_writers.clone_from(&state.writers));
        explore();
        if STATE.with_borrow(|state| state.known_writers == state.writers) {
            return;
        }
    }
}

pub(crate) fn begin_execution(stale_loads: usize) {
    STATE.with_borrow_mut(|state| {
        state.stale_loads_left = stale_loads;
        state.histories.clear();
        state.cells.clear();
        state.spare.clear();
        state.spare.resize_with(MOST_IN_RACE, AtomicUsize::default);
    });
}

/// Runs one side of the race.
pub(crate) fn run_side(side: usize, run: impl FnOnce()) {
    SIDE.set(1 << side);
    run();
    SIDE.set(0);
}
