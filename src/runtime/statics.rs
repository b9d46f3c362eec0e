//! The ledger itself, and the runtime's one lock.

use crate::ledger::{Ledger, Lock, NoMemory};
use std::alloc::{Layout, handle_alloc_error};
use std::cell::UnsafeCell;

pub(crate) static LEDGER: Ledger = Ledger::new();

/// Held to add a name, to note a failure, or to open or close a catch-all.
///
/// A fork handler takes it too, at a time when the inner allocator's handler may hold that allocator's
/// locks, so the global allocator is never called under it.
pub(super) static LOCK: Lock = Lock::new();

/// A value that is used under [`LOCK`].
pub(super) struct Locked<T>(UnsafeCell<T>);

// SAFETY: `with` is the only way to the value.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub(super) const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub(super) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        let _held = LOCK.hold();
        // SAFETY: the lock is held, and can't be taken again meanwhile.
        f(unsafe { &mut *self.0.get() })
    }
}

/// Off the allocation path, a lack of memory for a record is an allocation failure like any other.
#[inline]
pub(crate) fn or_abort<T>(result: Result<T, NoMemory>) -> T {
    #[cold]
    fn abort(size: usize) -> ! {
        handle_alloc_error(Layout::array::<u8>(size).unwrap_or(Layout::new::<u8>()))
    }

    result.unwrap_or_else(|NoMemory(size)| abort(size))
}
