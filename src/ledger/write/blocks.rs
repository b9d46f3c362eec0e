//! The allocations and frees that the fast path hands to the writer: asking budgets, deciding on a
//! sample, and counting in the accounts and the census.

use super::accounts::Accounts;
use super::admission::OverLimit;
use super::frees;
use super::writer::Writer;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::limits::{RESERVING, UNLIMITED};
use crate::ledger::base::tag::{Tag, Unowned, ZoneAndKind};
use crate::ledger::counters::account::{Account, Budget};

impl Writer {
    /// Asks the hard budgets whether the thread may allocate `size` bytes, in place of the smaller
    /// block `old` if there is one. [`Self::charge`] must follow, or [`Self::end_admission`] if the
    /// allocation is given up.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        size: usize,
        old: Option<(Tag, usize)>,
    ) -> Result<(), OverLimit> {
        if self.batch().size_limit.get() == UNLIMITED {
            return Ok(());
        }
        let old = old.and_then(|(tag, size)| {
            Some((frees::accounts_of(&mut self.thread, tag)?.0, size as i64))
        });
        self.reserve(self.budgeted(), size as i64, old, |it| it.limit(Budget::Hard))
    }

    pub(super) fn reserve(
        &self,
        accounts: Accounts,
        bytes: i64,
        old: Option<(Accounts, i64)>,
        limit: fn(&Account) -> i64,
    ) -> Result<(), OverLimit> {
        self.batch().is_reserving.set((bytes >= RESERVING).into());
        accounts.admit(bytes, old, limit)
    }

    /// Gives back what was reserved, trips the scopes that have passed a budget, and opens the fast
    /// path again if no budget is near. Far from any budget it does nothing.
    ///
    /// A block that passes a budget from far off causes a flush, which sets the size limit to zero
    /// before this is called. So that block trips the scope too.
    #[inline(always)]
    pub(crate) fn end_admission(&mut self) {
        let here = self.thread.entered.here;
        if self.batch().size_limit.get() == 0 || self.batch().is_reserving.get() != 0 {
            self.end_admission_in(here);
        }
    }

    pub(super) fn end_admission_in(&mut self, accounts: Accounts) {
        let entered = &mut self.thread.entered;
        if entered.batch.is_reserving.get() != 0 {
            accounts.end_reservations();
            entered.batch.is_reserving.set(0);
        }
        accounts.look_for_trips();
        if entered.batch.size_limit.get() == 0 && !entered.here.is_any_near() {
            entered.review_budgets();
        }
    }

    /// Whether the allocation that is about to be counted is to be sampled. `gap` draws the bytes
    /// until the next sample.
    #[inline(always)]
    pub(crate) fn is_sampled(&mut self, size: usize, gap: impl FnOnce() -> i64) -> bool {
        self.unpark();
        let total = self.batch().totals.allocated.bytes.get();
        let at = self.sample_at.unwrap_or_else(|| total.saturating_add(gap()));
        let is_sampled = total.wrapping_add(size as i64) >= at;
        if is_sampled || self.sample_at.is_none() {
            self.set_sample_at(Some(at).filter(|_| !is_sampled));
        }
        is_sampled
    }

    #[inline]
    pub(super) fn set_sample_at(&mut self, at: Option<i64>) {
        self.sample_at = at;
        self.thread.entered.set_total_limit(at.filter(|_| !self.is_census_on).unwrap_or(i64::MIN));
    }

    /// Counts an allocation that only the census has kept from the fast path, and returns its tag.
    #[inline(always)]
    pub(crate) fn try_charge_in_census(&mut self, size: usize) -> Option<Tag> {
        let total = self.batch().totals.allocated.bytes.get().wrapping_add(size as i64);
        let is_plain =
            self.is_census_on && !self.thread.entered.is_parked && total < self.sample_at?;
        (is_plain && self.batch().try_rise(total)).then(
            #[inline(always)]
            || self.note_birth(size),
        )
    }

    /// Counts an allocation on the slow path, and returns its tag.
    #[inline(always)]
    pub(crate) fn charge(&mut self, size: usize, exact: bool) -> Tag {
        self.thread.ledger.note_allocator(exact);
        self.thread.entered.allocate(size as i64, exact);
        self.end_admission();
        if self.is_census_on { self.note_birth(size) } else { self.batch().tag.get() }
    }

    #[inline(always)]
    fn note_birth(&mut self, size: usize) -> Tag {
        let (tag, generation) = (self.batch().tag.get(), self.thread.ledger.generation());
        self.census.note_birth(self.charged_zone(), self.place().kind, tag, size, generation)
    }

    /// Counts an allocation that belongs to no zone, and returns its tag.
    #[inline]
    pub(crate) fn charge_unowned(&mut self, unowned: Unowned, size: usize) -> Tag {
        self.batch().unowned[unowned as usize].allocated.add(Amount::block(size));
        Tag::unowned(unowned)
    }

    /// Counts the free of another owner's block, if that is quick. Returns whether
    /// [`Self::finish_free`] must follow, or `None` if nothing was counted.
    #[inline(always)]
    pub(crate) fn try_credit<const SCOPED: bool>(&mut self, tag: Tag, size: usize) -> Option<bool> {
        frees::try_credit::<SCOPED>(&mut self.thread, tag, Amount::block(size))
    }

    /// Counts the free of a block that is in the census, if that is quick. It returns what
    /// [`Self::try_credit`] does.
    #[inline(always)]
    pub(crate) fn try_credit_in_census(&mut self, tag: Tag, size: usize) -> Option<bool> {
        let (generation, owner) = (self.thread.ledger.generation(), tag.without_birth());
        let (age, amount) = (tag.age(generation)?, Amount::block(size));
        let (zone, kind, is_due) = if owner == self.batch().tag.get() {
            self.batch().try_fall(amount).then_some((
                self.charged_zone(),
                self.place().kind,
                false,
            ))?
        } else {
            frees::try_credit_any(&mut self.thread, owner, amount)?
        };
        self.census.note_death(zone, kind, age, size, generation);
        Some(is_due)
    }

    pub(crate) fn finish_free(&mut self, tag: Tag, size: usize) {
        frees::finish_free(&mut self.thread, tag.without_birth(), size);
    }

    /// Counts a free, whatever its tag.
    #[inline(always)]
    pub(crate) fn credit(&mut self, tag: Tag, size: usize, exact: bool) {
        let pair = self.credit_owner(tag.without_birth(), Amount::block(size), exact);
        if tag != tag.without_birth() {
            // The allocation happened before this free, so this is no earlier than the birth.
            let generation = self.thread.ledger.generation();
            if let Some((age, pair)) = tag.age(generation).zip(pair)
                && let Ok(Some(zone)) = self.thread.zone(pair.zone())
            {
                self.census.note_death(zone, pair.kind(), age, size, generation);
            }
        }
    }

    /// Counts a free in its owner's accounts, and returns the block's zone and kind if it has any.
    #[inline(always)]
    pub(super) fn credit_owner(
        &mut self,
        tag: Tag,
        amount: Amount,
        exact: bool,
    ) -> Option<ZoneAndKind> {
        if tag != self.batch().tag.get() {
            return frees::credit(&mut self.thread, tag, amount, exact);
        }
        self.thread.entered.free(amount, exact);
        Some(ZoneAndKind::new(self.charged_zone().id, self.place().kind))
    }
}
