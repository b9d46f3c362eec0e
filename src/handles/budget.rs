//! Budgets on zones and scopes.

use crate::handles::request::review::{self, Verdict};
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::ledger::{Budget, OverLimit};
use crate::runtime::request_note::Reason;
use crate::runtime::{self, LEDGER, ScopeName};
use std::sync::Arc;

impl Zone {
    /// Makes [`check_budget`] fail in this zone and its descendants while the zone's `current` is
    /// above `bytes`. `None` removes the budget. An `(overflow)` zone takes none.
    pub fn set_soft_budget(self, bytes: Option<u64>) {
        self.set_budget(Budget::Soft, bytes);
    }

    /// Like a soft budget, and also makes an allocation fail if it would take the zone's `current`
    /// above `bytes`.
    ///
    /// `try_reserve` then gives an error, but **infallible code such as `Vec::push` aborts the
    /// process**. Prefer a soft budget unless all code in the zone is fallible.
    ///
    /// A shrink, or a thread that is panicking, is never refused. Several threads together may
    /// overshoot by 64 KiB each.
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let uploads = heapzones::Zone::named("uploads");
    /// uploads.set_hard_budget(Some(1000));
    /// let mut body = Vec::<u8>::new();
    /// assert!(uploads.run(|| body.try_reserve_exact(1001)).is_err());
    /// assert!(uploads.run(|| body.try_reserve_exact(1000)).is_ok());
    /// # }
    /// ```
    pub fn set_hard_budget(self, bytes: Option<u64>) {
        self.set_budget(Budget::Hard, bytes);
    }

    fn set_budget(self, budget: Budget, bytes: Option<u64>) {
        // An overflow pools unrelated zones, so a budget meant for one would fail the others.
        if !runtime::is_overflow(self.record()) {
            LEDGER.set_zone_budget(self.record(), budget, bytes);
        }
    }
}

impl StatsScope {
    /// Makes [`check_budget`] fail in this scope and its descendants while the scope's `current` is
    /// above `bytes`. `None` removes the budget.
    ///
    /// The requests under it are then stopped, largest first, until what they hold covers the
    /// excess. The other requests go on, and `check_budget` doesn't fail in them.
    pub fn set_soft_budget(&self, bytes: Option<u64>) {
        self.0.record().set_budget(Budget::Soft, bytes);
    }

    /// Like [`Zone::set_hard_budget`], for this scope: **infallible code that passes it aborts the
    /// process**.
    pub fn set_hard_budget(&self, bytes: Option<u64>) {
        self.0.record().set_budget(Budget::Hard, bytes);
    }

    /// `Some` for good once this scope's own budget, soft or hard, has been passed or has refused a
    /// request, even if the memory is gone again. It judges only the time for which the budget was
    /// set, and is as accurate as `max`.
    ///
    /// The error's `current` is what the scope held at that moment, or would have.
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let query = heapzones::StatsScope::new();
    /// query.set_soft_budget(Some(1000));
    /// query.run(|| drop(std::hint::black_box(vec![1u8; 5000])));
    /// assert_eq!(query.stats().current, 0);
    /// assert_eq!(query.tripped().unwrap().current, 5000);
    /// # }
    /// ```
    pub fn tripped(&self) -> Option<OverBudget> {
        let scope = self.0.record();
        scope.look_for_trip();
        let (limit, current) = scope.owned.tripped()?;
        let over_limit =
            OverLimit { account: Err(scope), limit: limit as u64, current: current as u64 };
        Some(Excess::of(over_limit).into())
    }
}

/// Fails while the thread's zone, its scope or one of their ancestors is above a budget, soft or
/// hard. It looks at zones first, innermost first, and then at scopes.
///
/// In a request that has been stopped it fails for good. In any other request it ignores an excess
/// that the stopped ones cover.
///
/// Call it wherever the work can be given up. It costs little while every budget is far off.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// fn query() -> Result<usize, heapzones::OverBudget> {
///     let mut rows = Vec::new();
///     for _ in 0..1000 {
///         heapzones::check_budget()?;
///         rows.push(vec![1u8; 1000]);
///     }
///     Ok(rows.len())
/// }
///
/// fn main() {
///     let scope = heapzones::StatsScope::new();
///     scope.set_soft_budget(Some(64 << 10));
///     assert_eq!(scope.run(query).unwrap_err().limit, 64 << 10);
/// }
/// ```
pub fn check_budget() -> Result<(), OverBudget> {
    let first = runtime::with_writer(|writer| writer.over_limit().map(Excess::of));
    if !review::is_enabled() {
        return first.map_or(Ok(()), |excess| Err(excess.into()));
    }
    match (review::review(), first) {
        (Verdict::Stopped(error), _) => Err(error),
        (_, Some(excess)) if excess.0.zone.is_some() => Err(excess.into()),
        (Verdict::Over(error), _) => Err(error),
        (Verdict::Within, _) => Ok(()),
    }
}

/// An [`OverBudget`] that was made without allocating.
pub(crate) struct Excess(OverBudget, Option<Arc<ScopeName>>);

impl Excess {
    pub(crate) fn of(OverLimit { account, limit, current }: OverLimit) -> Self {
        let reason =
            if account.is_err_and(runtime::is_request) { Reason::Own } else { Reason::Shared };
        let zone = account.ok().map(Zone::of);
        let error = OverBudget { zone, scope: None, limit, current, reason };
        Self(error, account.err().and_then(ScopeName::own))
    }
}

impl From<Excess> for OverBudget {
    #[cold]
    fn from(Excess(error, name): Excess) -> Self {
        // The caller may well be at a hard budget.
        Self { scope: name.map(|name| runtime::library(|| name.path.clone())), ..error }
    }
}

/// The error of [`check_budget`] and of a stopped request. `Display` names the account, the limit
/// and the amount.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverBudget {
    /// The zone that is above its budget, or `None` for a scope or the process.
    pub zone: Option<Zone>,
    /// The path of the scope that is above its budget, if it has a name.
    pub scope: Option<String>,
    /// The budget in bytes: the lower one, if there are two.
    pub limit: u64,
    /// The account's live bytes, with those that were asked for if it refused them. For a
    /// request that passed its own limit, its `max`.
    pub current: u64,
    /// Whose budget it is.
    pub reason: Reason,
}
