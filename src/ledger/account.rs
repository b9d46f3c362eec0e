//! What all threads share of a zone or a scope.

use super::Stats;
use super::base::word::Amount;
use super::level::Level;
use crate::sync::{AtomicI64, Ordering, constructor};

/// No budget. Larger limits cannot be reached, and sums with this one cannot overflow.
const UNLIMITED: i64 = 1 << 62;

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Soft,
    Hard,
}

pub(super) struct Account {
    pub(super) level: Level,
    /// The threads that have a gauge open on the level. AcqRel: see [`Level::confine`].
    pub(super) visitors: AtomicI64,
    /// Frees by threads without a gauge, which are published at once. AcqRel, like a `Word`.
    outside_bytes: AtomicI64,
    outside_blocks: AtomicI64,
    /// By [`Budget`]. Relaxed: a change reaches other threads through their gates.
    limits: [AtomicI64; 2],
}

impl Account {
    constructor! {
        pub(super) fn new() -> Self {
            Self {
                level: Level::new(),
                visitors: AtomicI64::new(0),
                outside_bytes: AtomicI64::new(0),
                outside_blocks: AtomicI64::new(0),
                limits: [AtomicI64::new(UNLIMITED), AtomicI64::new(UNLIMITED)],
            }
        }
    }

    /// For a record that nobody else can reach; its shard's lock hands it over.
    pub(super) fn reset(&self) {
        self.level.reset();
        self.outside_bytes.store(0, Ordering::Relaxed);
        self.outside_blocks.store(0, Ordering::Relaxed);
        self.limits.iter().for_each(|limit| limit.store(UNLIMITED, Ordering::Relaxed));
    }

    pub(super) fn visitors(&self) -> i64 {
        self.visitors.load(Ordering::Acquire)
    }

    pub(super) fn credit_from_outside(&self, size: i64) {
        self.outside_bytes.fetch_add(size, Ordering::AcqRel);
        self.outside_blocks.fetch_add(1, Ordering::AcqRel);
        self.level.shift(-size);
        self.level.claimed.fetch_sub(size, Ordering::Relaxed);
    }

    pub(super) fn freed_outside(&self) -> Amount {
        Amount {
            bytes: self.outside_bytes.load(Ordering::Acquire),
            blocks: self.outside_blocks.load(Ordering::Acquire),
        }
    }

    /// The live bytes, from sums in which all allocations were read before any free.
    ///
    /// In that order a racing read can only fall short. The other order would invent peaks.
    pub(super) fn current(&self, allocated: Amount, freed: Amount) -> i64 {
        self.level.confine((allocated - freed).bytes, self.visitors()).max(0)
    }

    /// The figures, from sums read as for [`Self::current`] and the highest of the gauges.
    pub(super) fn stats(&self, allocated: Amount, freed: Amount, high: i64) -> Stats {
        let total = allocated.total();
        let current = (self.current(allocated, freed) as u64).min(total.bytes);
        Stats {
            current,
            max: self.level.max(high, current as i64) as u64,
            total: total.bytes,
            current_blocks: (allocated - freed).live().blocks,
            total_blocks: total.blocks,
        }
    }

    #[inline]
    pub(super) fn limit(&self, budget: Budget) -> Option<i64> {
        Some(self.limits[budget as usize].load(Ordering::Relaxed)).filter(|&it| it != UNLIMITED)
    }

    /// The lower of the two limits.
    pub(super) fn lowest_limit(&self) -> Option<i64> {
        [Budget::Soft, Budget::Hard].into_iter().filter_map(|budget| self.limit(budget)).min()
    }

    pub(super) fn set_limit(&self, budget: Budget, bytes: Option<u64>) {
        let limit = bytes.map_or(UNLIMITED, |bytes| bytes.min(UNLIMITED as u64) as i64);
        self.limits[budget as usize].store(limit, Ordering::Relaxed);
    }
}
