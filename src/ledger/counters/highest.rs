//! How a reader finds an account's `max`, including high-water marks that are not yet in any peak.
//!
//! A writer updates its balance's peak before it restarts the high-water mark, lowers an offset or
//! stops the meter. A reader goes the other way: first the mark, then the offset, and the peak
//! last. So it finds each high in one place or the other.

use super::account::Account;
use super::batch::{Batch, Tree};
use super::local::LocalBalance;
use super::meter::Flow;

/// What a reader finds in one local balance.
pub(crate) struct Peaks {
    /// The balance's `peak`.
    recorded: i64,
    /// The estimate at the batch's high-water mark, if the balance is entered.
    pending: i64,
}

impl LocalBalance {
    #[inline(always)]
    pub(crate) fn peaks(&self) -> Peaks {
        let pending = self.open_peak().unwrap_or(0);
        Peaks { recorded: self.peak.read(), pending }
    }

    /// The estimate at the batch's high-water mark, or `None` if the meter was not running
    /// throughout.
    #[inline]
    fn open_peak(&self) -> Option<i64> {
        self.meter.while_running(|| {
            let (batch, tree) = (self.batch.get()?, self.tree());
            let in_batch = batch.high_water.read().wrapping_sub(batch.credited[tree].bytes.read());
            Some(in_batch.wrapping_add(self.estimate_offset()))
        })
    }

    /// The totals and the peak of a scope's balance, for the thread that holds it, which has no
    /// race to allow for.
    #[inline(always)]
    pub(crate) fn read_own(&'static self, batch: &Batch, tree: Tree) -> (Flow, u64) {
        if !self.meter.is_running() {
            return (self.flow(self.meter.resting.get()), self.peak.get() as u64);
        }
        let in_batch = batch.high_water.get() - batch.credited[tree].bytes.get();
        (
            self.flow(self.meter.at(batch.now(tree))),
            self.peak.get().max(self.estimate_offset() + in_batch) as u64,
        )
    }
}

/// An account's `max`, from its threads' peaks and a figure that it is known to have `reached`. The
/// last two arguments go to [`Account::max`].
#[inline(always)]
pub(crate) fn highest(
    account: &Account,
    peaks: impl Iterator<Item = Peaks>,
    reached: i64,
    resets: i64,
    is_latest: impl Fn() -> bool,
) -> u64 {
    let (mut recorded, mut pending) = (0, reached);
    for found in peaks {
        (recorded, pending) = (recorded.max(found.recorded), pending.max(found.pending));
    }
    account.max(recorded, pending, resets, is_latest)
}
