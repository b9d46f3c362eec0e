//! A lot: the live blocks of a parcel that one zone and scope hold.
//!
//! ```text
//!          book, by any thread                   book: too late, so the caller
//!            +------+                  +------+  moves that change itself
//!            v      |   seal, by the   v      |
//!            open --+----------------> sealed +
//!                       adopter
//! ```
//!
//! To *book* a change is to add it to the lot's sum. An adopter seals the lot, and moves that sum
//! to its own accounts. The seal is a bit in the same word as the sum, so each booking is either in
//! what the adopter takes, or is told that it came late. Each byte moves exactly once, and nobody
//! waits.
//!
//! The thread that allocates into a lot books nothing on its fast path. It runs a [`LotMeter`], and
//! anyone may book what that shows.

use super::batch::Batch;
use super::meter::{Flow, Meter};
use crate::ledger::base::counter::{Amount, Link};
use crate::sync::{AtomicI64, Ordering};

const SEALED: i64 = 1;

/// What one thread has allocated into a lot, and freed of it, on its fast path.
pub(crate) struct LotMeter {
    pub(crate) meter: Meter,
    /// The thread's batch.
    pub(crate) batch: Link<Batch>,
    /// How much of each of the meter's four totals has been taken for booking. Relaxed: all that
    /// matters is that each rise is taken once.
    taken: [AtomicI64; 4],
}

impl LotMeter {
    pub(crate) fn new() -> Self {
        Self { meter: Meter::new(), batch: Link::null(), taken: [0; 4].map(AtomicI64::new) }
    }

    /// Zeroes a reused meter, which nobody else can reach yet, for the thread that has `batch`.
    pub(crate) fn reset(&self, batch: &'static Batch) {
        self.meter.resting.set(Flow::default());
        self.batch.set(Some(batch));
        self.taken.iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }

    /// Takes what the meter shows beyond what has been taken before. The caller must book it.
    pub(crate) fn take_unbooked(&self) -> Amount {
        let Flow { allocated, freed } = self.meter.read(|| Some(self.batch.get()?.totals.read()));
        let take = |index: usize, total: i64| {
            let taken = &self.taken[index];
            let is_new = total > taken.load(Ordering::Relaxed);
            if is_new { (total - taken.fetch_max(total, Ordering::Relaxed)).max(0) } else { 0 }
        };
        Amount { bytes: take(0, allocated.bytes), blocks: take(1, allocated.blocks) }
            - Amount { bytes: take(2, freed.bytes), blocks: take(3, freed.blocks) }
    }
}

pub(crate) struct Lot {
    /// Twice the bytes and twice the blocks, each plus `SEALED`. AcqRel: whoever finds the seal sees
    /// the parcel's new holder, and the adopter sees the counts behind each booking.
    booked: [AtomicI64; 2],
}

impl Lot {
    pub(crate) fn new() -> Self {
        Self { booked: [0; 2].map(AtomicI64::new) }
    }

    /// Zeroes a reused lot, which nobody else can reach yet.
    pub(crate) fn reset(&self) {
        self.booked.iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }

    /// Books a change, and returns the part of it that came after the seal.
    #[inline]
    pub(crate) fn book(&self, change: Amount) -> Amount {
        let late = |word: &AtomicI64, change: i64| {
            let is_late = change != 0 && word.fetch_add(2 * change, Ordering::AcqRel) & SEALED != 0;
            if is_late { change } else { 0 }
        };
        Amount {
            bytes: late(&self.booked[0], change.bytes),
            blocks: late(&self.booked[1], change.blocks),
        }
    }

    /// Seals the lot, and returns all that was booked. Only one thread calls it, once.
    pub(crate) fn seal(&self) -> Amount {
        let seal = |word: &AtomicI64| word.fetch_add(SEALED, Ordering::AcqRel) >> 1;
        Amount { bytes: seal(&self.booked[0]), blocks: seal(&self.booked[1]) }
    }

    #[inline]
    pub(crate) fn is_sealed(&self) -> bool {
        self.booked[0].load(Ordering::Acquire) & SEALED != 0
    }
}
