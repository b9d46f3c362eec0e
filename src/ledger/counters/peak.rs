//! The peaks of the whole process, numbered in the order in which they happened.
//!
//! Who held what at the peak needs no scan when it happens. Whoever changes a figure first saves it,
//! if there has been a new peak since the last change: see [`AtPeak`].

use crate::ledger::base::counter::{Counter, unlikely};
use crate::sync::{AtomicI64, AtomicU64, Ordering, constructor, sized};

const NUMBER_BITS: u32 = sized(15, 3) as u32;
const NUMBERS: i64 = 1 << NUMBER_BITS;

#[repr(align(64))]
pub(crate) struct ProcessPeak {
    /// How far the process is below its peak, and then the low bits of that peak's number. One word
    /// puts all threads' reports in one order, and tells each which peak it follows. Release and
    /// Acquire: a reader that sees a number has seen the figures that were saved before it.
    word: AtomicU64,
    /// A number that is less than `NUMBERS` behind, from which the high bits follow.
    recent: AtomicI64,
    /// How often the peaks have been reset. It is raised before the word changes for that.
    resets: AtomicI64,
}

/// The process at one moment.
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

    /// Says that the process went up by `rise`, which may be negative, and then down by `fall`.
    /// Returns it just before and just after.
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

    /// Relaxed: a thread learns of a reset through the word, an alert or an account's `max`.
    #[inline]
    pub(crate) fn resets(&self) -> i64 {
        self.resets.load(Ordering::Relaxed)
    }

    #[inline]
    fn change(&self, change: impl Fn(PeakState) -> PeakState) -> [PeakState; 2] {
        loop {
            let before = self.load();
            let after = change(before);
            // Before the swap, so that a thread which sleeps after it holds nobody's numbers back.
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

    /// For a reader: the balance at the peak numbered `peak`, or at a later one.
    pub(crate) fn read(&self, peak: i64) -> i64 {
        // The reverse of the order in `add`: a balance from after the peak implies its saving.
        let balance = self.balance.read();
        if self.saved_for.read() < peak { balance } else { self.saved.read() }
    }
}
