//! What a local balance tells the account's shared one, and what it learns there of the other threads.

use super::{LocalBalance, NO_RESERVATION};
use crate::ledger::base::counter::Amount;
use crate::ledger::base::limits::WINDOW;
use crate::ledger::counters::batch::{Batch, NETS, OWN, SCOPES, Tree};
use crate::ledger::counters::meter::Flow;
use crate::ledger::counters::shared::to_keep;

/// What a thread has found in the other threads' counters for an account.
#[derive(Clone, Copy, Default)]
pub(crate) struct OtherThreads {
    /// Their balances, published or not.
    bytes: i64,
    /// The most by which that differs from what they have published, whichever of them publishes.
    tolerance: i64,
}

impl OtherThreads {
    /// Adds a balance whose thread is inside the account, and so reports its own peaks.
    pub(crate) fn add_published(&mut self, other: &LocalBalance) {
        self.bytes = self.bytes.wrapping_add(other.published.bytes.read());
    }

    /// Adds one whose thread is not.
    pub(crate) fn add_whole(&mut self, other: &LocalBalance) {
        let bytes = other.part().flow.net().bytes;
        self.bytes = self.bytes.wrapping_add(bytes);
        self.tolerance +=
            bytes.wrapping_sub(other.published.bytes.read()).clamp(-WINDOW, WINDOW).abs();
    }
}

impl LocalBalance {
    /// What it has not published. It is not entered.
    #[inline]
    pub(crate) fn unpublished(&self) -> Amount {
        self.balance() - self.published.get()
    }

    /// It is not entered.
    #[inline(always)]
    fn balance(&self) -> Amount {
        self.meter.resting.get().net() - self.credited.get()
    }

    /// Publishes, if it is due, all but `keep` bytes; or everything. It is not entered.
    #[inline(always)]
    pub(crate) fn publish(&self, keep: Option<i64>) {
        debug_assert!(!self.meter.is_running());
        if let Some(shared) = self.send_resting(keep) {
            self.estimate_from(shared);
        }
    }

    /// The same while it is entered, once its peak has the highs. `now` is what its meter follows.
    /// Its room and its limits must then be worked out again.
    #[inline(always)]
    pub(crate) fn flush(&self, tree: Tree, now: Flow, keep: Option<i64>) {
        let mut balance = self.meter.at(now).net() - self.credited.get();
        if tree == NETS {
            balance.blocks = 0;
        }
        let Some(shared) = self.send(tree, balance - self.published.get(), keep) else { return };
        let others = self.within_tolerance(tree, self.others.get(), shared);
        if others > self.others.get() {
            // A reader must not add a high from before to the higher base.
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

    /// Publishes likewise, but leaves the estimate alone. Returns the shared balance, if it added to it.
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

    /// The claims must never fall behind the balance, or a near budget would seem far.
    #[cold]
    fn use_reservation(&self, reserved: i64, bytes: i64) {
        if bytes > reserved {
            self.account.get().commit(bytes - reserved);
        }
        self.reserved.set((reserved - bytes).max(0));
    }

    /// Brings the estimate up to date. It is not entered.
    #[inline(always)]
    fn estimate_from(&self, shared: i64) {
        let others = self.within_tolerance(self.tree(), self.others.get(), shared);
        self.set_others(others, self.balance().bytes);
    }

    /// Follows publishing, and raises the peak to the new estimate.
    #[inline(always)]
    fn set_others(&self, others: i64, own: i64) {
        self.others.set(others);
        self.peak.raise(others + own);
    }

    /// What the others hold, as near to `bytes` as the shared balance allows. So what was found in
    /// their counters for a scope doesn't count a second time when it is published.
    #[inline(always)]
    fn within_tolerance(&self, tree: Tree, bytes: i64, shared: i64) -> i64 {
        let (published, tolerance) = (shared - self.published.bytes.get(), self.tolerance.get());
        if tree < SCOPES {
            published
        } else {
            bytes.max(published - tolerance).min(published + tolerance)
        }
    }

    /// Looks at the others' balances again. It is not entered.
    #[inline]
    pub(crate) fn refresh_others(&self, found: OtherThreads) {
        self.tolerance.set(found.tolerance);
        let shared = self.account.get().balance.bytes();
        self.others.set(self.within_tolerance(self.tree(), found.bytes, shared));
    }

    /// Takes the others to hold up to a window less than they have published. That is safe, since
    /// they report their own peaks, and a sight that is too high would pass for a peak after a reset.
    pub(crate) fn underestimate_others(&self) {
        self.others.add(-self.others.get().clamp(0, WINDOW));
    }

    /// Publishes everything, and stops counting in the bound until it moves again.
    pub(crate) fn go_idle(&self) {
        self.publish(None);
        self.mark_idle();
    }

    /// The same, as it passes to another thread. That makes no peak: the last thread's sight of the
    /// others is old, and the new one has none.
    pub(crate) fn reassign(&self, batch: &'static Batch) {
        self.send_resting(None);
        self.mark_idle();
        self.tolerance.set(0);
        self.batch.set(Some(batch));
    }

    fn mark_idle(&self) {
        self.idle_at.set(Self::traffic(self.flow(self.meter.resting.read())));
    }

    /// Takes in blocks from another account, or gives them up if negative. It is not entered.
    pub(crate) fn adopt(&self, amount: Amount) {
        // The traffic can now fall, and must not pass for quiet by chance.
        self.idle_at.set(i64::MIN);
        self.credited.add(-amount);
        self.publish_change();
    }

    /// Counts bytes that were allocated for it from outside. It is not entered.
    pub(crate) fn grow(&self, bytes: i64) {
        self.meter.resting.allocated.bytes.add(bytes);
        self.publish_change();
    }

    fn publish_change(&self) {
        let shared = self.send_resting(None);
        let shared = shared.unwrap_or_else(|| self.account.get().balance.bytes());
        self.estimate_from(shared);
    }

    /// Claims room ahead of an allocation, unless that takes the claims above `most`.
    pub(crate) fn reserve(&self, bytes: i64, most: i64) -> bool {
        let fits = self.account.get().try_commit(bytes, most);
        if fits {
            let before = Some(self.reserved.get()).filter(|&it| it != NO_RESERVATION);
            self.reserved.set(before.unwrap_or(0) + bytes);
        }
        fits
    }

    /// Gives back what publishing has left of a reservation.
    pub(crate) fn end_reservation(&self) {
        if self.reserved.get() != NO_RESERVATION {
            self.account.get().commit(-self.reserved.get());
            self.reserved.set(NO_RESERVATION);
        }
    }
}
