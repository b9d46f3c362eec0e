//! A spin lock for short work off the allocation path.
//!
//! The standard mutex allocates on some platforms, and cannot be taken in one fork handler and
//! released in another.

use crate::sync::{AtomicBool, Ordering, constructor, pause};

pub(crate) struct Lock(AtomicBool);

/// Releases the lock when dropped.
pub(crate) struct Held<'a>(&'a Lock);

impl Lock {
    constructor! {
        pub(crate) fn new() -> Self {
            Self(AtomicBool::new(false))
        }
    }

    #[inline]
    pub(crate) fn hold(&self) -> Held<'_> {
        self.acquire();
        Held(self)
    }

    /// Takes the lock. Acquire pairs with the Release in [`Self::release`].
    #[inline]
    pub(crate) fn acquire(&self) {
        while self.0.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed).is_err() {
            self.wait();
        }
    }

    #[inline]
    pub(crate) fn release(&self) {
        self.0.store(false, Ordering::Release);
    }

    #[cold]
    fn wait(&self) {
        let mut attempt = 0u32;
        while self.0.load(Ordering::Relaxed) {
            pause(attempt);
            attempt = attempt.saturating_add(1);
        }
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.release();
    }
}
