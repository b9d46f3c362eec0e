//! What the ledger takes from its surroundings. `loom-tests/` supplies the same names from loom.

pub(crate) use std::alloc::System;
pub(crate) use std::cell::Cell;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
};
pub(crate) use std::sync::atomic::{Ordering, fence};

/// Picks a size: the real one here, the small one in a model, so that models reach the edges.
pub(crate) const fn sized(real: usize, _model: usize) -> usize {
    real
}

/// Loads a word that only the calling thread stores to. The models check that this is so.
#[inline(always)]
pub(crate) fn load_own(word: &AtomicI64) -> i64 {
    word.load(Ordering::Relaxed)
}

/// Waits a little, and longer the more often it has been in vain.
pub(crate) fn pause(attempt: u32) {
    match attempt {
        0..64 => std::hint::spin_loop(),
        64..128 => std::thread::yield_now(),
        // Yielding does nothing for a holder of lower real-time priority; sleeping does.
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}

/// Declares a `const fn`. Loom's atomics have no const constructors.
macro_rules! constructor {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => { $(#[$meta])* $vis const fn $($rest)* };
}

/// An array of values that are not `Copy`, usable in a `constructor!`.
macro_rules! repeat {
    ($value:expr) => {
        [const { $value }; _]
    };
}

pub(crate) use {constructor, repeat};

/// A mutex that ignores poisoning, for code that keeps its value whole at every step.
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    pub(crate) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        f(&mut self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }
}
