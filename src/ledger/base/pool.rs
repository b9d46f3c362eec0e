//! A pool of per-thread records. A thread leases one, and gives it back at its exit for a later
//! thread.
//!
//! An entry is taken or free. Only the thread that has taken it may write its value. Taking
//! acquires and giving back releases, which orders one holder's writes before the next one's.

use super::counter::Link;
use super::memory::{Memory, NoMemory};
use crate::sync::{AtomicBool, Ordering, constructor};
use std::iter::successors;

/// A list that only grows, to as many entries as were ever taken at once.
pub(crate) struct Pool<T> {
    newest: Link<Lease<T>>,
}

/// An entry of a [`Pool`].
pub(crate) struct Lease<T> {
    pub(crate) value: T,
    taken: AtomicBool,
    older: Link<Lease<T>>,
}

impl<T: Sync + 'static> Pool<T> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { newest: Link::null() }
        }
    }

    /// Takes an entry that was given back, if there is one.
    pub(crate) fn reuse(&self) -> Option<&'static Lease<T>> {
        // Acquire pairs with `give_back`: the taker sees all that the last holder wrote.
        let take = |taken: &AtomicBool| {
            taken.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed).is_ok()
        };
        self.leases().find(|lease| !lease.taken.load(Ordering::Relaxed) && take(&lease.taken))
    }

    /// Adds an entry, already taken.
    pub(crate) fn add(&self, memory: &Memory, value: T) -> Result<&'static Lease<T>, NoMemory> {
        let (taken, older) = (AtomicBool::new(true), Link::null());
        let lease = memory.leak(Lease { value, taken, older })?;
        self.newest.push(lease, &lease.older);
        Ok(lease)
    }

    /// Every value in the pool, taken or not.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.leases().map(|lease| &lease.value)
    }

    fn leases(&self) -> impl Iterator<Item = &'static Lease<T>> + use<T> {
        successors(self.newest.get(), |lease| lease.older.get())
    }
}

impl<T> Lease<T> {
    /// Ends the lease. The holder must not touch the value afterwards.
    pub(crate) fn give_back(&self) {
        self.taken.store(false, Ordering::Release);
    }
}
