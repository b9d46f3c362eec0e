//! Publishing: adding a local balance to the account's shared one, and learning from the sum what
//! the other threads hold.
//!
//! `keep` says how many bytes a balance leaves unpublished; see
//! [`keep_after`](crate::ledger::counters::shared::keep_after). With `None` it publishes
//! everything, as the exact allocator always does.
//!
//! A scope's peaks must stay exact when its task moves to another thread, although the last thread
//! has not published everything. So a thread that enters a scope reads the others' local balances
//! ([`OtherThreads`]), and trusts that reading for as long as the shared balance agrees with it
//! within `tolerance`.

use super::{LocalBalance, NO_RESERVATION};
use crate::ledger::base::counter::Amount;
use crate::ledger::base::limits::WINDOW;
use crate::ledger::counters::batch::{Batch, NETS, OWN, SCOPES, Tree};
use crate::ledger::counters::meter::Flow;
use crate::ledger::counters::shared::to_keep;

/// What a thread has read in the other threads' local balances for one account.
#[derive(Clone, Copy, Default)]
pub(crate) struct OtherThreads {
    /// The sum of their balances, published or not.
    bytes: i64,
    /// The most by which that sum differs from what they have published, whichever of them
    /// publishes later.
    tolerance: i64,
}

impl OtherThreads {
    /// Adds what another thread has published. That is enough for one that is inside the account,
    /// since it records its own peaks.
    pub(crate) fn add_published(&mut self, other: &LocalBalance) {
        self.bytes = self.bytes.wrapping_add(other.published.bytes.read());
    }

    /// Adds the whole balance of a thread that is not inside the account.
    pub(crate) fn add_whole(&mut self, other: &LocalBalance) {
        let bytes = other.part().flow.net().bytes;
        self.bytes = self.bytes.wrapping_add(bytes);
        self.tolerance +=
            bytes.wrapping_sub(other.published.bytes.read()).clamp(-WINDOW, WINDOW).abs();
    }
}

impl LocalBalance {
    /// The part of the balance that has not been published. The balance must not be entered.
    #[inline]
    pub(crate) fn unpublished(&self) -> Amount {
        self.balance() - self.published.get()
    }

    /// The balance, which must not be entered.
    #[inline(always)]
    fn balance(&self) -> Amount {
        self.meter.resting.get().net() - self.credited.get()
    }

    /// Publishes a balance that is not entered, if it is due, and updates the estimate.
    #[inline(always)]
    pub(crate) fn publish(&self, keep: Option<i64>) {
        debug_assert!(!self.meter.is_running());
        if let Some(shared) = self.send_resting(keep) {
            self.estimate_from(shared);
        }
    }

    /// Publishes an entered balance, if it is due, and updates the estimate. `now` is the totals
    /// that its meter follows.
    ///
    /// The peak must already include the high-water mark. Afterwards the caller works out the peak
    /// threshold and the limits again.
    #[inline(always)]
    pub(crate) fn flush(&self, tree: Tree, now: Flow, keep: Option<i64>) {
        let mut balance = self.meter.at(now).net() - self.credited.get();
        if tree == NETS {
            balance.blocks = 0;
        }
        let Some(shared) = self.send(tree, balance - self.published.get(), keep) else { return };
        let others = self.within_tolerance(tree, self.others.get(), shared);
        if others > self.others.get() {
            // Restarting the meter keeps a reader from adding an old high-water mark to the higher
            // offset.
            self.meter.stop(now, tree != NETS);
            self.set_others(others, balance.bytes);
            self.meter.start(now, tree != NETS);
        } else {
            self.set_others(others, balance.bytes);
        }
    }

    #[inline(always)]
    fn send_resting(&self, keep: Option<i64>) -> Option<i64> {
        self.send(self.tree(), self.unpublished(), keep)
    }

    /// Adds what is due to the shared balance, and leaves the estimate alone. Returns the new
    /// shared balance, if it added anything.
    #[inline(always)]
    fn send(&self, tree: Tree, unpublished: Amount, keep: Option<i64>) -> Option<i64> {
        let keep = to_keep(unpublished, keep)?;
        let amount = Amount { bytes: unpublished.bytes - keep, ..unpublished };
        let account = self.account.get();
        let shared = account.balance.add(amount);
        if let Some(second_account) = self.second_account.get().filter(|_| tree == OWN) {
            second_account.balance.add(amount);
        }
        match self.reserved.get() {
            // A net has no budget.
            _ if tree == NETS => {}
            NO_RESERVATION => account.commit(amount.bytes),
            reserved => self.use_reservation(reserved, amount.bytes),
        }
        self.published.add(amount);
        Some(shared)
    }

    /// Takes published bytes out of the thread's reservation, and commits any beyond it. The
    /// committed bytes must never fall behind the balance, or a near budget would seem far.
    #[cold]
    fn use_reservation(&self, reserved: i64, bytes: i64) {
        if bytes > reserved {
            self.account.get().commit(bytes - reserved);
        }
        self.reserved.set((reserved - bytes).max(0));
    }

    /// Updates the estimate from the shared balance. The balance must not be entered.
    #[inline(always)]
    fn estimate_from(&self, shared: i64) {
        let others = self.within_tolerance(self.tree(), self.others.get(), shared);
        self.set_others(others, self.balance().bytes);
    }

    /// Stores what the other threads hold, and raises the peak to the new estimate.
    #[inline(always)]
    fn set_others(&self, others: i64, own: i64) {
        self.others.set(others);
        self.peak.raise(others + own);
    }

    /// What the other threads hold: as near to `bytes` as the shared balance allows. So bytes that
    /// were read in their local balances don't count a second time when they are published.
    #[inline(always)]
    fn within_tolerance(&self, tree: Tree, bytes: i64, shared: i64) -> i64 {
        let (published, tolerance) = (shared - self.published.bytes.get(), self.tolerance.get());
        if tree < SCOPES {
            published
        } else {
            bytes.max(published - tolerance).min(published + tolerance)
        }
    }

    /// Takes a new reading of the other threads' balances. This balance must not be entered.
    #[inline]
    pub(crate) fn refresh_others(&self, found: OtherThreads) {
        self.tolerance.set(found.tolerance);
        let shared = self.account.get().balance.bytes();
        self.others.set(self.within_tolerance(self.tree(), found.bytes, shared));
    }

    /// Assumes that the other threads hold up to a window less than they have published. After a
    /// reset of the peaks, an estimate that is too high would pass for a peak. One that is too low
    /// is safe, since the others record their own peaks.
    pub(crate) fn underestimate_others(&self) {
        self.others.add(-self.others.get().clamp(0, WINDOW));
    }

    /// Publishes everything, so that readers allow nothing for this thread until its next event.
    pub(crate) fn go_idle(&self) {
        self.publish(None);
        self.mark_idle();
    }

    /// Publishes everything, and gives the balance to the thread that has `batch`. That makes no
    /// peak: the last thread's view of the others is stale, and the new thread has none yet.
    pub(crate) fn reassign(&self, batch: &'static Batch) {
        self.send_resting(None);
        self.mark_idle();
        self.tolerance.set(0);
        self.batch.set(Some(batch));
    }

    fn mark_idle(&self) {
        self.idle_at.set(Self::traffic(self.flow(self.meter.resting.read())));
    }

    /// Takes in blocks from another account, or gives them up if `amount` is negative. The balance
    /// must not be entered.
    pub(crate) fn adopt(&self, amount: Amount) {
        // Adoption can lower the sum that `idle_at` is compared with, which must not match by
        // chance.
        self.idle_at.set(i64::MIN);
        self.credited.add(-amount);
        self.publish_change();
    }

    /// Counts the growth of a charge. The balance must not be entered.
    pub(crate) fn grow(&self, bytes: i64) {
        self.meter.resting.allocated.bytes.add(bytes);
        self.publish_change();
    }

    fn publish_change(&self) {
        let shared = self.send_resting(None);
        let shared = shared.unwrap_or_else(|| self.account.get().balance.bytes());
        self.estimate_from(shared);
    }

    /// Reserves bytes ahead of an allocation, unless that takes the account's committed bytes above
    /// `most`.
    pub(crate) fn reserve(&self, bytes: i64, most: i64) -> bool {
        let fits = self.account.get().try_commit(bytes, most);
        if fits {
            let before = Some(self.reserved.get()).filter(|&it| it != NO_RESERVATION);
            self.reserved.set(before.unwrap_or(0) + bytes);
        }
        fits
    }

    /// Gives back the part of a reservation that was not published.
    pub(crate) fn end_reservation(&self) {
        if self.reserved.get() != NO_RESERVATION {
            self.account.get().commit(-self.reserved.get());
            self.reserved.set(NO_RESERVATION);
        }
    }
}
