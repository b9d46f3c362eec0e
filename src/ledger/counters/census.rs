//! The census's counters. A zone has a bucket for each size class and each cohort, and each thread
//! that uses a bucket has a part of it.
//!
//! A cohort is the blocks of one kind that were allocated in one generation. Each kind has a ring
//! of buckets for its cohorts, so ending a generation only adds one to a number. When a thread
//! finds its part of a bucket still on an earlier cohort, it records that all of the balance so far
//! is of the highest age.
//!
//! Only its thread writes a part, and publishes it to the bucket's shared balance as for any
//! account.

use super::meter::FlowCounter;
use super::shared::{Part, SharedBalance, Sum, is_due, keep_after};
use crate::ledger::base::counter::{Amount, AmountCounter, Counter, Link};
use crate::ledger::base::limits::WINDOW;
use crate::ledger::base::search::Branches;
use crate::ledger::base::tag::KindId;
use crate::sync::sized;
use std::iter::successors;

/// The number of ages. A block that reaches the last one stays there.
pub(crate) const AGES: usize = sized(8, 4);

/// What a bucket counts: a size class, or a cohort of one kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BucketKey(pub(crate) u32);

impl BucketKey {
    const PER_KIND: u32 = 2 * AGES as u32;
    const FIRST_KIND: u32 = u64::BITS;

    /// The key of the size class, a power of two, that `size` is in.
    #[inline(always)]
    pub(crate) fn size(size: usize) -> Self {
        Self((size | 1).ilog2())
    }

    #[inline(always)]
    pub(crate) fn cohort(kind: KindId, birth: i64) -> Self {
        Self(Self::FIRST_KIND + u32::from(kind) * Self::PER_KIND + birth as u32 % AGES as u32)
    }

    /// The key under which frees of a kind's oldest blocks are counted.
    #[inline(always)]
    pub(crate) fn oldest(kind: KindId) -> Self {
        Self(Self::cohort(kind, 0).0 + AGES as u32)
    }

    /// The kind of a cohort, or else the least size of a size class.
    pub(crate) fn kind(self) -> Result<KindId, u64> {
        let rest = self.0.checked_sub(Self::FIRST_KIND).ok_or_else(|| 1_u64 << self.0)?;
        Ok((rest / Self::PER_KIND) as KindId)
    }
}

pub(crate) struct Bucket {
    pub(crate) key: BucketKey,
    balance: SharedBalance,
    pub(crate) parts: Link<BucketPart>,
    /// All frees up to the end of the last generation. Readers take turns to write it.
    pub(crate) freed_before: AmountCounter,
    branches: [Link<Bucket>; 2],
}

impl Bucket {
    pub(crate) fn new(key: BucketKey) -> Self {
        Self {
            key,
            balance: SharedBalance::new(),
            parts: Link::null(),
            freed_before: AmountCounter::new(),
            branches: [Link::null(), Link::null()],
        }
    }

    fn parts(&self) -> impl Iterator<Item = &'static BucketPart> {
        successors(self.parts.get(), |part| part.next.get())
    }

    pub(crate) fn sum(&self) -> Sum {
        let read = |part: &BucketPart| {
            let flow = part.totals.read();
            Part { flow, is_active: flow.net() != part.published.read() }
        };
        self.balance.sum(|| self.parts().map(read), || Amount::ZERO)
    }

    pub(crate) fn freed(&self) -> Amount {
        self.parts().fold(Amount::ZERO, |sum, part| sum + part.totals.freed.read())
    }

    /// A figure that rises with each free, and again when that is published. Either can change
    /// [`Self::sum`].
    pub(crate) fn losses(&self) -> i64 {
        self.freed().bytes.wrapping_sub(self.balance.bytes())
    }

    /// The blocks in all parts that are older than the cohort `birth`.
    pub(crate) fn born_before(&self, birth: i64) -> Amount {
        self.parts().fold(Amount::ZERO, |sum, part| sum + part.born_before(birth))
    }
}

impl Branches for Bucket {
    fn branches(&self) -> &[Link<Self>; 2] {
        &self.branches
    }
}

/// One thread's counters for a [`Bucket`].
#[repr(C)]
pub(crate) struct BucketPart {
    totals: FlowCounter,
    published: AmountCounter,
    /// The generation of the cohort that the part now counts.
    birth: Counter,
    /// The part's balance when it began to count that cohort.
    earlier: AmountCounter,
    pub(crate) bucket: &'static Bucket,
    pub(crate) next: Link<BucketPart>,
    branches: [Link<BucketPart>; 2],
}

impl BucketPart {
    pub(crate) fn new(bucket: &'static Bucket) -> Self {
        Self {
            totals: FlowCounter::new(),
            published: AmountCounter::new(),
            birth: Counter::new(0),
            earlier: AmountCounter::new(),
            bucket,
            next: Link::null(),
            branches: [Link::null(), Link::null()],
        }
    }

    /// Moves on to the cohort born in generation `birth`, if it is not there yet. The balance is
    /// stored first, since a reader that finds the new birth must find that too.
    #[inline(always)]
    pub(crate) fn follow(&self, birth: i64) {
        if self.birth.get() != birth {
            self.earlier.set(self.totals.read().net());
            self.birth.set(birth);
        }
    }

    #[inline(always)]
    pub(crate) fn allocate(&self, size: usize) {
        let allocated = self.totals.allocated.add(Amount::block(size));
        if allocated - self.totals.freed.bytes.get() - self.published.bytes.get() > WINDOW {
            self.publish(Some(keep_after(size as i64)));
        }
    }

    #[inline(always)]
    pub(crate) fn free(&self, size: usize) {
        let freed = self.totals.freed.add(Amount::block(size));
        if self.totals.allocated.bytes.get() - freed - self.published.bytes.get() < -WINDOW {
            self.publish(Some(keep_after(-(size as i64))));
        }
    }

    /// Publishes all but `keep` bytes, or everything.
    #[cold]
    pub(crate) fn publish(&self, keep: Option<i64>) {
        let unpublished = self.totals.read().net() - self.published.read();
        if keep.map_or(unpublished != Amount::ZERO, |keep| is_due(unpublished.bytes, keep)) {
            let amount = Amount { bytes: unpublished.bytes - keep.unwrap_or(0), ..unpublished };
            self.bucket.balance.add(amount);
            self.published.add(amount);
        }
    }

    /// The blocks that are older than the cohort `birth`. The generation stands still during a
    /// read, and the writer can only catch up with it, so the loop ends.
    fn born_before(&self, birth: i64) -> Amount {
        loop {
            if self.birth.read() == birth {
                return self.earlier.read();
            }
            let balance = self.totals.read().net();
            if self.birth.read() != birth {
                return balance;
            }
        }
    }
}

impl Branches for BucketPart {
    fn branches(&self) -> &[Link<Self>; 2] {
        &self.branches
    }
}
