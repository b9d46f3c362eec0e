//! Finding out from a block's tag where its free counts, and counting it there.

use super::accounts::Accounts;
use super::fallback;
use super::owners::CachedOwner;
use super::thread_counters::ThreadCounters;
use crate::ledger::base::counter::Amount;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::tag::{KindId, Meaning, Tag, ZoneAndKind};
use crate::ledger::counters::shared::keep_after;
use crate::ledger::tree::zone::ZoneCounters;

/// Counts the free of another owner's block, if that is quick: the thread has the counters at hand,
/// and no limit or peak is in the way. `SCOPED` says which sort of tag to expect. Returns whether
/// [`finish_free`] must follow, or `None` if nothing was counted.
#[inline(always)]
pub(super) fn try_credit<const SCOPED: bool>(
    thread: &mut ThreadCounters,
    tag: Tag,
    amount: Amount,
) -> Option<bool> {
    if !SCOPED {
        let zone = thread.zones.find(tag.plain_zone())?;
        return thread.entered.try_credit(Accounts { zone, scope: None }, amount);
    }
    let (accounts, entry) = thread.owners.get_plain(tag)?;
    let is_due = thread.entered.try_credit(accounts, amount)?;
    Some(is_due | entry.note_freed(amount.blocks))
}

/// Calls [`try_credit`] for either sort of tag, and also returns the block's zone and kind.
#[inline(always)]
pub(super) fn try_credit_any(
    thread: &mut ThreadCounters,
    tag: Tag,
    amount: Amount,
) -> Option<(&'static ZoneCounters, KindId, bool)> {
    let (pair, is_due) = match tag.meaning() {
        Meaning::Unscoped(pair) => (pair, try_credit::<false>(thread, tag, amount)?),
        Meaning::Scoped(number) => (
            thread.owners.get(number)?.owner.zone_and_kind(),
            try_credit::<true>(thread, tag, amount)?,
        ),
        Meaning::Unowned(_) => return None,
    };
    // The free has just been counted there.
    Some((thread.zones.find(pair.zone()).unwrap_or(thread.zones.root), pair.kind(), is_due))
}

/// Does the rare work after a quick free: publishes what is due, and evicts the owner if that was
/// its last block.
pub(super) fn finish_free(thread: &mut ThreadCounters, tag: Tag, size: usize) {
    let cached = thread.owners.get_plain(tag).map(|(accounts, _)| accounts);
    if let Some(accounts) = cached.or_else(|| Some(accounts_of(thread, tag)?.0)) {
        accounts.publish_frees(Some(keep_after(-(size as i64))));
    }
    thread.owners.remove_if_unused(&mut thread.held, tag);
}

/// Counts the free of any block that is not the current owner's. Returns its zone and kind, unless
/// it belongs to none or the fallback had to count it.
#[inline]
pub(super) fn credit(
    thread: &mut ThreadCounters,
    tag: Tag,
    amount: Amount,
    exact: bool,
) -> Option<ZoneAndKind> {
    let credited = credit_in_counters(thread, tag, amount, exact);
    credited.inspect_err(|_| fallback::credit(thread.ledger, tag, amount)).ok()?
}

#[inline(always)]
fn credit_in_counters(
    thread: &mut ThreadCounters,
    tag: Tag,
    amount: Amount,
    exact: bool,
) -> Result<Option<ZoneAndKind>, NoMemory> {
    match tag.meaning() {
        Meaning::Unscoped(pair) => Ok(thread.zone(pair.zone())?.map(|zone| {
            thread.entered.credit(Accounts { zone, scope: None }, amount, exact);
            pair
        })),
        Meaning::Scoped(number) => {
            let cached = thread.owners.get_for_free(number, amount.blocks);
            let cached =
                cached.map_or_else(|| thread.cache(number, amount.blocks), |it| Ok(Some(it)))?;
            Ok(cached.map(|mut cached| {
                if cached.lots().is_some() {
                    cached = thread.find(number).ok().flatten().unwrap_or(cached);
                }
                thread.entered.credit(cached.accounts, amount, exact);
                thread.book(cached, -amount);
                let pair = cached.owner.zone_and_kind();
                thread.owners.remove_if_unused(&mut thread.held, tag);
                pair
            }))
        }
        Meaning::Unowned(unowned) => {
            thread.entered.batch.unowned[unowned as usize].freed.add(amount);
            Ok(None)
        }
    }
}

/// Where a live block is counted now. The answer holds until the thread's next event.
pub(super) fn accounts_of(
    thread: &mut ThreadCounters,
    tag: Tag,
) -> Option<(Accounts, Option<CachedOwner>)> {
    match tag.meaning() {
        Meaning::Unscoped(pair) => {
            Some((Accounts { zone: thread.zone(pair.zone()).ok()??, scope: None }, None))
        }
        Meaning::Scoped(number) => thread.find(number).ok()?.map(|it| (it.accounts, Some(it))),
        Meaning::Unowned(_) => None,
    }
}
