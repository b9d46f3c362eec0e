//! Reading a scope.

use crate::ledger::base::counter::same;
use crate::ledger::base::figures::{ScopeStats, Stats};
use crate::ledger::counters::batch::{Batch, NETS, SCOPES};
use crate::ledger::counters::highest::highest;
use crate::ledger::tree::records::Scope;

/// A scope's figures. The caller has a reference to the scope.
impl Scope {
    #[inline(never)]
    pub(crate) fn stats(&self) -> ScopeStats {
        let (sum, net) = (self.sum(), self.net_sum().live.bytes);
        let peaks = self.counters().map(|it| it.owned.peaks());
        let max = highest(&self.owned, peaks, sum.live.bytes, 0, || true);
        let max_net = highest(&self.net, self.counters().map(|it| it.net.peaks()), net, 0, || true);
        self.figures(Stats::of(sum.total, sum.live, max), net, max_net)
    }

    /// The scope's figures, for the thread that has `batch`. Most scopes are read by the only
    /// thread that has used them, which has no race to allow for and needs one pass.
    #[inline(always)]
    pub(crate) fn stats_for(&self, batch: &Batch) -> ScopeStats {
        self.stats_if_alone(batch).unwrap_or_else(|| self.stats())
    }

    #[inline(always)]
    fn stats_if_alone(&self, batch: &Batch) -> Option<ScopeStats> {
        // These are read first: the block of such a free may have come from counters that are added
        // meanwhile.
        let freed_elsewhere = self.owned.freed_elsewhere();
        let counters = self.counters.get().filter(|it| it.listing.next.get().is_none())?;
        same(counters.listing.holder.get(), Some(batch)).then_some(())?;
        let (flow, max) = counters.owned.read_own(batch, SCOPES);
        let (net, max_net) = counters.net.read_own(batch, NETS);
        let stats = Stats::of(flow.allocated, flow.net() - freed_elsewhere, max);
        Some(self.figures(stats, net.net().bytes, max_net))
    }

    #[inline(always)]
    fn figures(&self, stats: Stats, net: i64, max_net: u64) -> ScopeStats {
        ScopeStats {
            current: stats.current,
            max: stats.max,
            total: stats.total,
            current_blocks: stats.current_blocks,
            total_blocks: stats.total_blocks,
            net,
            max_net,
            arena_used: self.arenas[0].highest(),
            arena_reserved: self.arenas[1].highest(),
        }
    }
}
