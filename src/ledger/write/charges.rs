//! Charges: blocks that the allocator never sees. They are in neither the census nor the samples.

use super::admission::OverLimit;
use super::frees;
use super::writer::Writer;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::Tag;
use crate::ledger::counters::account::Account;
use crate::ledger::tree::records::ScopeCounters;

impl Writer {
    /// Counts a new charge for the current owner, and returns its tag.
    pub(crate) fn add_charge(&mut self, bytes: i64, exact: bool) -> Tag {
        self.thread.ledger.note_allocator(exact);
        self.thread.entered.allocate(bytes, exact);
        self.note_charged(Amount { bytes, blocks: 1 });
        self.end_admission();
        self.batch().tag.get()
    }

    /// Adds bytes to a charge. With `is_checked`, growth past a soft or hard budget fails and
    /// changes nothing.
    pub(crate) fn grow_charge(
        &mut self,
        tag: Tag,
        bytes: i64,
        is_checked: bool,
    ) -> Result<Result<(), OverLimit>, NoMemory> {
        // The growth is in the thread's totals, which the meter of its lot must not follow.
        self.position.leave_owner(&mut self.thread);
        let (accounts, cached) =
            frees::accounts_of(&mut self.thread, tag).ok_or(NoMemory::of::<ScopeCounters>())?;
        let admitted = if is_checked {
            self.reserve(accounts, bytes, None, Account::lowest_limit)
        } else {
            Ok(())
        };
        if admitted.is_ok() {
            let growth = Amount { bytes, blocks: 0 };
            self.thread.entered.grow(accounts, bytes);
            cached.inspect(|&cached| self.thread.book(cached, growth));
            self.note_charged(growth);
        }
        self.end_admission_in(accounts);
        self.go(self.zone(), self.place()).map(|()| admitted)
    }

    /// Takes bytes off a charge. If `amount` has one block, the charge ends.
    pub(crate) fn shrink_charge(&mut self, tag: Tag, amount: Amount, exact: bool) {
        self.credit_owner(tag, amount, exact);
        self.note_charged(-amount);
    }

    fn note_charged(&mut self, change: Amount) {
        self.batch().charged.add(change.bytes);
        self.batch().untagged.add(change.blocks);
        self.set_sample_at(None);
    }
}
