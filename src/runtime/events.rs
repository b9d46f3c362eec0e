//! The allocator's slow path, between the thread-local and the ledger. It never unwinds.

use super::LEDGER;
use super::local::{LOCAL, Local, library};
use super::thread::{self, Visit};
use crate::ledger::{Count, Freed, Tag};
use std::hint::black_box;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering};

/// Admits an allocation of `size` bytes, in place of the block `old` if any, has `inner` make it,
/// and counts it. Returns the block and its tag, or `None` if nothing was changed.
#[inline]
pub(crate) fn allocate(
    size: usize,
    old: Option<(Tag, usize)>,
    exact: bool,
    inner: impl FnOnce() -> *mut u8,
) -> Option<(NonNull<u8>, Tag)> {
    let thread = Visit::begin().ok()?;
    let aside = LOCAL.with(|local| local.aside.get());
    if aside.is_some() {
        LOCAL.with(|local| local.probe.set(Some(exact)));
    }
    let is_judged = aside.is_none() && old.is_none_or(|(_, old_size)| size > old_size);
    let is_admitted = {
        // Only a signal handler can find the state borrowed.
        let mut state = thread.state.try_borrow_mut().ok()?;
        let writer = state.current_writer();
        !is_judged || writer.admit(size, old) || std::thread::panicking()
    };
    let block = if is_admitted { NonNull::new(inner()) } else { None };

    let writer = &mut thread.state.borrow_mut().writer;
    let tagged = block.map(|block| {
        if let Some((tag, old_size)) = old {
            writer.credit(tag, old_size, exact);
        }
        let tag = match aside {
            Some(aside) => writer.charge_aside(aside, size),
            None => {
                note_if_watched(size);
                writer.charge(size, exact)
            }
        };
        (block, tag)
    });
    writer.settle(size);
    tagged
}

/// Whether the census is the only reason why an allocation of this size missed the fast path.
#[inline(always)]
pub(crate) fn is_census_alone(size: usize) -> bool {
    LEDGER.is_census_alone(size) && LOCAL.with(Local::is_ready)
}

/// Counts an allocation for which [`is_census_alone`] held, and returns its tag.
#[inline(always)]
pub(crate) fn charge_in_census(size: usize) -> Tag {
    let state = thread::quick_state();
    match state.and_then(|state| state.writer.try_charge_in_census(size)) {
        Some((tag, false)) => tag,
        Some((tag, true)) => {
            fold();
            tag
        }
        None => charge(size),
    }
}

#[inline(never)]
fn charge(size: usize) -> Tag {
    let state = thread::quick_state();
    state.map_or(Tag::NONE, |mut state| state.writer.charge(size, false))
}

#[inline]
fn note_if_watched(size: usize) {
    LOCAL.with(|local| {
        if let Some(so_far) = local.watched.get() {
            local.watched.set(Some(so_far.plus(Count { blocks: 1, bytes: size as u64 })));
        }
    });
}

/// Counts a free that is in neither lane of the fast path.
#[inline(always)]
pub(crate) fn free(tag: Tag, size: usize, exact: bool) {
    let state = if exact { None } else { thread::quick_state() };
    match state.map_or(Freed::Unknown, |state| state.writer.try_credit_in_census(tag, size)) {
        Freed::Counted => {}
        Freed::FoldDue => fold(),
        Freed::Unknown => credit(tag, size, exact),
    }
}

#[inline(never)]
fn credit(tag: Tag, size: usize, exact: bool) {
    if let Ok(thread) = Visit::begin()
        && let Ok(mut state) = thread.state.try_borrow_mut()
    {
        state.writer.credit(tag, size, exact);
    } else {
        LEDGER.credit_without_slot(tag, size);
    }
}

/// Folds a run that the fast path found long enough.
#[cold]
#[inline(never)]
pub(crate) fn fold() {
    if let Ok(thread) = Visit::begin()
        && let Ok(mut state) = thread.state.try_borrow_mut()
    {
        state.writer.refold();
    }
}

/// If the global allocator is a `ZoneAlloc`, whether it is exact.
///
/// One that is merely called by hand counts too, so only an allocation can tell.
pub(crate) fn installation() -> Option<bool> {
    const ANSWERS: [Option<bool>; 3] = [None, Some(false), Some(true)];
    /// An index into `ANSWERS`, once known. Relaxed: every thread finds the same.
    static KNOWN: AtomicU8 = AtomicU8::new(u8::MAX);

    if let Some(&answer) = ANSWERS.get(usize::from(KNOWN.load(Ordering::Relaxed))) {
        return answer;
    }
    LOCAL.with(|local| local.probe.set(None));
    library(|| {
        let mut probe = black_box(Vec::<u8>::new());
        // Even a failure has been through the allocator.
        let _ = probe.try_reserve(1);
        black_box(probe);
    });
    let answer = LOCAL.with(|local| local.probe.get());
    KNOWN.store(answer.map_or(0, |exact| 1 + u8::from(exact)), Ordering::Relaxed);
    answer
}
