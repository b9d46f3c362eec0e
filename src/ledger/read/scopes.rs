//! Reading a scope.

use crate::ledger::base::figures::{ScopeStats, Stats};
use crate::ledger::counters::highest::highest;
use crate::ledger::tree::records::Scope;

impl Scope {
    /// The caller holds the scope.
    pub(crate) fn stats(&self) -> ScopeStats {
        let (sum, net) = (self.sum(), self.net_sum().live.bytes);
        let max =
            highest(&self.owned, self.counters().map(|it| &it.owned), sum.live.bytes, 0, || true);
        let stats = Stats::of(sum.total, sum.live, max);
        ScopeStats {
            current: stats.current,
            max: stats.max,
            total: stats.total,
            current_blocks: stats.current_blocks,
            total_blocks: stats.total_blocks,
            net,
            max_net: highest(&self.net, self.counters().map(|it| &it.net), net, 0, || true),
            arena_used: self.arenas[0].highest(),
            arena_reserved: self.arenas[1].highest(),
        }
    }
}
