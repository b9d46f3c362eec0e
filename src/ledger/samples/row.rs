//! The figures of one zone and call stack. Any thread adds to them, by read-modify-write.
//!
//! A new peak visits no row. It only raises a number, and a row that has not changed since then
//! still holds what it held at that peak. So the first change under a new number saves that:
//! `saved_for` goes from an older number to `SAVING` by compare-and-swap, and the winner stores the
//! figures and then the new number.

use crate::ledger::base::counter::{Amount, Counter, Link};
use crate::ledger::base::figures::Count;
use crate::sync::{AtomicI64, Ordering};

/// The value of `saved_for` while one thread saves the figures.
const SAVING: i64 = i64::MAX;

/// An [`Amount`] that any thread adds to.
struct Sum {
    bytes: AtomicI64,
    blocks: AtomicI64,
}

impl Sum {
    fn new() -> Self {
        Self { bytes: AtomicI64::new(0), blocks: AtomicI64::new(0) }
    }

    /// Release pairs with [`Self::read`]: whoever sees a change sees the saving that preceded it.
    #[inline]
    fn add(&self, amount: Amount) {
        self.bytes.fetch_add(amount.bytes, Ordering::Release);
        self.blocks.fetch_add(amount.blocks, Ordering::Release);
    }

    #[inline]
    fn read(&self) -> Amount {
        let bytes = self.bytes.load(Ordering::Acquire);
        Amount { bytes, blocks: self.blocks.load(Ordering::Acquire) }
    }
}

/// The figures of one zone and stack. A sample usually misses the cache here, so all that it needs
/// is in the first cache line.
#[repr(C, align(64))]
pub(crate) struct Row {
    /// A hash that stands for the zone and the addresses.
    pub(super) key: u64,
    pub(super) next: Link<Row>,
    live: Sum,
    total: Sum,
    /// How many samples it has had. Relaxed: a statistic.
    samples: AtomicI64,
    /// The number of the peak that the saved figures belong to. Only the thread that made it
    /// `SAVING` writes them.
    saved_for: AtomicI64,
    saved_bytes: Counter,
    saved_blocks: Counter,
    temporary: Sum,
    pub(crate) zone: u32,
    /// Return addresses, innermost first.
    pub(crate) addresses: &'static [usize],
}

/// One reading of a [`Row`].
pub(crate) struct RowReading {
    pub(crate) live: Count,
    pub(crate) at_peak: Count,
    pub(crate) total: Count,
    pub(crate) temporary: Count,
    pub(crate) samples: u64,
}

impl Row {
    pub(super) fn new(zone: u32, addresses: &'static [usize], key: u64) -> Self {
        Self {
            key,
            next: Link::null(),
            zone,
            addresses,
            live: Sum::new(),
            total: Sum::new(),
            temporary: Sum::new(),
            samples: AtomicI64::new(0),
            saved_for: AtomicI64::new(i64::MIN),
            saved_bytes: Counter::new(0),
            saved_blocks: Counter::new(0),
        }
    }

    #[inline]
    pub(super) fn allocate(&self, weight: Amount, peak: i64) {
        self.save(peak);
        self.samples.fetch_add(1, Ordering::Relaxed);
        self.total.add(weight);
        self.live.add(weight);
    }

    #[inline]
    pub(super) fn free(&self, weight: Amount, is_temporary: bool, peak: i64) {
        self.save(peak);
        self.live.add(Amount::default() - weight);
        if is_temporary {
            self.temporary.add(weight);
        }
    }

    /// Saves the live figures for `peak`, unless that has been done or another thread is at it.
    #[inline]
    fn save(&self, peak: i64) {
        let saved_for = self.saved_for.load(Ordering::Acquire);
        if saved_for >= peak {
            return;
        }
        // This is read before the swap. Whoever loses that, or sees it, changes the row afterwards.
        let live = self.live.read();
        let (won, lost) = (Ordering::AcqRel, Ordering::Acquire);
        if self.saved_for.compare_exchange(saved_for, SAVING, won, lost).is_ok() {
            self.saved_bytes.set(live.bytes);
            self.saved_blocks.set(live.blocks);
            self.saved_for.store(peak, Ordering::Release);
        }
    }

    /// Reads the row. `peak` is the number of the process's last peak.
    pub(crate) fn read(&self, peak: i64) -> RowReading {
        // Live before the number: if it has changed under this peak, the number shows that.
        // And total last, so that it is never below the other figures.
        let live = self.live.read();
        let at_peak = match self.saved_for.load(Ordering::Acquire) {
            saved_for if saved_for < peak || saved_for == SAVING => live,
            _ => Amount { bytes: self.saved_bytes.read(), blocks: self.saved_blocks.read() },
        };
        RowReading {
            live: live.live(),
            at_peak: at_peak.live(),
            temporary: self.temporary.read().total(),
            total: self.total.read().total(),
            samples: self.samples.load(Ordering::Relaxed) as u64,
        }
    }
}
