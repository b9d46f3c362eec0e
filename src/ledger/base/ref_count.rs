//! Reference counts of records that are reused.
//!
//! A record's memory is never unmapped, and never holds another type. So a thread with a stale
//! pointer may touch the count, and only has to find out whether the record is still the one that
//! it wanted. To *pin* a record is to take a reference in that way.

use super::counter::{Link, same};
use crate::sync::{AtomicI64, Ordering};

/// A reference count. At zero or below, the record is on a free list or about to be.
pub(crate) struct RefCount(AtomicI64);

impl RefCount {
    pub(crate) fn new() -> Self {
        Self(AtomicI64::new(0))
    }

    /// The count. Acquire: a thread that finds a node ended may move its link, and that must follow
    /// the last read of the link by the thread that ended it.
    #[inline]
    pub(crate) fn get(&self) -> i64 {
        self.0.load(Ordering::Acquire)
    }

    /// Sets the count of a new record. Release: whoever gets a reference by [`Self::try_add`] sees
    /// the record as it was set up.
    #[inline]
    pub(crate) fn set(&self, count: i64) {
        self.0.store(count, Ordering::Release);
    }

    /// Adds references. Relaxed: the caller already has one, which keeps the record meanwhile.
    #[inline]
    pub(crate) fn add(&self, count: i64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    /// Adds a reference, unless none is left. Acquire, also on failure: the caller then sees the
    /// links as the last holder left them.
    #[inline]
    pub(crate) fn try_add(&self) -> bool {
        let add = |count| (count > 0).then_some(count + 1);
        self.0.fetch_update(Ordering::Acquire, Ordering::Acquire, add).is_ok()
    }

    /// Drops references, and returns whether they were the last. That is true only once, even if
    /// corrupt tags drop too many. AcqRel: every use of the record comes before its reuse.
    #[inline]
    pub(crate) fn release(&self, count: i64) -> bool {
        (1..=count).contains(&self.0.fetch_sub(count, Ordering::AcqRel))
    }
}

/// Takes a reference to the record that `link` leads to, while other threads may change the link
/// and release the record. The link itself must hold a reference.
#[inline]
pub(crate) fn pin<T: Sync>(
    link: &Link<T>,
    refs: impl Fn(&T) -> &RefCount,
    mut release: impl FnMut(&'static T),
) -> Option<&'static T> {
    loop {
        let record = link.get()?;
        if refs(record).try_add() {
            if same(link.get(), Some(record)) {
                return Some(record);
            }
            release(record);
        }
    }
}
