//! One thread's balance in one account, and the peak that it has seen there.
//!
//! The thread's *estimate* of the account is its own balance plus the others' as it last saw them.
//! That is exact while it alone moves the account, and otherwise off by a window for each thread.
//!
//! While the thread is inside the account, the balance is *entered*: its meter runs, and the estimate
//! is a constant, its *base*, plus the level of the thread's batch. So the highest level is all that
//! a peak needs. It is applied before the thread leaves, and before the base changes.

mod publishing;

pub(crate) use publishing::OtherThreads;

use super::account::{Account, Budget};
use super::batch::{Batch, NETS, OWN, Tree};
use super::meter::{Flow, Meter};
use super::shared::Part;
use crate::ledger::base::counter::{Amount, AmountCounter, Counter, Link, ThreadCell, unlikely};
use crate::ledger::base::limits::{UNCHECKED, UNLIMITED, WINDOW};
use std::iter::successors;

/// The value of `reserved` while no room is.
const NO_RESERVATION: i64 = i64::MIN;

/// How far a thread can go before an entered balance, or one of those above it, needs attention.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The highest level at which no more than a window is unpublished.
    pub(crate) ceiling: i64,
    /// The lowest likewise, as a level less all other owners' frees, which may lower the balance too.
    pub(crate) floor: i64,
    /// What the budgets let through unchecked.
    pub(crate) size: i64,
}

impl Limits {
    pub(crate) const NONE: Self = Self { ceiling: UNLIMITED, floor: -UNLIMITED, size: UNLIMITED };

    /// A window either way from a level of the batch.
    #[inline(always)]
    pub(crate) fn around(batch: &Batch, level: i64) -> Self {
        Self { ceiling: level + WINDOW, floor: batch.net(level) - WINDOW, ..Self::NONE }
    }

    /// The narrower of each.
    #[inline(always)]
    pub(crate) fn and(self, other: Self) -> Self {
        let (ceiling, floor) = (self.ceiling.min(other.ceiling), self.floor.max(other.floor));
        Self { ceiling, floor, size: self.size.min(other.size) }
    }

    #[inline(always)]
    pub(crate) fn are_passed(self, batch: &Batch) -> bool {
        batch.level() > self.ceiling || batch.net(batch.level()) < self.floor
    }
}

/// The thread that holds it writes every field. Readers use those that are not [`ThreadCell`].
#[repr(C)]
pub(crate) struct LocalBalance {
    /// Frees by other ways than the meter, less what was adopted.
    pub(crate) credited: AmountCounter,
    pub(crate) parent: ThreadCell<Option<&'static LocalBalance>>,
    /// While it is entered: a level up to which neither it nor any above it has a new peak.
    pub(crate) peak_threshold: ThreadCell<i64>,
    published: AmountCounter,
    pub(crate) meter: Meter,
    /// The other threads' balances.
    others: Counter,
    /// The highest estimate, but for the highs that are still to be applied.
    pub(crate) peak: Counter,
    /// The entered balance below this one.
    pub(crate) inner: ThreadCell<Option<&'static LocalBalance>>,
    /// While it is entered in a chain: its limits, and those of all above it.
    pub(crate) limits: ThreadCell<Limits>,
    pub(crate) account: ThreadCell<&'static Account>,
    /// A second account with the same balance: a zone's own, until the thread uses a child of it.
    pub(crate) second_account: ThreadCell<Option<&'static Account>>,
    /// How far `others` may be from what they have published: that of the last [`OtherThreads`].
    tolerance: ThreadCell<i64>,
    /// How far this thread's claim on the account is ahead of what it has published.
    reserved: ThreadCell<i64>,
    /// Bytes allocated plus bytes freed, when a thread last ended with nothing unpublished.
    idle_at: Counter,
    pub(crate) batch: Link<Batch>,
    tree: Tree,
}

/// `first`, and each balance that its `inner` leads to.
#[inline(always)]
pub(crate) fn inwards(
    first: Option<&'static LocalBalance>,
) -> impl Iterator<Item = &'static LocalBalance> {
    successors(first, |balance| balance.inner.get())
}

impl LocalBalance {
    pub(crate) fn new(account: &'static Account, tree: Tree) -> Self {
        Self {
            credited: AmountCounter::new(),
            parent: ThreadCell::new(None),
            peak_threshold: ThreadCell::new(0),
            meter: Meter::new(),
            published: AmountCounter::new(),
            others: Counter::new(0),
            peak: Counter::new(0),
            inner: ThreadCell::new(None),
            limits: ThreadCell::new(Limits::NONE),
            account: ThreadCell::new(account),
            second_account: ThreadCell::new(None),
            tolerance: ThreadCell::new(0),
            reserved: ThreadCell::new(NO_RESERVATION),
            idle_at: Counter::new(0),
            batch: Link::null(),
            tree,
        }
    }

    /// Starts from nothing, in an account whose readers can't reach it yet.
    #[inline]
    pub(crate) fn reset(&self, account: &'static Account) {
        self.meter.resting.set(Flow::default());
        self.credited.set(Amount::ZERO);
        self.published.set(Amount::ZERO);
        self.others.set(0);
        self.tolerance.set(0);
        self.peak.set(0);
        self.idle_at.set(0);
        self.account.set(account);
    }

    /// Takes the place of `own`, which is not entered, and leaves it the twin account below.
    pub(crate) fn split_from(&'static self, own: &Self) {
        self.meter.resting.set(own.meter.resting.get());
        self.credited.set(own.credited.get());
        self.published.set(own.published.get());
        self.others.set(own.others.get());
        self.peak.set(own.peak.get());
        self.idle_at.set(own.idle_at.get());
        self.reserved.set(own.reserved.get());
        self.batch.set(own.batch.get());
        self.parent.set(own.parent.get());

        own.second_account.get().inspect(|second_account| own.account.set(second_account));
        own.second_account.set(None);
        own.reserved.set(NO_RESERVATION);
        own.parent.set(Some(self));
    }

    /// This balance, then the thread's in each account above.
    #[inline(always)]
    pub(crate) fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |balance| balance.parent.get())
    }

    /// While it is entered: the balance, less the level.
    #[inline(always)]
    pub(crate) fn balance_offset(&self) -> i64 {
        self.meter.balance_offset().wrapping_sub(self.credited.bytes.read())
    }

    /// While it is entered: the estimate, less the level.
    #[inline(always)]
    pub(crate) fn estimate_offset(&self) -> i64 {
        self.balance_offset().wrapping_add(self.others.read())
    }

    #[inline(always)]
    pub(crate) fn tree(&self) -> Tree {
        self.tree % 4
    }

    /// Counts a free that the meter doesn't see, and returns whether publishing is due. While it is
    /// entered, the batch's floor watches over that.
    #[inline(always)]
    pub(crate) fn credit(&self, amount: Amount) -> bool {
        self.credited.add(amount);
        if self.meter.is_running() {
            self.peak_threshold.set(self.peak_threshold.get().wrapping_add(amount.bytes));
            return false;
        }
        self.unpublished().bytes < -WINDOW
    }

    /// Starts the meter at `now`, and returns [`Self::balance_offset`].
    #[inline(always)]
    pub(crate) fn enter(&self, tree: Tree, now: Flow) -> i64 {
        debug_assert!(self.unpublished().bytes.abs() <= WINDOW);
        self.meter.start(now, tree != NETS).wrapping_sub(self.credited.bytes.get())
    }

    #[inline(always)]
    pub(crate) fn leave(&self, tree: Tree, now: Flow) {
        self.meter.stop(now, tree != NETS);
    }

    /// Its own room, whatever is above it.
    #[inline(always)]
    pub(crate) fn own_peak_threshold(&self, balance_offset: i64) -> i64 {
        self.peak.get() - self.others.get() - balance_offset
    }

    /// Makes that its room, for a zone's own balance, which is in no chain.
    #[inline(always)]
    pub(crate) fn reset_peak_threshold(&self, balance_offset: i64) {
        self.peak_threshold.set(self.own_peak_threshold(balance_offset));
    }

    /// The level of the batch at which it would have nothing unpublished.
    #[inline(always)]
    pub(crate) fn window_middle(&self, batch: &Batch, tree: Tree, balance_offset: i64) -> i64 {
        let shift = if tree == OWN { 0 } else { batch.credited[tree].bytes.get() };
        self.published.bytes.get() - balance_offset + shift
    }

    /// Its own limits, whatever is above it.
    #[inline(always)]
    pub(crate) fn own_limits(&self, batch: &Batch, tree: Tree, balance_offset: i64) -> Limits {
        let mut limits = Limits::around(batch, self.window_middle(batch, tree, balance_offset));
        let budget = self.account.get().watched_limit(tree);
        if budget != UNLIMITED {
            unlikely();
            if self.is_near(budget, UNCHECKED) {
                limits.size = 0;
            } else if self.account.get().limit(Budget::Hard) != UNLIMITED {
                limits.size = UNCHECKED;
            }
        }
        limits
    }

    /// While it is entered: raises the peak to a level, and returns the highest that needn't.
    #[inline(always)]
    pub(crate) fn raise_peak(&self, level: i64) -> i64 {
        let estimate_offset = self.estimate_offset();
        self.peak.raise(estimate_offset + level);
        self.peak.get() - estimate_offset
    }

    /// Whether `growth` more bytes could pass `limit`, going by what is published, reserved or was
    /// found, and by the most that this thread can have beyond that.
    #[inline]
    pub(crate) fn is_near(&self, limit: i64, growth: i64) -> bool {
        let known = self.account.get().committed() + self.tolerance.get();
        growth > limit - WINDOW - known
    }

    #[inline(always)]
    pub(super) fn flow(&self, metered: Flow) -> Flow {
        Flow { freed: metered.freed + self.credited.read_frees(), ..metered }
    }

    #[inline(always)]
    fn traffic(flow: Flow) -> i64 {
        flow.allocated.bytes.wrapping_add(flow.freed.bytes)
    }

    /// For a reader.
    #[inline(always)]
    pub(crate) fn part(&self) -> Part {
        let flow = self.flow(self.meter.read(|| Some(self.batch.get()?.flow(self.tree()))));
        Part { flow, is_active: Self::traffic(flow) != self.idle_at.read() }
    }

    /// While it is entered: the account's live bytes, without what other threads have not published.
    #[inline(always)]
    pub(crate) fn known_bytes(&self, batch: &Batch) -> i64 {
        let unpublished =
            batch.level() - self.window_middle(batch, self.tree(), self.balance_offset());
        self.account.get().balance.bytes() + unpublished
    }
}
