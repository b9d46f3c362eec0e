//! What the fast path relies on. Debug builds assert it whenever the batch's limits are set.

use super::EnteredAccounts;
use crate::ledger::base::counter::same;
use crate::ledger::base::limits::{UNLIMITED, WINDOW};
use crate::ledger::counters::batch::{NETS, OWN, SCOPES, ZONES};
use crate::ledger::counters::local::LocalBalance;

impl EnteredAccounts {
    /// Asserts these for the batch, and for each balance of the zones and scopes that the thread is
    /// in:
    ///
    /// ```text
    /// floor ≤ level ≤ high_water ≤ ceiling        but a parked thread's floor is above any level
    /// the balance's meter runs, and follows this batch
    /// |unpublished| ≤ WINDOW                      at every level from the floor to the ceiling
    /// estimate ≤ peak                             up to the peak threshold of any balance below it
    /// ```
    pub(super) fn assert_invariants(&self) {
        let batch = self.batch;
        let (floor, ceiling) = (batch.floor.get(), batch.ceiling.get());
        assert!(if self.is_parked { floor > UNLIMITED / 2 } else { floor <= batch.level() });
        assert!((batch.level()..=ceiling).contains(&batch.high_water.get()));

        let assert_balance = |balance: &LocalBalance, tree, peak_threshold: i64| {
            assert!(balance.meter.is_running() && same(balance.batch.get(), Some(batch)));
            let offset = balance.balance_offset();
            let middle = balance.window_middle(batch, tree, offset);
            assert!(ceiling - middle <= WINDOW && middle - floor <= WINDOW);
            assert!(peak_threshold <= balance.own_peak_threshold(offset));
        };
        let own = self.own();
        assert_balance(own, OWN, own.peak_threshold.get());
        let nets = self.here.scope.map(|scope| &scope.net);
        for (tree, innermost) in
            [(ZONES, own.parent.get()), (SCOPES, self.here.owned()), (NETS, nets)]
        {
            let mut peak_threshold = i64::MIN;
            for balance in innermost.into_iter().flat_map(LocalBalance::chain) {
                peak_threshold = peak_threshold.max(balance.peak_threshold.get());
                assert_balance(balance, tree, peak_threshold);
            }
        }
    }
}
