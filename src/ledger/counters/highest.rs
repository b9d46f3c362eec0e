//! How a reader finds an account's `max`, with the highs that its threads have yet to apply.

use super::account::Account;
use super::batch::{Batch, SCOPES, Tree};
use super::local::{LocalBalance, inwards};
use super::meter::Flow;
use crate::ledger::base::word::same;

/// How many times at most a reader looks for a high that is moving outwards.
const MOST_PASSES: usize = 66;

/// What a reader finds in one balance. The two sorts are as for [`Account::max`].
pub(crate) struct Peaks {
    lasting: i64,
    passing: i64,
}

impl LocalBalance {
    #[inline(always)]
    pub(crate) fn peaks(&self) -> Peaks {
        let (open, kept) = (self.open_peak().unwrap_or(0), self.peak.read());
        // A zone's stay may end without a peak, if the thread has only looked at the others.
        Peaks { lasting: if self.tree() < SCOPES { kept } else { kept.max(open) }, passing: open }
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
            let in_batch = batch.high.read().wrapping_sub(batch.credited[tree].bytes.read());
            if tree < SCOPES {
                return Some(in_batch.wrapping_add(self.base()));
            }
            // A high moves outwards when its balance is left, and can slip past a pass that goes
            // inwards. It can do so once for each level, so that many more passes find it.
            let (high, levels) = self.inner_highs(batch);
            let later = (0..levels.min(MOST_PASSES)).map(|_| self.inner_highs(batch).0);
            let high = later.fold(in_batch.max(high), i64::max);
            Some(high.wrapping_add(self.base()))
        })
    }

    /// For the thread that holds a scope's balance, and so has no race to allow for: its flow and its
    /// peak.
    #[inline(always)]
    pub(crate) fn read_own(&'static self, batch: &Batch, tree: Tree) -> (Flow, u64) {
        if !self.meter.is_running() {
            return (self.flow(self.meter.resting.get()), self.peak.get() as u64);
        }
        let in_batch = batch.high.get() - batch.credited[tree].bytes.get();
        let high = inwards(Some(self)).fold(in_batch, |high, it| high.max(it.high.get()));
        (self.flow(self.meter.at(batch.now(tree))), self.peak.get().max(self.base() + high) as u64)
    }

    /// The highest `high` from here inwards, and how many balances below this one were looked at.
    fn inner_highs(&self, batch: &Batch) -> (i64, usize) {
        let (mut high, mut levels) = (self.high.read(), 0);
        let mut next = self.inner.get();
        while let Some(balance) = next {
            levels += 1;
            let is_ours = || same(balance.batch.get(), Some(batch));
            let read = || is_ours().then(|| (balance.high.read(), balance.inner.get()));
            let Some((found, inner)) = balance.meter.while_running(read) else { break };
            (high, next) = (high.max(found), inner);
        }
        (high.max(self.high.read()), levels)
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
    let (mut lasting, mut passing) = (0, reached);
    for found in peaks {
        (lasting, passing) = (lasting.max(found.lasting), passing.max(found.passing));
    }
    account.max(lasting, passing, resets, is_latest)
}
