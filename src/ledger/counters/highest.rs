//! How a reader finds an account's `max`, with the highs that its threads have yet to apply.

use super::account::Account;
use super::batch::{Batch, Tree};
use super::local::LocalBalance;
use super::meter::Flow;

/// What a reader finds in one balance. The two sorts are as for [`Account::max`].
pub(crate) struct Peaks {
    recorded: i64,
    pending: i64,
}

impl LocalBalance {
    #[inline(always)]
    pub(crate) fn peaks(&self) -> Peaks {
        let pending = self.open_peak().unwrap_or(0);
        Peaks { recorded: self.peak.read(), pending }
    }

    /// For a reader: the peak that the present stay will leave. With `peak`, read afterwards, that
    /// covers all that the thread has done.
    ///
    /// The highs are read before the base, which only falls during a stay, and not before `peak` has
    /// any high that it matters to.
    #[inline]
    fn open_peak(&self) -> Option<i64> {
        self.meter.while_running(|| {
            let (batch, tree) = (self.batch.get()?, self.tree());
            let in_batch = batch.high_water.read().wrapping_sub(batch.credited[tree].bytes.read());
            Some(in_batch.wrapping_add(self.estimate_offset()))
        })
    }

    /// For the thread that holds a scope's balance, and so has no race to allow for: its flow and its
    /// peak.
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

/// For a reader: an account's `max`, from its threads' peaks and a figure that it has `reached`.
/// The last two arguments are as for [`Account::max`].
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
