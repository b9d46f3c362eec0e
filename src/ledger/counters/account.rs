//! What all threads share of a zone or a scope: its published balance, its budgets and its reported
//! `max`.
//!
//! Any thread may write any field, always by one atomic operation, and nobody waits. Each field
//! says why its orderings suffice.
//!
//! A scope *trips* once, when it is first found above a budget or a hard one refuses it:
//! `passed_limit` then goes from `UNLIMITED` to that budget, and stays.

use super::batch::{NETS, SCOPES, Tree};
use super::shared::{Part, SharedBalance, Sum};
use crate::ledger::base::counter::Amount;
use crate::ledger::base::limits::{UNLIMITED, WINDOW};
use crate::sync::{AtomicI64, Ordering, constructor};

/// How many low bits of `reported` hold the number of resets that it belongs to.
const RESET_BITS: u32 = 3;

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Soft,
    Hard,
}

pub(crate) struct Account {
    pub(crate) balance: SharedBalance,
    /// The balance plus the bytes that are reserved under a budget. Relaxed: admission needs only
    /// the order of changes to this one word.
    committed: AtomicI64,
    /// The budgets, by [`Budget`]. Relaxed: a change reaches other threads through an alert.
    limits: [AtomicI64; 2],
    /// How many local balances the account has. Relaxed: it is raised before a new one counts
    /// anything.
    parts: AtomicI64,
    /// The highest `max` that a reader has returned, so that no later reader returns less.
    reported: AtomicI64,
    /// Frees by threads that had no memory for counters.
    freed_without_counters: SharedBalance,
    /// The budget that a scope tripped on. Release and Acquire pass on `passed_with`, which is
    /// stored first.
    passed_limit: AtomicI64,
    /// The scope's live bytes when it tripped.
    passed_with: AtomicI64,
}

impl Account {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                balance: SharedBalance::new(),
                committed: AtomicI64::new(0),
                limits: [AtomicI64::new(UNLIMITED), AtomicI64::new(UNLIMITED)],
                parts: AtomicI64::new(1),
                reported: AtomicI64::new(0),
                freed_without_counters: SharedBalance::new(),
                passed_limit: AtomicI64::new(UNLIMITED),
                passed_with: AtomicI64::new(0),
            }
        }
    }

    /// Zeroes a reused record, which nobody else can reach yet.
    #[inline]
    pub(crate) fn reset(&self) {
        self.reset_figures();
        self.committed.store(0, Ordering::Relaxed);
        self.limits.iter().for_each(|limit| limit.store(UNLIMITED, Ordering::Relaxed));
        self.parts.store(1, Ordering::Relaxed);
        self.freed_without_counters.reset();
        self.passed_limit.store(UNLIMITED, Ordering::Relaxed);
        self.passed_with.store(0, Ordering::Relaxed);
    }

    /// Zeroes only the balance and the reported `max`, which are all that a scope's net uses.
    #[inline]
    pub(crate) fn reset_figures(&self) {
        self.balance.reset();
        self.reported.store(0, Ordering::Relaxed);
    }

    /// Notes that the account has one more local balance. The first needs no call.
    pub(crate) fn add_part(&self) {
        self.parts.fetch_add(1, Ordering::Relaxed);
    }

    /// The live bytes, if they are above `limit`.
    ///
    /// Usually the published balance rules that out, or else one pass over the parts does. A race
    /// can make such a pass too high, so only the full [`Self::sum`] may say yes.
    #[inline]
    pub(crate) fn live_above<I: Iterator<Item = Part>>(
        &self,
        limit: i64,
        parts: impl Fn() -> I,
    ) -> Option<i64> {
        let published = self.balance.bytes();
        let one_pass = || parts().fold(Amount::ZERO, |sum, part| sum + part.flow.net()).bytes;
        let may_be = published + self.parts.load(Ordering::Relaxed) * WINDOW > limit
            && (published > limit || one_pass() > limit);
        may_be.then(|| self.sum(&parts).live.bytes).filter(|&live| live > limit)
    }

    #[inline(always)]
    pub(crate) fn sum<I: Iterator<Item = Part>>(&self, parts: impl Fn() -> I) -> Sum {
        self.balance.sum(parts, || self.freed_elsewhere())
    }

    /// The frees that are in no thread's counters.
    #[inline(always)]
    pub(crate) fn freed_elsewhere(&self) -> Amount {
        self.freed_without_counters.read()
    }

    pub(crate) fn credit_without_counters(&self, amount: Amount) {
        self.freed_without_counters.add(amount);
        self.balance.add(-amount);
        self.commit(-amount.bytes);
    }

    /// The `max` to report, which is never below one reported earlier since the same reset.
    ///
    /// `recorded` is a peak that later readers will find too, and `pending` one that they may not,
    /// which must therefore be stored. `is_latest` says whether `resets` is still the number of
    /// resets.
    #[inline]
    pub(crate) fn max(
        &self,
        recorded: i64,
        pending: i64,
        resets: i64,
        is_latest: impl Fn() -> bool,
    ) -> u64 {
        let mut max = recorded.max(pending).clamp(0, i64::MAX >> RESET_BITS);
        let stamp = resets % (1 << RESET_BITS);
        // AcqRel: a reader that finds a later reset's stamp then sees that its own is over.
        let _ = self.reported.fetch_update(Ordering::AcqRel, Ordering::Acquire, |word| {
            let is_stamped = word % (1 << RESET_BITS) == stamp;
            let known = if is_stamped { word >> RESET_BITS } else { 0 };
            max = max.max(known);
            let must_store = !is_stamped || pending > known.max(recorded);
            (must_store && is_latest()).then_some(max << RESET_BITS | stamp)
        });
        max as u64
    }

    /// One budget in bytes, or `UNLIMITED` if there is none.
    #[inline]
    pub(crate) fn limit(&self, budget: Budget) -> i64 {
        self.limits[budget as usize].load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn lowest_limit(&self) -> i64 {
        self.limit(Budget::Soft).min(self.limit(Budget::Hard))
    }

    pub(crate) fn set_limit(&self, budget: Budget, bytes: Option<u64>) {
        let limit = bytes.map_or(UNLIMITED, |bytes| bytes.min(UNLIMITED as u64 - 1) as i64);
        self.limits[budget as usize].store(limit, Ordering::Relaxed);
    }

    /// Records that `limit` was passed with so many live bytes, unless the scope has tripped
    /// before.
    pub(crate) fn trip(&self, limit: i64, live: i64) {
        if self.tripped().is_none() {
            self.passed_with.fetch_max(live, Ordering::Relaxed);
            let (success, failure) = (Ordering::Release, Ordering::Relaxed);
            let _ = self.passed_limit.compare_exchange(UNLIMITED, limit, success, failure);
        }
    }

    /// The limit and the live bytes that [`Self::trip`] recorded.
    #[inline]
    pub(crate) fn tripped(&self) -> Option<(i64, i64)> {
        let limit = self.passed_limit.load(Ordering::Acquire);
        (limit != UNLIMITED).then(|| (limit, self.passed_with.load(Ordering::Relaxed)))
    }

    /// The limit near which each allocation must take the slow path: a hard budget, or a scope's
    /// soft one until it has tripped.
    #[inline(always)]
    pub(crate) fn watched_limit(&self, tree: Tree) -> i64 {
        match tree {
            SCOPES if self.limit(Budget::Soft) != UNLIMITED && self.tripped().is_none() => {
                self.lowest_limit()
            }
            NETS => UNLIMITED,
            _ => self.limit(Budget::Hard),
        }
    }

    #[inline]
    pub(crate) fn committed(&self) -> i64 {
        self.committed.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn commit(&self, bytes: i64) {
        self.committed.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Commits bytes ahead of their allocation, unless that takes the committed bytes above `most`.
    pub(crate) fn try_commit(&self, bytes: i64, most: i64) -> bool {
        let fit = |committed: i64| committed.checked_add(bytes).filter(|&sum| sum <= most);
        self.committed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_ok()
    }

    /// Drops all reservations. It is for a forked child, whose other threads will never give theirs
    /// back.
    pub(crate) fn forget_reservations(&self) {
        if self.committed() != self.balance.bytes() {
            self.committed.store(self.balance.bytes(), Ordering::Relaxed);
        }
    }
}
