//! Where an owner's blocks are counted.

use crate::ledger::base::counter::same;
use crate::ledger::base::limits::WINDOW;
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::tree::records::ScopeCounters;
use crate::ledger::tree::zone::ZoneCounters;

/// One thread's counters for a zone and a scope, and through them for all ancestors.
#[derive(Clone, Copy)]
pub(crate) struct Accounts {
    pub(crate) zone: &'static ZoneCounters,
    pub(crate) scope: Option<&'static ScopeCounters>,
}

impl Accounts {
    /// The balance of the blocks that were allocated in the scope, if there is a scope.
    #[inline(always)]
    pub(super) fn owned(self) -> Option<&'static LocalBalance> {
        self.scope.map(|scope| &scope.owned)
    }

    /// Publishes the balances that frees have taken far enough down, among those that are not
    /// entered.
    #[inline]
    pub(super) fn publish_frees(self, keep: Option<i64>) {
        publish_resting(&self.zone.own, keep);
        self.owned().inspect(|innermost| publish_resting(innermost, keep));
    }
}

#[inline(never)]
fn publish_resting(innermost: &'static LocalBalance, keep: Option<i64>) {
    let resting = innermost.chain().take_while(|balance| !balance.meter.is_running());
    let is_due =
        |balance: &&LocalBalance| keep.is_none() || balance.unpublished().bytes < -WINDOW / 2;
    resting.filter(is_due).for_each(|balance| balance.publish(keep));
}

impl PartialEq for Accounts {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.zone, other.zone) && same(self.scope, other.scope)
    }
}
