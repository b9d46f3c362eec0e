//! A thread's running totals, and the fast path that adds to them.
//!
//! The *level* is the bytes that the thread has allocated, less those that it has freed of the
//! owner that was current at the time. Such events change every account that the thread is in by
//! the same amount, so the fast path counts them here alone. It gives up where the level would pass
//! a ceiling or a floor, beyond which some account would have more than a window unpublished.
//!
//! # Alerts
//!
//! Only the batch's thread writes its counters. Another thread that changes a setting *alerts* the
//! batch, which sends its next event down the slow path.
//!
//! ```text
//!         alert, by any thread             take_alert and open_or_close, by its own
//! open  ------------------------> closed ------------------------------------------> open
//! ```
//!
//! An alert sets the flag and then closes. Opening opens and then checks the flag. Each has a
//! SeqCst fence between its two steps, so either the opener sees the flag, or the close lands last.
//! A late close only costs one more slow event. The thread also closes its own fast path near a
//! budget.
//!
//! # Parking
//!
//! ```text
//!           park                try_supersede, by a thread that enters one of its scopes
//! ACTIVE ----------> PARKED ------------------------------------------------> SUPERSEDED
//!    ^------------------+------------------- unpark -------------------------------+
//! ```
//!
//! `park` releases and `try_supersede` acquires, so the second thread sees all that the first
//! counted in the scope. `write/entered/moves.rs` says what parking is for.

use super::meter::{Flow, FlowCounter};
use crate::ledger::base::counter::{Amount, AmountCounter, Counter, ThreadCell, unlikely};
use crate::ledger::base::limits::LARGE;
use crate::ledger::base::tag::Tag;
use crate::sync::{AtomicBool, AtomicU32, AtomicUsize, Ordering, constructor, fence, repeat};

/// One of the four trees of accounts. In each, a thread is in one account and all its ancestors.
pub(crate) type Tree = usize;
/// The tree of zones without their descendants. A thread is in just one such account.
pub(crate) const OWN: Tree = 0;
/// The tree of zones with their descendants.
pub(crate) const ZONES: Tree = 1;
/// The tree of scopes, each as the account of the blocks that were allocated in it.
pub(crate) const SCOPES: Tree = 2;
/// The tree of scopes again, each as the account of its `net`, in which every free by a thread
/// inside counts.
pub(crate) const NETS: Tree = 3;

/// The states of [`Batch::parking`].
const ACTIVE: u32 = 0;
const PARKED: u32 = 1;
const SUPERSEDED: u32 = 2;

/// One thread's running totals. It outlives its thread, and a later thread goes on counting in it.
#[repr(C, align(64))]
pub(crate) struct Batch {
    /// Sizes below this take the fast path. It is `LARGE` while the batch is open, and 0 while it
    /// is closed. Relaxed: the fences of an alert order it.
    small_limit: AtomicUsize,
    /// The tag that new blocks get, which names the current owner.
    pub(in crate::ledger) tag: ThreadCell<Tag>,
    /// What the thread has allocated, and what it has freed of the current owner's.
    pub(crate) totals: FlowCounter,
    /// The highest level since the last checkpoint. The peaks of the entered accounts may not
    /// include it yet.
    pub(crate) high_water: Counter,
    /// An allocation leaves the fast path if it takes the total of allocated bytes to this. That is
    /// how a sample comes due. It is `i64::MIN` while the census is on or the thread is parked.
    pub(in crate::ledger) total_limit: ThreadCell<i64>,

    /// The lowest level that the fast path may reach.
    pub(in crate::ledger) floor: ThreadCell<i64>,
    /// The highest level that the fast path may reach.
    pub(in crate::ledger) ceiling: ThreadCell<i64>,
    /// By [`Tree`]: the frees of other owners' blocks that lower every entered balance of that tree
    /// at once. The entry for `OWN` stays zero. The one for `NETS` has every such free, so with
    /// `totals` it gives all that the thread has freed.
    pub(crate) credited: [AmountCounter; 4],

    /// Sizes below this need no check against a budget beforehand. It is 0 near a budget,
    /// `UNCHECKED` under a distant hard one, and otherwise `UNLIMITED`.
    pub(in crate::ledger) size_limit: ThreadCell<i64>,
    is_alerted: AtomicBool,
    /// `ACTIVE`, `PARKED` or `SUPERSEDED`, as the module's comment draws them.
    parking: AtomicU32,
    /// Large blocks and charges made, less those freed. They have no tag behind them.
    pub(crate) untagged: Counter,
    /// Bytes of charges made, less those dropped.
    pub(crate) charged: Counter,
    /// The blocks that belong to no zone, by `Unowned`.
    pub(crate) unowned: [FlowCounter; 2],
    /// Nonzero while the thread may have bytes reserved under a budget.
    pub(crate) is_reserving: Counter,
}

impl Batch {
    constructor! {
        /// A batch that is closed and alerted.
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

    /// The tag that new blocks get. A batch that has accepted an event is the caller's own.
    #[inline(always)]
    pub(crate) fn current_tag(&self) -> Tag {
        self.tag.get()
    }

    /// Whether the batch is open and the block is small. This is the one test before the fast path.
    #[inline(always)]
    pub(crate) fn accepts_small(&self, size: usize) -> bool {
        let is_accepted = size < self.small_limit.load(Ordering::Relaxed);
        // SAFETY: the limit is never above `LARGE`.
        unsafe { std::hint::assert_unchecked(!is_accepted || size < LARGE) };
        is_accepted
    }

    /// Whether a block of any size may be allocated without a check against a budget.
    #[inline(always)]
    pub(crate) fn accepts(&self, size: usize) -> bool {
        self.accepts_small(size) || (self.is_open() && (size as i64) < self.size_limit.get())
    }

    /// Whether events may take the fast path.
    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        self.accepts_small(0)
    }

    #[inline(always)]
    pub(crate) fn level(&self) -> i64 {
        self.totals.allocated.bytes.get().wrapping_sub(self.totals.freed.bytes.get())
    }

    /// The level, counted in blocks.
    #[inline(always)]
    pub(crate) fn blocks(&self) -> i64 {
        self.totals.allocated.blocks.get().wrapping_sub(self.totals.freed.blocks.get())
    }

    /// The thread's net at a level: that level less all its frees of other owners' blocks.
    #[inline(always)]
    pub(crate) fn net(&self, level: i64) -> i64 {
        level.wrapping_sub(self.credited[NETS].bytes.get())
    }

    /// The totals that the meters in one tree follow, for the batch's own thread.
    #[inline(always)]
    pub(crate) fn now(&self, tree: Tree) -> Flow {
        let own = self.totals.get();
        if tree == OWN { own } else { Flow { freed: own.freed + self.credited[tree].get(), ..own } }
    }

    /// Counts an allocation on the fast path. Returns false, and counts nothing, if it is to be
    /// sampled, put in the census or flushed.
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

    /// Counts a free of the current owner's block, unless it passes the floor.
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

    /// The totals that the meters in one tree follow, for any thread.
    #[inline(always)]
    pub(crate) fn flow(&self, tree: Tree) -> Flow {
        let own = self.totals.read();
        Flow { freed: own.freed + self.credited[tree % 4].read_frees(), ..own }
    }

    #[inline(always)]
    pub(crate) fn park(&self) {
        self.parking.store(PARKED, Ordering::Release);
    }

    /// Whether another thread has entered one of the scopes that this one is parked in. Relaxed: a
    /// thread that does so at this very moment is inside together with this one, or in a scope that
    /// this one is leaving.
    #[inline(always)]
    pub(crate) fn was_superseded(&self) -> bool {
        self.parking.load(Ordering::Relaxed) == SUPERSEDED
    }

    /// Ends parking. It must follow the thread's move, or others would take the thread to be at
    /// work in scopes that it has left.
    #[inline(always)]
    pub(crate) fn unpark(&self) {
        self.parking.store(ACTIVE, Ordering::Release);
    }

    /// Tells the batch's thread that the caller is entering one of its scopes. Returns whether that
    /// thread is parked, and so is not really inside.
    pub(crate) fn try_supersede(&self) -> bool {
        let pass = |state| (state == PARKED).then_some(SUPERSEDED);
        self.parking.fetch_update(Ordering::Acquire, Ordering::Acquire, pass) != Err(ACTIVE)
    }

    /// Makes the batch's thread leave the fast path and look at the settings. Any thread may call
    /// it. Release passes on the change of setting.
    pub(crate) fn alert(&self) {
        self.is_alerted.store(true, Ordering::Release);
        fence(Ordering::SeqCst);
        self.small_limit.store(0, Ordering::Relaxed);
    }

    /// Whether there is an alert, or a late one has closed a batch that should be open.
    #[inline(always)]
    pub(crate) fn has_alert(&self) -> bool {
        self.is_alerted.load(Ordering::Relaxed) || self.is_open() != (self.size_limit.get() != 0)
    }

    /// Clears the alert. Acquire: the thread then sees every change whose alert this takes.
    pub(crate) fn take_alert(&self) {
        self.is_alerted.swap(false, Ordering::Acquire);
    }

    /// Sets the size limit, and opens or closes the batch if it changes from or to zero.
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

    /// Opens the batch, unless the size limit is zero or there is an alert.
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
