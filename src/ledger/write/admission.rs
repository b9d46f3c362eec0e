//! Budgets: whether accounts have room for more, and whether they are above a limit.

use super::accounts::Accounts;
use crate::ledger::base::limits::{RESERVING, UNCHECKED, UNLIMITED};
use crate::ledger::counters::account::Account;
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::counters::shared::Sum;
use crate::ledger::tree::records::{Scope, ScopeCounters, outwards};
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};
use std::iter::successors;

/// An account that is above a budget, or that a request would have taken there.
#[derive(Clone, Copy)]
pub(crate) struct Overdraft {
    /// A scope is the thread's to look at until its next event.
    pub(crate) account: Result<&'static ZoneRecord, &'static Scope>,
    pub(crate) limit: u64,
    pub(crate) current: u64,
}

/// One thread's counters for one account.
#[derive(Clone, Copy)]
enum Stake {
    Zone(&'static ZoneCounters),
    Scope(&'static ScopeCounters),
}

impl Stake {
    #[inline]
    fn balance(self) -> &'static LocalBalance {
        match self {
            Self::Zone(zone) => zone.all(),
            Self::Scope(scope) => &scope.owned,
        }
    }

    fn sum(self) -> Sum {
        match self {
            Self::Zone(zone) => zone.zone.sum(),
            Self::Scope(scope) => scope.scope.get().sum(),
        }
    }

    /// The live bytes, if they are above `limit`.
    #[inline]
    fn live_above(self, limit: i64) -> Option<i64> {
        let account = self.balance().account.get();
        match self {
            Self::Zone(zone) => account.live_above(limit, || zone.zone.parts()),
            Self::Scope(scope) => account.live_above(limit, || scope.scope.get().parts()),
        }
    }

    /// A scope trips by it.
    #[cold]
    fn overdraft(self, limit: i64, current: i64) -> Overdraft {
        let account = match self {
            Self::Zone(zone) => Ok(zone.zone),
            Self::Scope(scope) => Err(scope.scope.get()),
        };
        account.inspect_err(|scope| scope.owned.trip(limit, current)).ok();
        Overdraft { account, limit: limit as u64, current: current as u64 }
    }
}

impl Accounts {
    /// The zones, innermost first, and then the scopes.
    #[inline]
    fn stakes(self) -> impl Iterator<Item = Stake> {
        let zones = successors(Some(self.zone), |zone| zone.parent).map(Stake::Zone);
        zones.chain(outwards(self.scope).map(Stake::Scope))
    }

    /// Those that have a limit, with it.
    #[inline]
    fn budgets(self, limit: impl Fn(&Account) -> i64) -> impl Iterator<Item = (Stake, i64)> {
        let with_limit = move |stake: Stake| (stake, limit(stake.balance().account.get()));
        self.stakes().map(with_limit).filter(|&(_, limit)| limit != UNLIMITED)
    }

    /// The first that is above either of its budgets.
    #[inline]
    pub(super) fn overdraft(self) -> Option<Overdraft> {
        self.budgets(Account::lowest_limit)
            .find_map(|(stake, limit)| Some(stake.overdraft(limit, stake.live_above(limit)?)))
    }

    /// Whether `bytes` more fit under each `limit`, in place of the block `old` in the accounts that
    /// have that. [`Self::end_reservations`] must follow, once they are counted or given up.
    pub(super) fn admit(
        self,
        bytes: i64,
        old: Option<(Accounts, i64)>,
        limit: impl Fn(&Account) -> i64 + Copy,
    ) -> Result<(), Overdraft> {
        let growth = |stake: Stake| {
            let has = |old: &(Accounts, i64)| {
                old.0.stakes().any(|it| std::ptr::eq(it.balance(), stake.balance()))
            };
            bytes - old.filter(has).map_or(0, |(_, size)| size)
        };
        for (stake, limit) in self.budgets(limit) {
            let growth = growth(stake);
            if stake.balance().is_near(limit, growth)
                && let Some(live) = stake.live_above(limit - growth)
            {
                return Err(stake.overdraft(limit, live.saturating_add(growth)));
            }
        }
        // Threads that pass that test together overshoot by a block each, which the bound allows for
        // small blocks only. Larger ones reserve. As a hopeless request never gets this far, it can't
        // crowd out another. The slack covers frees that are not yet published.
        for (stake, limit) in self.budgets(limit).filter(|_| bytes >= RESERVING) {
            let (balance, growth) = (stake.balance(), growth(stake));
            if !balance.reserve(growth, limit)
                && !balance.reserve(growth, limit + stake.sum().slack)
            {
                let claimed = balance.account.get().claimed().saturating_add(growth);
                return Err(stake.overdraft(limit, claimed.max(limit + 1)));
            }
        }
        Ok(())
    }

    pub(super) fn end_reservations(self) {
        self.stakes().for_each(|stake| stake.balance().end_reservation());
    }

    /// Trips the scopes that have grown past a budget.
    pub(super) fn look_for_trips(self) {
        for counters in outwards(self.scope) {
            let scope = counters.scope.get();
            if counters.owned.is_near(scope.owned.lowest_limit(), 0) {
                scope.look_for_trip();
            }
        }
    }

    /// Whether a budget is so near that each allocation must be looked at.
    pub(super) fn is_any_near(self) -> bool {
        self.stakes().any(|stake| {
            let balance = stake.balance();
            balance.is_near(balance.account.get().watched_limit(balance.tree()), UNCHECKED)
        })
    }
}
