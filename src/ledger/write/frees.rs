//! Finding out from a block's tag where its free counts, and counting it there.

use super::accounts::Accounts;
use super::books::Books;
use super::owners::Cached;
use super::stranded;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::{KindId, Meaning, Tag, ZoneAndKind};
use crate::ledger::base::word::Amount;
use crate::ledger::counters::shared::keep_after;
use crate::ledger::tree::zone::ZoneCounters;

/// Counts another owner's free if that needs no call: the thread has the counters at hand, and no
/// limit or peak is in the way. Returns whether [`tidy_up`] must follow.
#[inline(always)]
pub(super) fn try_credit<const SCOPED: bool>(
    books: &mut Books,
    tag: Tag,
    amount: Amount,
) -> Option<bool> {
    if !SCOPED {
        let zone = books.zones.find(tag.plain_zone())?;
        return books.counting.try_credit(Accounts { zone, scope: None }, amount);
    }
    let (accounts, entry) = books.owners.get_plain(tag)?;
    let is_due = books.counting.try_credit(accounts, amount)?;
    Some(is_due | entry.note_freed(amount.blocks))
}

/// The same for either sort of tag. It also returns the block's zone and kind.
#[inline(always)]
pub(super) fn try_credit_any(
    books: &mut Books,
    tag: Tag,
    amount: Amount,
) -> Option<(&'static ZoneCounters, KindId, bool)> {
    let (pair, is_due) = match tag.meaning() {
        Meaning::Unscoped(pair) => (pair, try_credit::<false>(books, tag, amount)?),
        Meaning::Scoped(number) => (
            books.owners.get(number)?.owner.zone_and_kind(),
            try_credit::<true>(books, tag, amount)?,
        ),
        Meaning::Aside(_) => return None,
    };
    // The free has just been counted there.
    Some((books.zones.find(pair.zone()).unwrap_or(books.zones.root), pair.kind(), is_due))
}

/// Publishes what is due, and lets go of owners that have no more blocks.
pub(super) fn tidy_up(books: &mut Books, tag: Tag, size: usize) {
    let cached = books.owners.get_plain(tag).map(|(accounts, _)| accounts);
    if let Some(accounts) = cached.or_else(|| Some(accounts_of(books, tag)?.0)) {
        accounts.publish_frees(Some(keep_after(-(size as i64))));
    }
    books.owners.remove_if_spent(&mut books.claims, tag);
}

/// Counts the free of any block that is not the current owner's. Returns where it was allocated, if
/// it was counted in full.
#[inline]
pub(super) fn credit(
    books: &mut Books,
    tag: Tag,
    amount: Amount,
    exact: bool,
) -> Option<ZoneAndKind> {
    let credited = credit_in_counters(books, tag, amount, exact);
    credited.inspect_err(|_| stranded::credit(books.ledger, tag, amount)).ok()?
}

#[inline(always)]
fn credit_in_counters(
    books: &mut Books,
    tag: Tag,
    amount: Amount,
    exact: bool,
) -> Result<Option<ZoneAndKind>, NoMemory> {
    match tag.meaning() {
        Meaning::Unscoped(pair) => Ok(books.zone(pair.zone())?.map(|zone| {
            books.counting.credit(Accounts { zone, scope: None }, amount, exact);
            pair
        })),
        Meaning::Scoped(number) => {
            let cached = books.owners.get_for_free(number, amount.blocks);
            let cached =
                cached.map_or_else(|| books.cache(number, amount.blocks), |it| Ok(Some(it)))?;
            Ok(cached.map(|mut cached| {
                if cached.lots().is_some() {
                    cached = books.find(number).ok().flatten().unwrap_or(cached);
                }
                books.counting.credit(cached.accounts, amount, exact);
                books.book(cached, -amount);
                let pair = cached.owner.zone_and_kind();
                books.owners.remove_if_spent(&mut books.claims, tag);
                pair
            }))
        }
        Meaning::Aside(aside) => {
            books.counting.batch.aside[aside as usize].freed.add(amount);
            Ok(None)
        }
    }
}

/// Where a live block is counted now. It stays so until the next event.
pub(super) fn accounts_of(books: &mut Books, tag: Tag) -> Option<(Accounts, Option<Cached>)> {
    match tag.meaning() {
        Meaning::Unscoped(pair) => {
            Some((Accounts { zone: books.zone(pair.zone()).ok()??, scope: None }, None))
        }
        Meaning::Scoped(number) => books.find(number).ok()?.map(|it| (it.accounts, Some(it))),
        Meaning::Aside(_) => None,
    }
}
