//! A local balance: one thread's counters for one account, and the peak that it has seen there.
//!
//! The thread's *estimate* of the account is its own balance plus the other threads' as it last saw
//! them. That is exact while it alone changes the account, and otherwise off by a window for each
//! thread. The account's `max` is the highest estimate that any thread has had.
//!
//! While the thread is inside the account, the balance is *entered*: its meter runs, and
//!
//! ```text
//! balance  = level + balance_offset
//! estimate = level + estimate_offset        where estimate_offset = balance_offset + others
//! ```
//!
//! Here the level is the batch's, less the frees that it has `credited` to the balance's whole tree.
//! The fast path changes only the level, so the batch's high-water mark is all that a peak needs.
//! The peak is updated from that mark before the thread leaves, and before either offset changes.
//!
//! Only the thread that holds the balance writes it. Readers use the fields that are not a
//! [`ThreadCell`], in the order that `highest.rs` and `meter.rs` give.

mod publishing;

pub(crate) use publishing::OtherThreads;

use super::account::{Account, Budget};
use super::batch::{Batch, NETS, OWN, Tree};
use super::meter::{Flow, Meter};
use super::shared::Part;
use crate::ledger::base::counter::{Amount, AmountCounter, Counter, Link, ThreadCell, unlikely};
use crate::ledger::base::limits::{UNCHECKED, UNLIMITED, WINDOW};
use std::iter::successors;

/// The value of `reserved` while nothing is reserved.
const NO_RESERVATION: i64 = i64::MIN;

/// How far the fast path may go before an entered balance, or one above it, needs attention.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The highest level at which no more than a window is unpublished.
    pub(crate) ceiling: i64,
    /// The lowest such level, less all the thread's frees of other owners' blocks. Such a free may
    /// lower the balance too, so each one raises the batch's floor. In this form the value stays
    /// the same.
    pub(crate) floor: i64,
    /// Sizes below this need no check against a budget.
    pub(crate) size: i64,
}

impl Limits {
    pub(crate) const NONE: Self = Self { ceiling: UNLIMITED, floor: -UNLIMITED, size: UNLIMITED };

    /// The limits that are one window above and below a level.
    #[inline(always)]
    pub(crate) fn around(batch: &Batch, level: i64) -> Self {
        Self { ceiling: level + WINDOW, floor: batch.net(level) - WINDOW, ..Self::NONE }
    }

    /// The stricter of each pair of limits.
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

/// One thread's counters for one account.
#[repr(C)]
pub(crate) struct LocalBalance {
    /// The frees that the meter doesn't see, less what the account has adopted.
    pub(crate) credited: AmountCounter,
    /// The same thread's balance in the parent account.
    pub(in crate::ledger) parent: ThreadCell<Option<&'static LocalBalance>>,
    /// While it is entered: a level up to which neither it nor an ancestor has a new peak. Frees
    /// that the batch has credited to the whole tree are left out of that level.
    pub(in crate::ledger) peak_threshold: ThreadCell<i64>,
    /// The part of the balance that has been added to the account's shared one.
    published: AmountCounter,
    pub(crate) meter: Meter,
    /// The other threads' balances, as this thread last saw them.
    others: Counter,
    /// The highest estimate, apart from what the batch's high-water mark may still add.
    pub(crate) peak: Counter,
    /// The next balance inwards, while a chain is being walked from the outside in.
    pub(in crate::ledger) inner: ThreadCell<Option<&'static LocalBalance>>,
    /// While it is entered in a chain: the strictest of its own limits and its ancestors'.
    pub(in crate::ledger) limits: ThreadCell<Limits>,
    pub(in crate::ledger) account: ThreadCell<&'static Account>,
    /// An account that has the same balance and is published to as well. It is a zone's account
    /// without descendants, until the thread uses a child zone.
    pub(in crate::ledger) second_account: ThreadCell<Option<&'static Account>>,
    /// How far `others` may be from what the other threads have published. It comes from the last
    /// [`OtherThreads`], and is zero for zones.
    tolerance: ThreadCell<i64>,
    /// The bytes that this thread has reserved under a budget and not yet published.
    reserved: ThreadCell<i64>,
    /// Bytes allocated plus bytes freed, when the balance last went idle. If that sum is still the
    /// same, a reader knows that nothing is unpublished.
    idle_at: Counter,
    pub(crate) batch: Link<Batch>,
    tree: Tree,
}

/// Yields `first`, and then each balance that `inner` leads to.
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

    /// Zeroes a reused balance, for an account whose readers can't reach it yet.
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

    /// Makes this the zone's balance with descendants, as a copy of `own`, which stood for both
    /// until now. From here on `own` is its child, and counts the zone's own blocks. Neither is
    /// entered.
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

    /// Yields this balance, and then the same thread's in each ancestor.
    #[inline(always)]
    pub(crate) fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |balance| balance.parent.get())
    }

    /// While it is entered: the balance less the level.
    #[inline(always)]
    pub(crate) fn balance_offset(&self) -> i64 {
        self.meter.balance_offset().wrapping_sub(self.credited.bytes.read())
    }

    /// While it is entered: the estimate less the level.
    #[inline(always)]
    pub(crate) fn estimate_offset(&self) -> i64 {
        self.balance_offset().wrapping_add(self.others.read())
    }

    #[inline(always)]
    pub(crate) fn tree(&self) -> Tree {
        self.tree % 4
    }

    /// Counts a free that the meter doesn't see, and returns whether the balance must now be
    /// published. That is never so while it is entered, since the batch's floor sees to it then.
    #[inline(always)]
    pub(crate) fn credit(&self, amount: Amount) -> bool {
        self.credited.add(amount);
        if self.meter.is_running() {
            self.peak_threshold.set(self.peak_threshold.get().wrapping_add(amount.bytes));
            return false;
        }
        self.unpublished().bytes < -WINDOW
    }

    /// Starts the meter at the batch's totals `now`, and returns [`Self::balance_offset`].
    #[inline(always)]
    pub(crate) fn enter(&self, tree: Tree, now: Flow) -> i64 {
        debug_assert!(self.unpublished().bytes.abs() <= WINDOW);
        self.meter.start(now, tree != NETS).wrapping_sub(self.credited.bytes.get())
    }

    #[inline(always)]
    pub(crate) fn leave(&self, tree: Tree, now: Flow) {
        self.meter.stop(now, tree != NETS);
    }

    /// The level up to which this balance has no new peak, without regard to its ancestors.
    #[inline(always)]
    pub(crate) fn own_peak_threshold(&self, balance_offset: i64) -> i64 {
        self.peak.get() - self.others.get() - balance_offset
    }

    /// Sets the threshold from this balance alone. That suits a zone's own balance, which is in no
    /// chain.
    #[inline(always)]
    pub(crate) fn reset_peak_threshold(&self, balance_offset: i64) {
        self.peak_threshold.set(self.own_peak_threshold(balance_offset));
    }

    /// The level at which this balance would have nothing unpublished.
    #[inline(always)]
    pub(crate) fn window_middle(&self, batch: &Batch, tree: Tree, balance_offset: i64) -> i64 {
        let shift = if tree == OWN { 0 } else { batch.credited[tree].bytes.get() };
        self.published.bytes.get() - balance_offset + shift
    }

    /// The limits that this balance's window and budget set, without regard to its ancestors.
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

    /// Raises the peak of an entered balance to the estimate at `level`. Returns the level up to
    /// which it now has no new peak.
    #[inline(always)]
    pub(crate) fn raise_peak(&self, level: i64) -> i64 {
        let estimate_offset = self.estimate_offset();
        self.peak.raise(estimate_offset + level);
        self.peak.get() - estimate_offset
    }

    /// Whether `growth` more bytes could take the account past `limit`. It allows for what is
    /// published or reserved, for what this thread has seen of others, and for a full window of its
    /// own.
    #[inline]
    pub(crate) fn is_near(&self, limit: i64, growth: i64) -> bool {
        let known = self.account.get().committed() + self.tolerance.get();
        growth > limit - WINDOW - known
    }

    /// Adds the frees that the meter doesn't see to what it shows.
    #[inline(always)]
    pub(super) fn flow(&self, metered: Flow) -> Flow {
        Flow { freed: metered.freed + self.credited.read_frees(), ..metered }
    }

    #[inline(always)]
    fn traffic(flow: Flow) -> i64 {
        flow.allocated.bytes.wrapping_add(flow.freed.bytes)
    }

    /// This thread's share of the account, for any thread to read.
    #[inline(always)]
    pub(crate) fn part(&self) -> Part {
        let flow = self.flow(self.meter.read(|| Some(self.batch.get()?.flow(self.tree()))));
        Part { flow, is_active: Self::traffic(flow) != self.idle_at.read() }
    }

    /// While it is entered: the account's live bytes, without what other threads have not
    /// published.
    #[inline(always)]
    pub(crate) fn known_bytes(&self, batch: &Batch) -> i64 {
        let unpublished =
            batch.level() - self.window_middle(batch, self.tree(), self.balance_offset());
        self.account.get().balance.bytes() + unpublished
    }
}
