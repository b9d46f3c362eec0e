//! Budgets: admitting an allocation, and the gate that spares most allocations the question.

use super::account::{Account, Budget};
use super::base::tag::Tag;
use super::gauge::Gauge;
use super::scope::Scope;
use super::seat::Seat;
use super::writer::Writer;
use super::zone::ZoneRecord;
use super::{CENSUS, HARD_BUDGETS, Ledger, RUN, SLACK, ZONE_BUDGETS};
use crate::sync::{Ordering, fence};

/// An account that is above a budget.
pub(crate) struct Overdraft {
    /// `None` for a scope.
    pub(crate) zone: Option<&'static ZoneRecord>,
    pub(crate) limit: u64,
    pub(crate) current: u64,
}

/// An account that the thread is in.
#[derive(Clone, Copy)]
struct Stake {
    place: Place,
    account: &'static Account,
    gauge: &'static Gauge,
}

#[derive(Clone, Copy)]
enum Place {
    Zone(&'static ZoneRecord),
    Scope(&'static Scope),
}

impl Stake {
    /// Whether `growth` more bytes could pass the limit, going by what is published or reserved
    /// and by the most that this thread can have beyond that.
    #[inline]
    fn is_near(&self, limit: i64, growth: i64) -> bool {
        growth > limit - SLACK - self.account.level.claimed.load(Ordering::Relaxed)
    }
}

impl Ledger {
    pub(crate) fn set_zone_budget(&self, zone: &ZoneRecord, budget: Budget, bytes: Option<u64>) {
        if self.set_budget(&zone.account, budget, bytes, HARD_BUDGETS | ZONE_BUDGETS) {
            Self::alert(self.slots.iter());
        }
    }

    /// The caller holds the scope.
    pub(crate) fn set_scope_budget(&self, scope: &Scope, budget: Budget, bytes: Option<u64>) {
        // A thread that enters later takes this lock, and sees the budget that way.
        let _held = scope.shard.lock.hold();
        if self.set_budget(&scope.account, budget, bytes, HARD_BUDGETS) {
            Self::alert(scope.seats().filter_map(|seat| seat.occupant.get()));
        }
    }

    /// Returns whether allocating threads must be told.
    fn set_budget(
        &self,
        account: &Account,
        budget: Budget,
        bytes: Option<u64>,
        flags: u32,
    ) -> bool {
        account.set_limit(budget, bytes);
        let is_hard = matches!((budget, bytes), (Budget::Hard, Some(_)));
        if is_hard && self.settings() & flags != flags {
            self.settings.fetch_or(flags, Ordering::Relaxed);
        }
        is_hard
    }
}

impl Writer {
    /// The zones, innermost first, then the scopes.
    #[inline]
    fn stakes(&self) -> impl Iterator<Item = Stake> + use<> {
        let zones = self.cell.chain().map(|cell| Stake {
            place: Place::Zone(cell.zone),
            account: &cell.zone.account,
            gauge: &cell.gauge,
        });
        zones.chain(Seat::chain(self.seat).map(|seat| Stake {
            place: Place::Scope(seat.scope),
            account: &seat.scope.account,
            gauge: &seat.current,
        }))
    }

    #[inline]
    fn hard_limits(&self) -> impl Iterator<Item = (Stake, i64)> + use<> {
        self.stakes().filter_map(|stake| Some((stake, stake.account.limit(Budget::Hard)?)))
    }

    /// The account's live bytes. In a race it may be too low, but never too high.
    fn current(&mut self, stake: Stake) -> i64 {
        match stake.place {
            Place::Scope(scope) => scope.current(),
            Place::Zone(zone) if stake.account.visitors() > 1 => self.ledger.zone_current(zone),
            // Alone in the zone, which spares a walk over its descendants.
            Place::Zone(_) => {
                self.refold();
                stake.account.level.balance() + stake.gauge.pending()
            }
        }
    }

    /// The first account that the thread is in that is above either of its budgets.
    pub(crate) fn overdraft(&mut self) -> Option<Overdraft> {
        self.stakes().find_map(|stake| {
            let limit = stake.account.lowest_limit()?;
            let unpublished = stake.account.visitors() * SLACK;
            if stake.account.level.balance() + unpublished <= limit {
                return None;
            }
            let current = Some(self.current(stake)).filter(|&current| current > limit)?;
            let zone = match stake.place {
                Place::Zone(zone) => Some(zone),
                Place::Scope(_) => None,
            };
            Some(Overdraft { zone, limit: limit as u64, current: current as u64 })
        })
    }

    /// Whether hard budgets let the thread allocate `size` bytes in place of the smaller block
    /// `old`, if any. [`Self::settle`] must follow, once the allocation is counted or given up.
    #[inline]
    pub(crate) fn admit(&mut self, size: usize, old: Option<(Tag, usize)>) -> bool {
        self.ledger.settings() & HARD_BUDGETS == 0 || self.admit_to_budgets(size as i64, old)
    }

    fn admit_to_budgets(&mut self, size: i64, old: Option<(Tag, usize)>) -> bool {
        let growth = self.growth(size, old);
        let fits = self.hard_limits().all(|(stake, limit)| {
            let growth = growth(stake);
            !stake.is_near(limit, growth) || growth <= limit - self.current(stake)
        });
        // Threads that pass that test together overshoot by a block each, which the bound allows
        // for small blocks only. Large ones reserve. As a hopeless request never gets this far, it
        // cannot crowd out another; the margin covers frees that are not yet published.
        fits && (size < RUN
            || self.hard_limits().all(|(stake, limit)| {
                let ceiling = limit + stake.account.visitors() * SLACK;
                stake.gauge.reserve(&stake.account.level, growth(stake), ceiling)
            }))
    }

    /// By how much each account grows: less in those that contain the old block.
    fn growth(&self, size: i64, old: Option<(Tag, usize)>) -> impl Fn(Stake) -> i64 + use<> {
        let old = old.and_then(|(tag, old_size)| {
            let accounts = self.ledger.accounts(tag)?;
            let joint = |owner| Scope::visit_outside(owner, self.seat, |_| ());
            // The nearest of the old zones for which there is a cell has the same joint.
            let cell = accounts.zone.chain().find_map(|zone| self.slot.cell(zone.id))?;
            let zone_joint = cell.joint_depth(self.cell);
            Some((old_size as i64, zone_joint, accounts.owner.map_or(0, joint)))
        });
        move |stake| match (old, stake.place) {
            (Some((old, joint, _)), Place::Zone(zone)) if zone.depth <= joint => size - old,
            (Some((old, _, joint)), Place::Scope(scope)) if scope.depth.get() <= joint => {
                size - old
            }
            _ => size,
        }
    }

    /// Ends a slow allocation of `size` bytes: returns its reservations, and lets the next ones
    /// take the fast path if they may.
    #[inline]
    pub(crate) fn settle(&mut self, size: usize) {
        if size >= RUN as usize {
            self.stakes().for_each(|stake| stake.gauge.release(&stake.account.level));
        }
        if !self.slot.run.admits(0) && !self.needs_slow_path() {
            self.reopen_gate();
        }
    }

    #[inline]
    fn needs_slow_path(&self) -> bool {
        let settings = self.ledger.settings();
        let is_near = |(stake, limit): (Stake, i64)| stake.is_near(limit, RUN);
        settings & CENSUS != 0 || (settings & HARD_BUDGETS != 0 && self.hard_limits().any(is_near))
    }

    /// Shuts the gate if the run just opened could pass a budget.
    #[inline(never)]
    pub(super) fn review_gate(&self) {
        if self.needs_slow_path() {
            self.slot.run.shut_gate();
        }
    }

    /// Opens first and looks afterwards, so that no alert is lost: see [`Ledger::alert`].
    #[cold]
    fn reopen_gate(&mut self) {
        self.is_plain = false;
        self.slot.run.open_gate();
        fence(Ordering::SeqCst);
        self.review_gate();
    }
}
