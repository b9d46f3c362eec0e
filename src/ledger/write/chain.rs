//! The balances that a thread has entered in one tree, from the innermost to the top.
//!
//! Entering and leaving touch only the balances that change. Each passes its limits inwards when it
//! is entered, and its high outwards when it is left.

use crate::ledger::base::limits::{LARGE, UNLIMITED, WINDOW};
use crate::ledger::base::word::{Amount, same};
use crate::ledger::counters::batch::{Batch, FastLimit, NETS, Tree};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::shared::keep_after;

type Balance = Option<&'static LocalBalance>;

#[derive(Default)]
pub(super) struct Chain<const TREE: Tree> {
    innermost: Balance,
}

impl<const TREE: Tree> Chain<TREE> {
    #[inline(always)]
    pub(super) fn limits(&self) -> Limits {
        self.innermost.map_or(Limits::NONE, |balance| balance.limits.get())
    }

    /// The batch's high, as a level of this tree.
    #[inline(always)]
    fn batch_high(batch: &Batch) -> i64 {
        batch.high.get().wrapping_sub(batch.credited[TREE].bytes.get())
    }

    /// Takes over the batch's high, which may then start again.
    #[inline(always)]
    pub(super) fn note_high(&self, batch: &Batch) {
        if let Some(innermost) = self.innermost {
            innermost.high.raise(Self::batch_high(batch));
        }
    }

    /// Leaves and enters balances until `target` is the innermost. The batch's high has been noted,
    /// and is not above its level. Returns how many more are entered than before.
    #[inline(always)]
    pub(super) fn move_to(&mut self, batch: &Batch, target: Balance) -> isize {
        let (mut shared, mut entering) = (target, None);
        while let Some(balance) = shared.filter(|balance| !balance.meter.is_running()) {
            balance.inner.set(entering);
            (shared, entering) = (balance.parent.get(), Some(balance));
        }
        let (now, mut growth) = (batch.flow(TREE), 0);
        let mut leaving = std::mem::replace(&mut self.innermost, target);
        while let Some(balance) = leaving.filter(|_| !same(leaving, shared)) {
            balance.leave(now);
            (leaving, growth) = (balance.parent.get(), growth - 1);
        }

        let mut limits = Limits::NONE;
        if let Some(shared) = shared {
            shared.inner.set(entering);
            limits = shared.limits.get();
            // A high that is still to be applied up there leaves no room below.
            if shared.high.get() > limits.room {
                limits.room = -UNLIMITED;
            }
        }
        let level = batch.level();
        let net = level.wrapping_sub(batch.credited[NETS].bytes.get());
        while let Some(balance) = entering {
            let (unpublished, below_peak) = balance.enter(now);
            debug_assert!(unpublished.abs() <= WINDOW);
            limits.room = limits.room.min(now.net().bytes + below_peak);
            limits.ceiling = limits.ceiling.min(level - unpublished + WINDOW);
            limits.floor = limits.floor.max(net - unpublished - WINDOW);
            let budget = balance.account.get().watched_limit(TREE);
            if budget != UNLIMITED {
                let is_near = balance.is_near(budget, LARGE as i64);
                limits.fast =
                    limits.fast.min(if is_near { FastLimit::Nothing } else { FastLimit::Small });
            }
            balance.limits.set(limits);
            (entering, growth) = (balance.inner.get(), growth + 1);
        }
        growth
    }

    /// [`Self::move_to`], for the paths that are not worth a copy of it.
    #[inline(never)]
    pub(super) fn step_to(&mut self, batch: &Batch, target: Balance) -> isize {
        self.move_to(batch, target)
    }

    /// Calls `change` with the innermost balance, while none is entered. As for [`Self::move_to`].
    #[inline]
    pub(super) fn while_left(&mut self, batch: &Batch, change: impl FnOnce(Balance)) {
        let innermost = self.innermost;
        self.step_to(batch, None);
        change(innermost);
        self.step_to(batch, innermost);
    }

    /// Publishes what is due, if the batch has gone past a limit, and leaves `keep` bytes of it. With
    /// `None` it publishes everything. As for [`Self::move_to`].
    #[inline]
    pub(super) fn flush(&mut self, batch: &Batch, keep: Option<i64>) {
        let Some(innermost) = self.innermost else { return };
        let (level, limits) = (batch.level(), innermost.limits.get());
        let net = level.wrapping_sub(batch.credited[NETS].bytes.get());
        if keep.is_none() || level > limits.ceiling || net < limits.floor {
            self.while_left(batch, |_| {
                innermost.chain().for_each(|balance| balance.publish_event(keep))
            });
        }
    }

    /// Counts a free for all entered balances.
    #[inline(always)]
    pub(super) fn credit_all(&self, batch: &Batch, amount: Amount) {
        self.note_high(batch);
        batch.credited[TREE].add(amount);
    }

    /// Counts a free for `owner` and all above it. Those that are not entered publish if they must;
    /// the batch's floor watches over the others.
    #[inline(always)]
    pub(super) fn credit(
        &self,
        batch: &Batch,
        owner: &'static LocalBalance,
        amount: Amount,
        exact: bool,
    ) {
        if let Some(innermost) = self.innermost {
            if std::ptr::eq(owner, innermost) {
                return self.credit_all(batch, amount);
            }
            // A free makes no peak, but one that has been reached must be kept before a base falls.
            let high = Self::batch_high(batch).max(innermost.high.get());
            if high > innermost.limits.get().room {
                Self::raise_peaks(innermost, high);
            }
        }
        for balance in owner.chain() {
            if balance.credited.add(amount) > balance.credit_limit.get() || exact {
                Self::publish_credit(balance, (!exact).then(|| keep_after(-amount.bytes)));
            }
        }
    }

    #[cold]
    fn publish_credit(balance: &LocalBalance, keep: Option<i64>) {
        if !balance.meter.is_running() {
            balance.publish_event(keep);
        }
    }

    /// Applies every high, and works out the room again.
    #[inline(never)]
    fn raise_peaks(innermost: &'static LocalBalance, mut high: i64) {
        let mut room = UNLIMITED;
        let set_room = |balance: &LocalBalance, room| {
            balance.limits.set(Limits { room, ..balance.limits.get() })
        };
        for balance in innermost.chain() {
            let base = balance.base();
            high = high.max(balance.high.get());
            balance.peak.raise(base + high);
            room = room.min(balance.peak.get() - base);
            // The least that is sure for this balance and those above it.
            set_room(balance, high);
        }
        set_room(innermost, room);
    }

    /// Moves blocks between two branches. The accounts that contain both see nothing. As for
    /// [`Self::move_to`].
    pub(super) fn transfer(&mut self, batch: &Batch, from: Balance, to: Balance, amount: Amount) {
        let (mut shared, mut other) = (from, to);
        while !same(shared, other) {
            let depth = |balance: Balance| balance.map(|balance| balance.depth.get());
            let deeper = if depth(shared) < depth(other) { &mut other } else { &mut shared };
            *deeper = deeper.and_then(|balance| balance.parent.get());
        }
        let branch = |end: Balance| {
            end.into_iter().flat_map(LocalBalance::chain).take_while(|&it| !same(Some(it), shared))
        };
        if !same(from, to) {
            // Those that lose go first, so that no account ever has the blocks twice.
            self.while_left(batch, |_| {
                branch(from).for_each(|balance| balance.adopt(-amount));
                branch(to).for_each(|balance| balance.adopt(amount));
            });
        }
    }
}
