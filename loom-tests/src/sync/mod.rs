//! The names of the library's `sync.rs`, on loom.

pub(crate) mod arena;
mod atomic;
pub(crate) mod tracker;

pub(crate) use arena::System;
pub(crate) use atomic::{Atomic, Cell, load_own};
pub(crate) use std::sync::atomic::Ordering;
pub(crate) use tracker::fence;

pub(crate) type AtomicBool = Atomic<bool>;
pub(crate) type AtomicI64 = Atomic<i64>;
pub(crate) type AtomicPtr<T> = Atomic<*mut T>;
pub(crate) type AtomicU32 = Atomic<u32>;
pub(crate) type AtomicU64 = Atomic<u64>;
pub(crate) type AtomicUsize = Atomic<usize>;

pub(crate) const fn sized(_real: usize, model: usize) -> usize {
    model
}

pub(crate) fn pause(_attempt: u32) {
    tracker::may_switch(loom::thread::yield_now);
}

macro_rules! constructor {
    ($($function:tt)*) => { $($function)* };
}

macro_rules! repeat {
    ($value:expr) => {
        std::array::from_fn(|_| $value)
    };
}

pub(crate) use {constructor, repeat};

/// A mutex on the ledger's lock. Loom fails a model in which two uses of the value are not ordered.
pub(crate) struct Mutex<T>(crate::ledger::Lock, Cell<()>, std::cell::RefCell<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(crate::ledger::Lock::new(), Cell::new(()), value.into())
    }

    pub(crate) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        let _held = self.0.hold();
        self.1.set(());
        f(&mut self.2.borrow_mut())
    }
}
