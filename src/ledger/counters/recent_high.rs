//! The process's high-water mark since it was last restarted, from which the peak during a phase's
//! run follows.
//!
//! Any thread raises the mark, before it publishes. So the process's level has never been far above
//! the larger of this mark and the present level. Restarts take turns, and each raises `period`
//! before it takes the mark.

use crate::sync::{AtomicI64, AtomicU64, Ordering, constructor};

/// The mark, on a cache line of its own.
#[repr(align(64))]
pub(crate) struct RecentHigh {
    bytes: AtomicI64,
    /// Counts the restarts, and so numbers the periods between them.
    period: AtomicU64,
}

/// The mark of one period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mark {
    pub(crate) period: u64,
    pub(crate) bytes: u64,
}

impl RecentHigh {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { bytes: AtomicI64::new(0), period: AtomicU64::new(0) }
        }
    }

    /// Raises the mark to `level`. Relaxed: the publishing that follows passes it on to whoever
    /// reads a lower level.
    #[inline]
    pub(crate) fn note(&self, level: i64) {
        if level > self.bytes.load(Ordering::Relaxed) {
            self.bytes.fetch_max(level, Ordering::Relaxed);
        }
    }

    /// The present mark. Acquire: if a restart has taken the bytes, the period shows that.
    #[inline]
    pub(crate) fn read(&self) -> Mark {
        let bytes = self.bytes.load(Ordering::Acquire) as u64;
        Mark { period: self.period.load(Ordering::Relaxed), bytes }
    }

    /// Ends the period, and returns its mark. Callers take turns.
    pub(crate) fn restart(&self) -> Mark {
        let period = self.period.fetch_add(1, Ordering::Relaxed);
        Mark { period, bytes: self.bytes.swap(0, Ordering::Release) as u64 }
    }
}
