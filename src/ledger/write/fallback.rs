//! The fallback for a free by a thread that has no counters for it, and no memory to make any.
//!
//! A free can't fail, so it goes straight to the shared balances. It reaches every `current`, but
//! not `net`, the census or `at_peak`.

use crate::ledger::base::counter::Amount;
use crate::ledger::base::tag::{Meaning, Tag, ZoneAndKind};
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::lifetimes::Records;
use crate::ledger::tree::records::Owner;
use crate::sync::Ordering;

#[cold]
pub(crate) fn credit(ledger: &'static Ledger, tag: Tag, amount: Amount) {
    match tag.meaning() {
        Meaning::Unowned(_) => {}
        Meaning::Unscoped(pair) => credit_zones(ledger, pair, amount),
        Meaning::Scoped(number) => {
            let Some(owner) = ledger.slabs.owners.get(number) else { return };
            let mut records = Records::new(&ledger.slabs, &ledger.memory);
            credit_holder(ledger, &mut records, owner, amount);
            records.release_owner(owner, amount.blocks);
            records.give_all();
        }
    }
}

/// Credits the owner's accounts, or the adopter's for the part that has been adopted.
fn credit_holder(
    ledger: &'static Ledger,
    records: &mut Records,
    owner: &'static Owner,
    amount: Amount,
) {
    let credit = |records: &mut Records, holder: &'static Owner, amount: Amount| {
        let late = -holder.lot.get().map_or(Amount::ZERO, |lot| lot.lot.book(-amount));
        credit_zones(ledger, holder.zone_and_kind(), amount - late);
        let mut next = records.pin_scope(&holder.node, None);
        while let Some(scope) = next {
            scope.owned.credit_without_counters(amount - late);
            next = scope.node.get().and_then(|node| records.pin_scope(&node.parent, Some(node)));
            records.unpin_scope(scope);
        }
        late
    };
    let mut late = credit(records, owner, amount);
    let Some(parcel) = owner.lot.get().and_then(|lot| lot.parcel.get()) else { return };
    parcel.bytes.fetch_sub(amount.bytes, Ordering::Relaxed);
    while late != Amount::ZERO
        && let Some(round) = records.pin_round(parcel)
    {
        late = credit(records, round, late);
        records.release_round(round);
    }
}

fn credit_zones(ledger: &'static Ledger, pair: ZoneAndKind, amount: Amount) {
    if let Some(zone) = ledger.zone(pair.zone()) {
        zone.own.credit_without_counters(amount);
        zone.chain().for_each(|zone| zone.account.credit_without_counters(amount));
    }
}
