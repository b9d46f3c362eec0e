//! Reference counts of records that are reused.
//!
//! A record's memory stays that of such a record for good. So a thread with an old pointer may look
//! at it, and only has to find out whether it is still the one that it wanted.

use super::counter::{Link, same};
use crate::sync::{AtomicI64, Ordering};

/// At zero or below, the record is spare or about to be.
pub(crate) struct RefCount(AtomicI64);

impl RefCount {
    pub(crate) fn new() -> Self {
        Self(AtomicI64::new(0))
    }

    #[inline]
    pub(crate) fn get(&self) -> i64 {
        self.0.load(Ordering::Acquire)
    }

    /// Release: whoever gets a reference by [`Self::try_add`] sees the record as it was set up.
    #[inline]
    pub(crate) fn set(&self, count: i64) {
        self.0.store(count, Ordering::Release);
    }

    /// Relaxed: the caller has a reference, which keeps the record meanwhile.
    #[inline]
    pub(crate) fn add(&self, count: i64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    /// Adds one unless there is none. Acquire, also on failure: the caller then sees the links as
    /// the last holder left them.
    #[inline]
    pub(crate) fn try_add(&self) -> bool {
        let add = |count| (count > 0).then_some(count + 1);
        self.0.fetch_update(Ordering::Acquire, Ordering::Acquire, add).is_ok()
    }

    /// Returns whether these were the last, which it does once only, even if garbled tags give back
    /// too many. AcqRel: every use of the record comes before its reuse.
    #[inline]
    pub(crate) fn release(&self, count: i64) -> bool {
        (1..=count).contains(&self.0.fetch_sub(count, Ordering::AcqRel))
    }
}

/// Takes a reference to the record that `link` leads to, while others may change the link and let
/// go of the record. The link itself must hold a reference.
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
