//! A lock for the library's statics above the ledger.

use std::ops::DerefMut;
use std::sync::{Mutex, PoisonError};

/// A value that threads take turns at, and that a forked child can still use. Its holder may
/// allocate, but must run none of the host's code.
pub(crate) struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> impl DerefMut<Target = T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
