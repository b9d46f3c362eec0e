//! A balance that all threads publish to, and the highest that it has been.

use super::SLACK;
use crate::sync::{AtomicI64, Ordering, constructor};

/// The low bits of the balance's word count its changes, so that a balance that went up to a new
/// peak and came back fails a compare-and-swap. The other 49 cover any address space in use.
const VERSION_BITS: u32 = 15;

/// Its own cache line: this is the only thing that threads write in common.
#[repr(align(64))]
pub(super) struct Level {
    word: AtomicI64,
    /// The highest balance that has since been lowered.
    height: AtomicI64,
    /// The balance plus what hard budgets have reserved. Relaxed: admission needs only the order
    /// of this one word.
    pub(super) claimed: AtomicI64,
    /// The highest figure that a reader has reported. Relaxed: it orders nothing.
    seen: AtomicI64,
}

/// A level at one moment.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub(super) balance: i64,
    /// The highest balance so far. As it only rises, it also numbers the peaks.
    pub(super) peak: i64,
}

impl Level {
    constructor! {
        pub(super) fn new() -> Self {
            Self {
                word: AtomicI64::new(0),
                height: AtomicI64::new(0),
                claimed: AtomicI64::new(0),
                seen: AtomicI64::new(0),
            }
        }
    }

    /// For a record that nobody else can reach; its shard's lock hands it over.
    pub(super) fn reset(&self) {
        for word in [&self.word, &self.height, &self.claimed, &self.seen] {
            word.store(0, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(super) fn balance(&self) -> i64 {
        self.word.load(Ordering::Acquire) >> VERSION_BITS
    }

    #[inline]
    pub(super) fn view(&self) -> View {
        // The balance first: whoever lowered it saved the height before its releasing swap.
        let balance = self.balance();
        View { balance, peak: balance.max(self.height.load(Ordering::Acquire)) }
    }

    /// Adds to the balance, and returns the level just before, with no change in between.
    pub(super) fn shift(&self, by: i64) -> View {
        let mut word = self.word.load(Ordering::Acquire);
        loop {
            let balance = word >> VERSION_BITS;
            let height = self.height.load(Ordering::Acquire);
            let before = View { balance, peak: balance.max(height) };
            if by == 0 {
                return before;
            }
            if by < 0 && balance > height {
                self.height.fetch_max(balance, Ordering::AcqRel);
            }
            let version = word.wrapping_add(1) & ((1 << VERSION_BITS) - 1);
            let next = balance.wrapping_add(by) << VERSION_BITS | version;
            match self.word.compare_exchange(word, next, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return before,
                Err(newer) => word = newer,
            }
        }
    }

    /// Brings a sum of threads' counters within reach of the published balance.
    ///
    /// At rest this changes nothing. A reader that was overtaken can have a sum that is far too
    /// low, and this limits it. `visitors` must have been read first: a thread publishes all that
    /// it has before it stops being one.
    pub(super) fn confine(&self, sum: i64, visitors: i64) -> i64 {
        let balance = self.balance();
        sum.min(balance + visitors * SLACK).max(balance - visitors * SLACK)
    }

    /// The peak, given the highest that threads or this reader found. What one reader has reported
    /// as `current`, no later reader's `max` falls below.
    pub(super) fn max(&self, found: i64, current: i64) -> i64 {
        let known = found.max(self.view().peak).max(self.seen.load(Ordering::Relaxed));
        if current > known {
            self.seen.fetch_max(current, Ordering::Relaxed);
        }
        known.max(current)
    }
}
