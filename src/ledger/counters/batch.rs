//! A thread's running totals, and the fast path that adds to them.
//!
//! The *level* is the bytes that the thread has allocated, less those that it has freed of the owner
//! that was current at the time. Such events move every account that the thread is in alike, so the
//! fast path counts them here alone. It stops where the level would pass a ceiling or a floor, beyond
//! which some account has more than a window unpublished.

use super::meter::{Flow, FlowCounter};
use crate::ledger::base::counter::{Amount, AmountCounter, Counter, ThreadCell, unlikely};
use crate::ledger::base::limits::LARGE;
use crate::ledger::base::tag::Tag;
use crate::sync::{AtomicBool, AtomicU32, AtomicUsize, Ordering, constructor, fence, repeat};

/// The four trees of accounts that a thread is in a branch of.
pub(crate) type Tree = usize;
/// Each zone without its descendants. A branch is one balance, whose parent is in `ZONES`.
pub(crate) const OWN: Tree = 0;
/// The zones above that.
pub(crate) const ZONES: Tree = 1;
pub(crate) const SCOPES: Tree = 2;
/// Each scope again, as an account of its `net`.
pub(crate) const NETS: Tree = 3;

/// The states of [`Batch::parking`].
const ACTIVE: u32 = 0;
const PARKED: u32 = 1;
const SUPERSEDED: u32 = 2;

/// It outlives its thread, and the next thread goes on counting in it.
#[repr(C, align(64))]
pub(crate) struct Batch {
    /// Sizes below this take the fast path: `LARGE` or 0. Relaxed: see [`Self::alert`].
    small_limit: AtomicUsize,
    /// The tag of the current owner.
    pub(crate) tag: ThreadCell<Tag>,
    pub(crate) totals: FlowCounter,
    /// The highest level since the thread last changed its place.
    pub(crate) high_water: Counter,
    /// The fast path takes the total of allocated bytes no further than just below this.
    pub(crate) total_limit: ThreadCell<i64>,

    pub(crate) floor: ThreadCell<i64>,
    pub(crate) ceiling: ThreadCell<i64>,
    /// By [`Tree`]: frees of other owners that count for all of the thread's accounts in that tree.
    /// None counts for `OWN`, and every one for `NETS`, which so gives the thread's own figures.
    pub(crate) credited: [AmountCounter; 4],

    /// Budgets let sizes below this be allocated unchecked.
    pub(crate) size_limit: ThreadCell<i64>,
    is_alerted: AtomicBool,
    /// Whether the thread has left its scopes and done nothing since, and whether another thread has
    /// entered one of them meanwhile. Release and Acquire pass on what it counted there.
    parking: AtomicU32,
    /// Large blocks and charges made, less those freed: they have no tag behind them.
    pub(crate) untagged: Counter,
    /// Bytes of charges made, less those dropped.
    pub(crate) charged: Counter,
    /// Blocks in no zone, by `Unowned`.
    pub(crate) unowned: [FlowCounter; 2],
    /// Nonzero while the thread may have room reserved under a budget.
    pub(crate) is_reserving: Counter,
}

impl Batch {
    constructor! {
        /// It admits nothing, and is alerted.
        pub(crate) fn new() -> Self {
            Self {
                small_limit: AtomicUsize::new(0),
                tag: ThreadCell::new(Tag::NONE),
                totals: FlowCounter::new(),
                high_water: Counter::new(0),
                total_limit: ThreadCell::new(i64::MIN),
                floor: ThreadCell::new(0),
                ceiling: ThreadCell::new(0),
                credited: repeat!(AmountCounter::new()),
                size_limit: ThreadCell::new(0),
                is_alerted: AtomicBool::new(true),
                parking: AtomicU32::new(ACTIVE),
                untagged: Counter::new(0),
                charged: Counter::new(0),
                unowned: repeat!(FlowCounter::new()),
                is_reserving: Counter::new(0),
            }
        }
    }

    /// The one test before the fast path.
    #[inline(always)]
    pub(crate) fn admits_small(&self, size: usize) -> bool {
        let is_admitted = size < self.small_limit.load(Ordering::Relaxed);
        // SAFETY: the limit is never above `LARGE`.
        unsafe { std::hint::assert_unchecked(!is_admitted || size < LARGE) };
        is_admitted
    }

    #[inline(always)]
    pub(crate) fn admits(&self, size: usize) -> bool {
        self.admits_small(size) || (self.is_open() && (size as i64) < self.size_limit.get())
    }

    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        self.admits_small(0)
    }

    #[inline(always)]
    pub(crate) fn level(&self) -> i64 {
        self.totals.allocated.bytes.get().wrapping_sub(self.totals.freed.bytes.get())
    }

    /// The level in blocks.
    #[inline(always)]
    pub(crate) fn blocks(&self) -> i64 {
        self.totals.allocated.blocks.get().wrapping_sub(self.totals.freed.blocks.get())
    }

    /// A level less all other owners' frees: the thread's *net* at that level.
    #[inline(always)]
    pub(crate) fn net(&self, level: i64) -> i64 {
        level.wrapping_sub(self.credited[NETS].bytes.get())
    }

    /// What the meters of the thread's accounts in one tree follow.
    #[inline(always)]
    pub(crate) fn now(&self, tree: Tree) -> Flow {
        let own = self.totals.get();
        if tree == OWN { own } else { Flow { freed: own.freed + self.credited[tree].get(), ..own } }
    }

    /// Counts an allocation, unless it is to be sampled, put in the census or published.
    #[inline(always)]
    pub(crate) fn try_allocate(&self, size: usize) -> bool {
        let total = self.totals.allocated.bytes.get().wrapping_add(size as i64);
        if total >= self.total_limit.get() {
            unlikely();
            return false;
        }
        self.try_rise(total)
    }

    /// Counts the allocation that takes the total of bytes to `total`, unless it passes the ceiling.
    #[inline(always)]
    pub(crate) fn try_rise(&self, total: i64) -> bool {
        let level = total.wrapping_sub(self.totals.freed.bytes.get());
        if level > self.ceiling.get() {
            unlikely();
            return false;
        }
        self.high_water.raise(level);
        self.totals.allocated.bytes.set(total);
        self.totals.allocated.blocks.add(1);
        true
    }

    /// Counts a free of the current owner's, unless it passes the floor.
    #[inline(always)]
    pub(crate) fn try_fall(&self, amount: Amount) -> bool {
        let freed = self.totals.freed.bytes.get().wrapping_add(amount.bytes);
        if self.totals.allocated.bytes.get().wrapping_sub(freed) < self.floor.get() {
            unlikely();
            return false;
        }
        self.totals.freed.bytes.set(freed);
        self.totals.freed.blocks.add(amount.blocks);
        true
    }

    /// [`Self::now`] for a reader.
    #[inline(always)]
    pub(crate) fn flow(&self, tree: Tree) -> Flow {
        let own = self.totals.read();
        Flow { freed: own.freed + self.credited[tree % 4].read_frees(), ..own }
    }

    #[inline(always)]
    pub(crate) fn park(&self) {
        self.parking.store(PARKED, Ordering::Release);
    }

    /// A thread that passes just now is inside together with this one, or in a scope that this one is
    /// leaving.
    #[inline(always)]
    pub(crate) fn was_superseded(&self) -> bool {
        self.parking.load(Ordering::Relaxed) == SUPERSEDED
    }

    /// Follows the move, so that nobody takes the thread to be in the scopes that it had left.
    #[inline(always)]
    pub(crate) fn unpark(&self) {
        self.parking.store(ACTIVE, Ordering::Release);
    }

    /// From a thread that enters one of this thread's scopes: whether this one is parked.
    pub(crate) fn try_supersede(&self) -> bool {
        let pass = |state| (state == PARKED).then_some(SUPERSEDED);
        self.parking.fetch_update(Ordering::Acquire, Ordering::Acquire, pass) != Err(ACTIVE)
    }

    /// From any thread: makes this one leave the fast path and look at something that was changed.
    ///
    /// The fence pairs with the one in [`Self::open_or_close`]. If that comes first, the stores
    /// here land after its own; if not, it sees the flag. Release passes the change on.
    pub(crate) fn alert(&self) {
        self.is_alerted.store(true, Ordering::Release);
        fence(Ordering::SeqCst);
        self.small_limit.store(0, Ordering::Relaxed);
    }

    /// Whether there is an alert, or a late one has left the fast limit below what it was set to.
    #[inline(always)]
    pub(crate) fn has_alert(&self) -> bool {
        self.is_alerted.load(Ordering::Relaxed) || self.is_open() != (self.size_limit.get() != 0)
    }

    /// Acquire: the thread then sees every change whose alert this takes.
    pub(crate) fn take_alert(&self) {
        self.is_alerted.swap(false, Ordering::Acquire);
    }

    #[inline(always)]
    pub(crate) fn set_size_limit(&self, limit: i64) {
        let before = self.size_limit.get();
        if limit != before {
            unlikely();
            self.size_limit.set(limit);
            if limit == 0 || before == 0 {
                self.open_or_close();
            }
        }
    }

    /// Opens first and looks afterwards, so that no alert is lost.
    #[cold]
    pub(crate) fn open_or_close(&self) {
        let limit = if self.size_limit.get() == 0 { 0 } else { LARGE };
        self.small_limit.store(limit, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if self.is_alerted.load(Ordering::Relaxed) {
            self.small_limit.store(0, Ordering::Relaxed);
        }
    }
}
