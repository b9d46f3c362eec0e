//! The balances that a thread has entered in one tree, from the innermost to the root.
//!
//! A move touches only the balances that change. Each one, as it is entered, combines its parent's
//! limits and peak threshold with its own. So the innermost alone says whether an event needs
//! attention, however long the chain is.
//!
//! Levels here leave out the frees that the batch has credited to the whole tree.

use crate::ledger::base::counter::{Amount, same, unlikely};
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::counters::batch::{Batch, Tree};
use crate::ledger::counters::local::{Limits, LocalBalance, inwards};

type Balance = Option<&'static LocalBalance>;

#[derive(Default)]
pub(super) struct Chain<const TREE: Tree> {
    innermost: Balance,
    pub(super) len: usize,
}

/// Peaks.
impl<const TREE: Tree> Chain<TREE> {
    /// Converts a level of the batch to a level of this tree.
    #[inline(always)]
    fn level(batch: &Batch, level: i64) -> i64 {
        level.wrapping_sub(batch.credited[TREE].bytes.get())
    }

    /// Updates the innermost peak from the batch's high-water mark. Returns false, and does
    /// nothing, if an ancestor may have a new peak too.
    #[inline(always)]
    pub(super) fn try_update_peaks(&self, batch: &Batch, high_water: i64) -> bool {
        let Some(innermost) = self.innermost else { return true };
        let high_water = Self::level(batch, high_water);
        if high_water <= innermost.peak_threshold.get() {
            return true;
        }
        unlikely();
        let above = Self::parent_peak_threshold(innermost);
        if high_water <= above {
            innermost.peak_threshold.set(innermost.raise_peak(high_water).min(above));
        }
        high_water <= above
    }

    /// The level of the batch up to which no balance here has a new peak.
    #[inline(always)]
    pub(super) fn peak_threshold(&self, batch: &Batch) -> Option<i64> {
        let innermost = self.innermost?;
        let fresh = Self::parent_peak_threshold(innermost)
            .min(innermost.own_peak_threshold(innermost.balance_offset()));
        let peak_threshold = fresh.max(innermost.peak_threshold.get());
        Some(peak_threshold.wrapping_add(batch.credited[TREE].bytes.get()))
    }

    /// The threshold of the innermost's parent. Frees in sibling accounts raise that, and not the
    /// innermost's copy.
    #[inline(always)]
    fn parent_peak_threshold(innermost: &LocalBalance) -> i64 {
        innermost.parent.get().map_or(UNLIMITED, |parent| parent.peak_threshold.get())
    }

    /// Raises every peak that the batch's high-water mark has passed.
    #[inline(always)]
    pub(super) fn update_peaks(&self, batch: &Batch, high_water: i64) {
        if let Some(innermost) =
            self.innermost.filter(|_| !self.try_update_peaks(batch, high_water))
        {
            Self::raise_peaks(innermost, Self::level(batch, high_water));
        }
    }

    #[cold]
    #[inline(never)]
    fn raise_peaks(innermost: &'static LocalBalance, high_water: i64) {
        let raise = |balance: &LocalBalance| {
            // This level is safe for this balance and all above it. The two innermost get better
            // ones below.
            balance.peak_threshold.set(high_water);
            balance.raise_peak(high_water)
        };
        let own = raise(innermost);
        let above = innermost.chain().skip(1).map(raise).fold(UNLIMITED, i64::min);
        innermost.parent.get().inspect(|parent| parent.peak_threshold.set(above));
        innermost.peak_threshold.set(own.min(above));
    }
}

/// Moving. The peaks are up to date, and the high-water mark has been restarted.
impl<const TREE: Tree> Chain<TREE> {
    #[inline(always)]
    pub(super) fn is_at(&self, balance: Balance) -> bool {
        same(self.innermost, balance)
    }

    #[inline(always)]
    pub(super) fn limits(&self) -> Limits {
        self.innermost.map_or(Limits::NONE, |balance| balance.limits.get())
    }

    /// Leaves and enters balances until `target` is the innermost.
    #[inline(never)]
    pub(super) fn move_to(&mut self, batch: &Batch, target: Balance) {
        let (mut shared, mut entering) = (target, None);
        while let Some(balance) = shared.filter(|balance| !balance.meter.is_running()) {
            balance.inner.set(entering);
            (shared, entering) = (balance.parent.get(), Some(balance));
        }
        let mut leaving = std::mem::replace(&mut self.innermost, target);
        while let Some(balance) = leaving.filter(|_| !same(leaving, shared)) {
            balance.leave(TREE, batch.now(TREE));
            (leaving, self.len) = (balance.parent.get(), self.len - 1);
        }
        let mut above = Self::limits_below(shared);
        for balance in inwards(entering) {
            above = Self::enter(balance, batch, above);
            self.len += 1;
        }
    }

    /// Enters a balance, given its parent's peak threshold and limits. Returns those that it passes
    /// inwards.
    #[inline(always)]
    fn enter(balance: &LocalBalance, batch: &Batch, above: (i64, Limits)) -> (i64, Limits) {
        Self::set_limits(balance, batch, balance.enter(TREE, batch.now(TREE)), above)
    }

    #[inline(always)]
    fn set_limits(
        balance: &LocalBalance,
        batch: &Batch,
        balance_offset: i64,
        (peak_threshold, limits): (i64, Limits),
    ) -> (i64, Limits) {
        let peak_threshold = peak_threshold.min(balance.own_peak_threshold(balance_offset));
        balance.peak_threshold.set(peak_threshold);
        let limits = limits.and(balance.own_limits(batch, TREE, balance_offset));
        balance.limits.set(limits);
        (peak_threshold, limits)
    }

    /// The peak threshold and the limits that an entered balance passes inwards.
    #[inline(always)]
    fn limits_below(balance: Balance) -> (i64, Limits) {
        balance.map_or((UNLIMITED, Limits::NONE), |it| (it.peak_threshold.get(), it.limits.get()))
    }

    /// Calls `change` while no balance is entered.
    #[inline]
    pub(super) fn while_left(&mut self, batch: &Batch, change: impl FnOnce()) {
        let innermost = self.innermost;
        self.move_to(batch, None);
        change();
        self.move_to(batch, innermost);
    }

    /// Publishes the balances that are due, if the batch has passed this chain's limits. Each keeps
    /// `keep` bytes unpublished; with `None`, everything is published.
    #[inline(always)]
    pub(super) fn flush(&self, batch: &Batch, keep: Option<i64>) {
        let Some(innermost) = self.innermost else { return };
        if keep.is_none() || innermost.limits.get().are_passed(batch) {
            let now = batch.now(TREE);
            let outermost = innermost.chain().fold(None, |inner, balance| {
                balance.flush(TREE, now, keep);
                balance.inner.set(inner);
                Some(balance)
            });
            inwards(outermost).fold(Self::limits_below(None), |above, balance| {
                Self::set_limits(balance, batch, balance.balance_offset(), above)
            });
        }
    }

    /// Moves blocks from one account to another. The ancestors that they share see no change.
    pub(super) fn transfer(&mut self, batch: &Batch, from: Balance, to: Balance, amount: Amount) {
        let chain = |end: Balance| end.into_iter().flat_map(LocalBalance::chain);
        // With the extra levels of the longer chain skipped, the two meet at the same step.
        let (from_len, to_len) = (chain(from).count(), chain(to).count());
        let from_side = chain(from).skip(from_len.saturating_sub(to_len));
        let mut pairs = from_side.zip(chain(to).skip(to_len.saturating_sub(from_len)));
        let shared = pairs.find(|&(a, b)| std::ptr::eq(a, b)).map(|(shared, _)| shared);
        let branch = |end| chain(end).take_while(|&it| !same(Some(it), shared));
        if !same(from, to) {
            // Those that lose go first, so that no account ever has the blocks twice.
            self.while_left(batch, || {
                branch(from).for_each(|balance| balance.adopt(-amount));
                branch(to).for_each(|balance| balance.adopt(amount));
            });
        }
    }
}

/// Frees of other owners' blocks. A free makes no peak, but it lowers offsets, so the caller has
/// updated the peaks first.
impl<const TREE: Tree> Chain<TREE> {
    /// Counts a free for `owner` and its ancestors. If those are exactly the entered ones, one
    /// addition to the batch serves them all, and this returns `None`. Otherwise it returns whether
    /// one that is not entered must be published.
    #[inline(always)]
    pub(super) fn credit(&self, batch: &Batch, owner: Balance, amount: Amount) -> Option<bool> {
        if self.is_at(owner) {
            batch.credited[TREE].add(amount);
            return None;
        }
        let mut is_due = false;
        for balance in owner.into_iter().flat_map(LocalBalance::chain) {
            if balance.credit(amount) {
                unlikely();
                is_due = true;
            }
        }
        Some(is_due)
    }
}
