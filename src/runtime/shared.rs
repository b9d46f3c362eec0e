//! The lock for the library's values above the ledger.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::os::{self, ForkDelay};

/// A value that threads take turns at, and that a forked child can still use: a `fork` waits until
/// no thread holds one.
///
/// Its holder may allocate and may lock another, but must run none of the host's code and wait for
/// nothing slow.
#[derive(Debug, Default)]
pub(crate) struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> impl DerefMut<Target = T> {
        let delay = os::delay_fork();
        Locked { value: self.0.lock().unwrap_or_else(PoisonError::into_inner), _delay: delay }
    }
}

/// Fields drop in order, so the mutex is free before a fork can go ahead.
struct Locked<'a, T> {
    value: MutexGuard<'a, T>,
    _delay: ForkDelay,
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
