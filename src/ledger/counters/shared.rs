//! The shared balance that threads publish to, and how a reader adds up their local balances.
//!
//! Any thread adds to a shared balance, by read-modify-write. It is never more than a window from
//! the truth for each active thread, so it bounds the error of a read that races with allocation.
//! At rest the local balances alone give the exact figure.

use super::meter::Flow;
use crate::ledger::base::counter::{Amount, unlikely};
use crate::ledger::base::limits::WINDOW;
use crate::sync::{AtomicI64, Ordering, constructor};

/// An [`Amount`] that any thread may add to. AcqRel on the bytes: whoever sees an addition has seen
/// its blocks, the local counts behind it, and any rise that was reported to the process's peak.
pub(crate) struct SharedBalance {
    bytes: AtomicI64,
    blocks: AtomicI64,
}

/// One thread's share in an account, as a reader finds it.
pub(crate) struct Part {
    pub(crate) flow: Flow,
    /// Whether the thread may have something unpublished. Merely entering the account doesn't make
    /// it so.
    pub(crate) is_active: bool,
}

/// The sum of all parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sum {
    pub(crate) total: Amount,
    /// The live bytes and blocks, exact at rest. In a race the bytes may be low, within the bound,
    /// and the blocks may be only those that are published.
    pub(crate) live: Amount,
    /// The most bytes that all threads together may have unpublished.
    pub(crate) slack: i64,
}

/// Whether a thread that is on the slow path anyway should publish, and be left with `keep` bytes
/// unpublished. It does so well before it must, so that its accounts don't each interrupt it in
/// turn.
#[inline]
pub(crate) fn is_due(unpublished: i64, keep: i64) -> bool {
    unpublished.abs() > WINDOW || (unpublished - keep).abs() > WINDOW / 8
}

/// How many of its unpublished bytes a balance keeps, or `None` if publishing is not due. Without
/// `keep`, anything unpublished is due.
#[inline(always)]
pub(crate) fn to_keep(unpublished: Amount, keep: Option<i64>) -> Option<i64> {
    let bytes = unpublished.bytes;
    let Some(keep) = keep else { return (unpublished != Amount::ZERO).then_some(0) };
    if !(-WINDOW..=WINDOW).contains(&bytes) {
        return Some(keep);
    }
    unlikely();
    // It keeps no more than it has, so a balance that has never changed has nothing unpublished.
    Some(keep.clamp(bytes.min(0), bytes.max(0))).filter(|&keep| is_due(bytes, keep))
}

/// What to leave unpublished after an event of this many bytes: half of it, so that a buffer which
/// comes and goes swings inside the window. One that is too large for that is published whole.
#[inline]
pub(crate) fn keep_after(change: i64) -> i64 {
    if change.abs() > 2 * WINDOW { 0 } else { change / 2 }
}

/// Adds up one side, allocations or frees, of all parts. Also returns how many parts are active.
#[inline(always)]
fn add_up(parts: impl Iterator<Item = Part>, side: impl Fn(Flow) -> Amount) -> (Amount, i64) {
    let (mut sum, mut active) = (Amount::ZERO, 0);
    for part in parts {
        (sum, active) = (sum + side(part.flow), active + i64::from(part.is_active));
    }
    (sum, active)
}

impl SharedBalance {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { bytes: AtomicI64::new(0), blocks: AtomicI64::new(0) }
        }
    }

    /// Zeroes a reused record, which nobody else can reach yet.
    #[inline]
    pub(crate) fn reset(&self) {
        self.bytes.store(0, Ordering::Relaxed);
        self.blocks.store(0, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn bytes(&self) -> i64 {
        self.bytes.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn read(&self) -> Amount {
        Amount { bytes: self.bytes(), blocks: self.blocks.load(Ordering::Relaxed) }
    }

    /// Adds an amount, and returns the new number of bytes.
    #[inline]
    pub(crate) fn add(&self, amount: Amount) -> i64 {
        if amount.blocks != 0 {
            self.blocks.fetch_add(amount.blocks, Ordering::Relaxed);
        }
        self.bytes.fetch_add(amount.bytes, Ordering::AcqRel).wrapping_add(amount.bytes)
    }

    /// Adds up the parts, without the help of any thread. `freed_elsewhere` gives the frees that
    /// are in no part.
    ///
    /// It reads all allocations before any free. The other order would invent peaks. This one falls
    /// short if writers overtake the reader, and the shared balance limits by how much.
    #[inline(always)]
    pub(crate) fn sum<I: Iterator<Item = Part>>(
        &self,
        parts: impl Fn() -> I,
        freed_elsewhere: impl Fn() -> Amount,
    ) -> Sum {
        // A thread is active from before it first publishes until after it has published
        // everything. So one of the two passes sees each thread that has something unpublished
        // between them.
        let (total, active_before) = add_up(parts(), |flow| flow.allocated);
        let shared = self.read();
        let (freed, active_after) = add_up(parts(), |flow| flow.freed);

        let slack = WINDOW * active_before.max(active_after);
        let live = total - freed - freed_elsewhere();
        let off = live.bytes.wrapping_sub(shared.bytes);
        let limited = Amount { bytes: shared.bytes + off.clamp(-slack, slack), ..shared };
        Sum { total, live: if limited.bytes == live.bytes { live } else { limited }, slack }
    }
}
