//! The balances that a thread has entered in one tree, from the innermost to the top.
//!
//! Entering and leaving touch only the balances that change, and each passes its limits inwards when
//! it is entered. A high that is above the room raises the peaks of all zones at once. Scopes may be
//! thousands deep, so there it waits in the innermost, and moves outwards as each is left.

use crate::ledger::base::limits::{LARGE, UNLIMITED, WINDOW};
use crate::ledger::base::word::{Amount, same, unlikely};
use crate::ledger::counters::batch::{Batch, FastLimit, Moment, OWN, SCOPES, Tree};
use crate::ledger::counters::local::{Limits, LocalBalance};
use crate::ledger::counters::meter::Flow;
use std::iter::successors;

type Balance = Option<&'static LocalBalance>;

#[derive(Default)]
pub(super) struct Chain<const TREE: Tree> {
    innermost: Balance,
    pub(super) len: usize,
}

/// Peaks.
impl<const TREE: Tree> Chain<TREE> {
    const HIGHS_WAIT: bool = TREE >= SCOPES;

    #[inline(always)]
    fn parent(balance: &LocalBalance) -> Balance {
        balance.parent.get().filter(|_| TREE != OWN)
    }

    /// A balance, then those above it in this tree.
    #[inline(always)]
    fn outwards(balance: &'static LocalBalance) -> impl Iterator<Item = &'static LocalBalance> {
        successors(Some(balance), |balance| Self::parent(balance))
    }

    /// A level of the batch, as one of this tree.
    #[inline(always)]
    fn level(batch: &Batch, level: i64) -> i64 {
        level.wrapping_sub(batch.credited[TREE].bytes.get())
    }

    /// Takes over the batch's high, which may then start again.
    #[inline(always)]
    pub(super) fn note_high(&self, batch: &Batch, high: i64) {
        if !Self::HIGHS_WAIT {
            self.apply_highs(batch, high);
        } else if let Some(innermost) = self.innermost {
            innermost.high.raise(Self::level(batch, high));
        }
    }

    /// Whether neither the batch's high nor one that waits is above the room.
    #[inline(always)]
    pub(super) fn has_room(&self, batch: &Batch, high: i64) -> bool {
        let Some(innermost) = self.innermost else { return true };
        let high = Self::level(batch, high);
        let fits = high <= Self::room_below(innermost);
        if fits || TREE == OWN {
            return fits;
        }
        // Frees in other branches make room above, which the innermost doesn't hear of.
        unlikely();
        let high = if Self::HIGHS_WAIT { high.max(innermost.high.get()) } else { high };
        high <= innermost.peak.get() - innermost.base()
            && Self::parent(innermost).is_none_or(|parent| high <= Self::room_below(parent))
    }

    /// A high that waits leaves no room.
    #[inline(always)]
    fn room_below(balance: &LocalBalance) -> i64 {
        let room = balance.room.get();
        if Self::HIGHS_WAIT && balance.high.get() > room { -UNLIMITED } else { room }
    }

    /// Raises every peak that has been passed, and works out the room again.
    #[inline(always)]
    pub(super) fn apply_highs(&self, batch: &Batch, high: i64) {
        if let Some(innermost) = self.innermost.filter(|_| !self.has_room(batch, high)) {
            Self::raise_peaks(innermost, Self::level(batch, high));
        }
    }

    #[cold]
    #[inline(never)]
    fn raise_peaks(innermost: &'static LocalBalance, mut high: i64) {
        let mut raise = |balance: &LocalBalance| {
            let base = balance.base();
            if Self::HIGHS_WAIT {
                high = high.max(balance.high.get());
            }
            balance.peak.raise(base + high);
            // The least that is sure for this balance and those above it.
            balance.room.set(high);
            balance.peak.get() - base
        };
        let own = raise(innermost);
        let above = Self::outwards(innermost).skip(1).map(raise).fold(UNLIMITED, i64::min);
        Self::parent(innermost).inspect(|parent| parent.room.set(above));
        innermost.room.set(own.min(above));
    }
}

/// Moving. The batch's high has been noted, and is not above its level.
impl<const TREE: Tree> Chain<TREE> {
    #[inline(always)]
    pub(super) fn is_at(&self, balance: Balance) -> bool {
        same(self.innermost, balance)
    }

    #[inline(always)]
    pub(super) fn limits(&self) -> Limits {
        self.innermost.map_or(Limits::NONE, |balance| balance.limits.get())
    }

    /// Makes `target` the innermost, and returns its limits. Most moves are to a sibling.
    #[inline(always)]
    pub(super) fn move_to(&mut self, batch: &Batch, now: Moment, target: Balance) -> Limits {
        let are_siblings =
            |(a, b): &(&LocalBalance, &LocalBalance)| same(Self::parent(a), Self::parent(b));
        let Some((from, to)) = self.innermost.zip(target).filter(are_siblings) else {
            self.step_to(batch, target);
            return self.limits();
        };
        let (flow, parent) = (Self::flow(batch, now), Self::parent(to));
        self.innermost = target;
        Self::leave(from, flow);
        if Self::HIGHS_WAIT {
            to.inner.set(None);
            parent.inspect(|parent| parent.inner.set(target));
        }
        Self::enter(to, Self::limits_below(parent), now, flow).1
    }

    /// Leaves and enters balances until `target` is the innermost.
    #[inline(never)]
    pub(super) fn step_to(&mut self, batch: &Batch, target: Balance) {
        let (mut shared, mut entering) = (target, None);
        while let Some(balance) = shared.filter(|balance| !balance.meter.is_running()) {
            balance.inner.set(entering);
            (shared, entering) = (Self::parent(balance), Some(balance));
        }
        let now = batch.now();
        let flow = Self::flow(batch, now);
        let mut leaving = std::mem::replace(&mut self.innermost, target);
        while let Some(balance) = leaving.filter(|_| !same(leaving, shared)) {
            Self::leave(balance, flow);
            (leaving, self.len) = (Self::parent(balance), self.len - 1);
        }
        shared.inspect(|shared| shared.inner.set(entering));
        let mut limits = Self::limits_below(shared);
        while let Some(balance) = entering {
            limits = Self::enter(balance, limits, now, flow);
            (entering, self.len) = (balance.inner.get(), self.len + 1);
        }
    }

    #[inline(always)]
    fn flow(batch: &Batch, now: Moment) -> Flow {
        Flow { freed: now.totals.freed + batch.credited[TREE].get(), ..now.totals }
    }

    #[inline(always)]
    fn leave(balance: &LocalBalance, flow: Flow) {
        if Self::HIGHS_WAIT {
            balance.pass_high();
        }
        balance.leave(flow, TREE);
    }

    /// The room and the limits that an entered balance passes inwards.
    #[inline(always)]
    fn limits_below(balance: Balance) -> (i64, Limits) {
        balance.map_or((UNLIMITED, Limits::NONE), |it| (Self::room_below(it), it.limits.get()))
    }

    #[inline(always)]
    fn enter(
        balance: &LocalBalance,
        (room, above): (i64, Limits),
        now: Moment,
        flow: Flow,
    ) -> (i64, Limits) {
        let level = flow.net().bytes;
        if Self::HIGHS_WAIT {
            balance.high.set(level);
        }
        let (unpublished, below_peak) = balance.enter(flow, TREE);
        debug_assert!(unpublished.abs() <= WINDOW);
        let (mut room, centre) = (room, now.level - unpublished);
        let (ceiling, floor) = (centre + WINDOW, centre - now.credited - WINDOW);
        let mut limits = Limits { ceiling, floor, ..above };
        (room, limits) = match TREE {
            OWN => (level + below_peak, limits),
            _ => (room.min(level + below_peak), limits.and(above)),
        };
        let budget = balance.account.get().watched_limit(TREE);
        if budget != UNLIMITED {
            unlikely();
            let is_near = balance.is_near(budget, LARGE as i64);
            limits.fast =
                limits.fast.min(if is_near { FastLimit::Nothing } else { FastLimit::Small });
        }
        balance.room.set(room);
        balance.limits.set(limits);
        (room, limits)
    }

    /// Calls `change` while no balance is entered.
    #[inline]
    pub(super) fn while_left(&mut self, batch: &Batch, change: impl FnOnce()) {
        let innermost = self.innermost;
        self.step_to(batch, None);
        change();
        self.step_to(batch, innermost);
    }

    /// Publishes what is due, if the batch has gone past a limit, and leaves `keep` bytes of it. With
    /// `None` it publishes everything.
    #[inline]
    pub(super) fn flush(&mut self, batch: &Batch, keep: Option<i64>) {
        let Some(innermost) = self.innermost else { return };
        let (now, limits) = (batch.now(), innermost.limits.get());
        if keep.is_none() || now.level > limits.ceiling || now.level - now.credited < limits.floor {
            self.while_left(batch, || Self::outwards(innermost).for_each(|it| it.publish(keep)));
        }
    }

    /// Moves blocks between two branches. The accounts that contain both see nothing.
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
            self.while_left(batch, || {
                branch(from).for_each(|balance| balance.adopt(-amount));
                branch(to).for_each(|balance| balance.adopt(amount));
            });
        }
    }
}

/// Other owners' frees. A free makes no peak, but it lowers bases, so the highs have been applied, or
/// if it counts for the whole chain, noted.
impl<const TREE: Tree> Chain<TREE> {
    /// Counts a free for `owner` and all above it. Returns whether one that is not entered must
    /// publish; the batch's floor watches over the others.
    #[inline(always)]
    pub(super) fn credit(
        &self,
        batch: &Batch,
        owner: &'static LocalBalance,
        amount: Amount,
    ) -> bool {
        if self.is_at(Some(owner)) {
            batch.credited[TREE].add(amount);
            return false;
        }
        let mut is_due = false;
        for balance in Self::outwards(owner) {
            if TREE != OWN {
                balance.room.set(balance.room.get().wrapping_add(amount.bytes));
            }
            if balance.credit(amount) {
                unlikely();
                is_due = true;
            }
        }
        is_due
    }
}
