//! Budgets: whether accounts can take more bytes, and whether they are above a limit.
//!
//! Threads that check a hard budget at the same moment may each pass, and overshoot by a block. The
//! bound allows for that with small blocks. A large one first reserves its bytes, by a
//! compare-and-swap of the account's one `committed` word, so only one of two can get the last
//! room.

use super::accounts::Accounts;
use crate::ledger::base::limits::{RESERVING, UNCHECKED, UNLIMITED};
use crate::ledger::counters::account::Account;
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::counters::shared::Sum;
use crate::ledger::tree::records::{Scope, ScopeCounters, outwards};
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};
use std::iter::successors;

/// An account that is above a budget, or that an allocation would have taken there.
#[derive(Clone, Copy)]
pub(crate) struct OverLimit {
    /// The zone, or else the scope. The thread may look at that scope until its next event.
    pub(crate) account: Result<&'static ZoneRecord, &'static Scope>,
    pub(crate) limit: u64,
    pub(crate) current: u64,
}

/// One thread's counters for one account.
#[derive(Clone, Copy)]
enum AccountCounters {
    Zone(&'static ZoneCounters),
    Scope(&'static ScopeCounters),
}

impl AccountCounters {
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

    /// Describes an excess, and trips the account if it is a scope.
    #[cold]
    fn over_limit(self, limit: i64, current: i64) -> OverLimit {
        let account = match self {
            Self::Zone(zone) => Ok(zone.zone),
            Self::Scope(scope) => Err(scope.scope.get()),
        };
        account.inspect_err(|scope| scope.owned.trip(limit, current)).ok();
        OverLimit { account, limit: limit as u64, current: current as u64 }
    }
}

impl Accounts {
    /// Yields the counters of the zones, innermost first, and then of the scopes.
    #[inline]
    fn each_account(self) -> impl Iterator<Item = AccountCounters> {
        let zones = successors(Some(self.zone), |zone| zone.parent).map(AccountCounters::Zone);
        zones.chain(outwards(self.scope).map(AccountCounters::Scope))
    }

    /// Yields the accounts for which `limit` gives one, each with that limit.
    #[inline]
    fn budgets(
        self,
        limit: impl Fn(&Account) -> i64,
    ) -> impl Iterator<Item = (AccountCounters, i64)> {
        let with_limit =
            move |account: AccountCounters| (account, limit(account.balance().account.get()));
        self.each_account().map(with_limit).filter(|&(_, limit)| limit != UNLIMITED)
    }

    /// The first account that is above either of its budgets.
    #[inline]
    pub(super) fn over_limit(self) -> Option<OverLimit> {
        self.budgets(Account::lowest_limit).find_map(|(account, limit)| {
            Some(account.over_limit(limit, account.live_above(limit)?))
        })
    }

    /// Checks that `bytes` more fit under each `limit`. For a `realloc`, `old` is the old block's
    /// accounts and size, which those accounts get back. [`Self::end_reservations`] must follow,
    /// once the bytes are counted or given up.
    pub(super) fn admit(
        self,
        bytes: i64,
        old: Option<(Accounts, i64)>,
        limit: impl Fn(&Account) -> i64 + Copy,
    ) -> Result<(), OverLimit> {
        let growth = |account: AccountCounters| {
            let has = |old: &(Accounts, i64)| {
                old.0.each_account().any(|it| std::ptr::eq(it.balance(), account.balance()))
            };
            bytes - old.filter(has).map_or(0, |(_, size)| size)
        };
        for (account, limit) in self.budgets(limit) {
            let growth = growth(account);
            if account.balance().is_near(limit, growth)
                && let Some(live) = account.live_above(limit - growth)
            {
                return Err(account.over_limit(limit, live.saturating_add(growth)));
            }
        }
        // A hopeless allocation has failed above, so its reservation can't crowd out another. The
        // slack covers frees that are not yet published.
        for (account, limit) in self.budgets(limit).filter(|_| bytes >= RESERVING) {
            let (balance, growth) = (account.balance(), growth(account));
            if !balance.reserve(growth, limit)
                && !balance.reserve(growth, limit + account.sum().slack)
            {
                let committed = balance.account.get().committed().saturating_add(growth);
                return Err(account.over_limit(limit, committed.max(limit + 1)));
            }
        }
        Ok(())
    }

    pub(super) fn end_reservations(self) {
        self.each_account().for_each(|account| account.balance().end_reservation());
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

    /// Whether a budget is so near that each allocation must take the slow path.
    pub(super) fn is_any_near(self) -> bool {
        self.each_account().any(|account| {
            let balance = account.balance();
            balance.is_near(balance.account.get().watched_limit(balance.tree()), UNCHECKED)
        })
    }
}
