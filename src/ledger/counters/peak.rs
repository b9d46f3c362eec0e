//! The peaks of the whole process, numbered in the order in which they happened.
//!
//! One word holds how far the process is below its peak, and that peak's number. Any thread reports
//! to it by compare-and-swap, which puts all reports in one order. A report that goes above the
//! peak raises the number.
//!
//! Who held what at the peak needs no scan when it happens. A balance that has not changed since
//! the peak still has its value from then, and the first change under a new number saves that
//! value: see [`AtPeak`]. The word is written with Release and read with Acquire, so a reader that
//! sees a number has seen the figures that were saved before it.

use crate::ledger::base::counter::{Counter, unlikely};
use crate::sync::{AtomicI64, AtomicU64, Ordering, constructor, sized};

const NUMBER_BITS: u32 = sized(15, 3) as u32;
const NUMBERS: i64 = 1 << NUMBER_BITS;

#[repr(align(64))]
pub(crate) struct ProcessPeak {
    /// The distance below the peak, and in the low `NUMBER_BITS` the low bits of the peak's number.
    word: AtomicU64,
    /// A peak's full number that is less than `NUMBERS` behind, from which the high bits follow.
    recent: AtomicI64,
    /// How often the peaks have been reset. It is raised before the word changes for that.
    resets: AtomicI64,
}

/// One reading of the [`ProcessPeak`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct PeakState {
    word: u64,
    pub(crate) number: i64,
}

impl PeakState {
    /// How far the process was below its peak.
    #[inline]
    pub(crate) fn distance(self) -> i64 {
        (self.word >> NUMBER_BITS) as i64
    }

    fn new(distance: i64, number: i64) -> Self {
        let distance = (distance as u64).min(u64::MAX >> NUMBER_BITS);
        Self { word: distance << NUMBER_BITS | (number % NUMBERS) as u64, number }
    }
}

impl ProcessPeak {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { word: AtomicU64::new(0), recent: AtomicI64::new(0), resets: AtomicI64::new(0) }
        }
    }

    /// Whether no thread has reported since `seen` was read.
    #[inline(always)]
    pub(crate) fn is_unchanged(&self, seen: PeakState) -> bool {
        self.word.load(Ordering::Relaxed) == seen.word
    }

    #[inline]
    pub(crate) fn load(&self) -> PeakState {
        loop {
            let recent = self.recent.load(Ordering::Acquire);
            let word = self.word.load(Ordering::Acquire);
            if self.recent.load(Ordering::Relaxed) == recent {
                let since = (word as i64).wrapping_sub(recent) & (NUMBERS - 1);
                return PeakState { word, number: recent + since };
            }
        }
    }

    /// Reports that the process went up by `rise`, which may be negative, and then down by `fall`.
    /// Returns the state just before and just after.
    #[inline]
    pub(crate) fn report(&self, rise: i64, fall: i64) -> [PeakState; 2] {
        self.change(|before| {
            let left = before.distance() - rise;
            PeakState::new(left.max(0) + fall, before.number + i64::from(left < 0))
        })
    }

    /// Makes the present moment the peak.
    pub(crate) fn reset(&self) {
        self.resets.fetch_add(1, Ordering::Relaxed);
        self.change(|before| PeakState::new(0, before.number + 1));
    }

    /// How often the peaks have been reset. Relaxed: a thread learns of a reset through the word,
    /// an alert or an account's `max`.
    #[inline]
    pub(crate) fn resets(&self) -> i64 {
        self.resets.load(Ordering::Relaxed)
    }

    #[inline]
    fn change(&self, change: impl Fn(PeakState) -> PeakState) -> [PeakState; 2] {
        loop {
            let before = self.load();
            let after = change(before);
            // This precedes the swap, so that a thread which is preempted after it can't leave
            // `recent` too far behind.
            if after.number != before.number && after.number % (NUMBERS / 4) == 0 {
                self.recent.fetch_max(before.number, Ordering::Release);
            }
            let (old, new) = (before.word, after.word);
            if self.word.compare_exchange(old, new, Ordering::Release, Ordering::Relaxed).is_ok() {
                return [before, after];
            }
        }
    }
}

/// A balance with a single writer, which remembers what it was at the process's last peak.
pub(crate) struct AtPeak {
    balance: Counter,
    /// `balance` before it first changed after the peak `saved_for`.
    saved: Counter,
    saved_for: Counter,
}

impl AtPeak {
    pub(crate) fn new() -> Self {
        Self { balance: Counter::new(0), saved: Counter::new(0), saved_for: Counter::new(0) }
    }

    /// Changes the balance at a time when the last peak is the one numbered `peak`.
    #[inline(always)]
    pub(crate) fn add(&self, change: i64, peak: i64) {
        if self.saved_for.get() != peak {
            unlikely();
            self.saved.set(self.balance.get());
            self.saved_for.set(peak);
        }
        self.balance.add(change);
    }

    /// The balance at the peak numbered `peak`, or at a later one, for any thread.
    pub(crate) fn read(&self, peak: i64) -> i64 {
        // This reverses the order in `add`: a balance from after the peak implies that it was
        // saved.
        let balance = self.balance.read();
        if self.saved_for.read() < peak { balance } else { self.saved.read() }
    }
}
