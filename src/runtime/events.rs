//! What the allocator asks of the calling thread off its fast path. None of it unwinds.

use super::local::{LOCAL, library};
#[cfg(feature = "stacks")]
use super::sampler::{self, Event, Sampler};
use super::statics::LEDGER;
use super::thread::{Visit, note_block, registered, try_with_state};
use crate::ledger::{Count, SparePages, Tag, Unowned, Writer, unlikely};
use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering};

/// Calls `f`, during which the thread keeps one writer.
#[inline(always)]
pub(crate) fn visit<R>(f: impl FnOnce() -> R) -> Option<R> {
    let _thread = Visit::begin().ok()?;
    note_block();
    Some(f())
}

/// Calls `f`, which must not allocate, with the writer wherever it is.
#[inline(always)]
pub(crate) fn with_writer<R>(f: impl FnOnce(&mut Writer) -> R) -> Option<R> {
    try_with_state(
        #[inline(always)]
        |state| f(&mut state.writer),
    )
}

/// Calls `f` with the writer, but only between the thread's first event and its exit hook.
#[inline(always)]
pub(crate) fn with_ready_writer<R>(f: impl FnOnce(&mut Writer) -> Option<R>) -> Option<R> {
    match registered().map(|thread| thread.state.try_borrow_mut()) {
        Some(Ok(mut state)) => f(&mut state.writer),
        _ => {
            unlikely();
            None
        }
    }
}

/// Why a new block belongs to no zone, if so. It also answers [`installation`].
#[inline(always)]
pub(crate) fn unowned(exact: bool) -> Option<Unowned> {
    LOCAL.with(|local| local.unowned.get().inspect(|_| local.probe.set(Some(exact))))
}

/// Records a counted allocation, and returns its tag. `peak` is given if it is to be sampled.
#[inline(always)]
pub(crate) fn allocated(tag: Tag, size: usize, peak: Option<i64>) -> Tag {
    note_if_watched(false, size);
    peak.and_then(|peak| take_sample(tag, size, peak)).unwrap_or(tag)
}

/// Records a free, and returns the tag of the block's owner.
#[inline(always)]
pub(crate) fn freed(tag: Tag, size: usize) -> Tag {
    if tag != Tag::unowned(Unowned::Library) {
        note_if_watched(true, size);
    }
    tag.sample().map_or(tag, |sample| release_sample(sample, size).unwrap_or(Tag::NONE))
}

#[inline(always)]
fn note_if_watched(is_free: bool, size: usize) {
    #[cold]
    fn note(mut seen: [Count; 2], is_free: bool, size: usize) {
        let count = &mut seen[usize::from(is_free)];
        #[cfg(feature = "stacks")]
        if count.blocks == 0 {
            with_sampler(|sampler| sampler.note_watched(is_free));
        }
        *count = count.plus(Count { blocks: 1, bytes: size as u64 });
        LOCAL.with(|local| local.watched.set(Some(seen)));
    }

    if let Some(seen) =
        LOCAL.with(|local| local.watched.get().filter(|_| local.unowned.get().is_none()))
    {
        note(seen, is_free, size);
    }
}

/// Calls `f` with the thread's sampler. `None` for lack of memory, or if it is in use.
#[cfg(feature = "stacks")]
#[inline]
pub(crate) fn with_sampler<R>(f: impl FnOnce(&mut Sampler) -> R) -> Option<R> {
    let thread = Visit::begin().ok()?;
    Some(f(&mut *thread.sampler.try_borrow_mut().ok()?))
}

#[cfg(feature = "stacks")]
mod sampling {
    use super::*;

    #[inline]
    pub(crate) fn sample_gap() -> i64 {
        with_sampler(Sampler::gap).unwrap_or(i64::MAX)
    }

    #[inline]
    pub(crate) fn owner_tag(tag: Tag) -> Tag {
        tag.sample().map_or(tag, |sample| sampler::tag_of(sample).unwrap_or(Tag::NONE))
    }

    fn moment(writer: &Writer) -> (u64, u64) {
        (LOCAL.with(|local| local.id.get()), writer.batch().totals.allocated.blocks.get() as u64)
    }

    #[inline(never)]
    pub(super) fn take_sample(tag: Tag, size: usize, peak: i64) -> Option<Tag> {
        let (zone, moment) = with_writer(|writer| (writer.charged_zone().id, moment(writer)))?;
        with_sampler(|sampler| sampler.take(tag, zone, Event { size, peak, moment }))?
            .map(Tag::sampled)
    }

    #[inline(never)]
    pub(super) fn release_sample(sample: u32, size: usize) -> Option<Tag> {
        let now = with_writer(|writer| (writer.peak_number(), moment(writer)));
        let (peak, moment) = now.unwrap_or_else(|| (LEDGER.peak.load().number, (0, 0)));
        sampler::release(sample, Event { size, peak, moment })
    }
}

/// Without the feature, only a corrupt tag names a sample.
#[cfg(not(feature = "stacks"))]
mod sampling {
    use super::Tag;

    pub(crate) fn sample_gap() -> i64 {
        i64::MAX
    }

    pub(crate) fn owner_tag(tag: Tag) -> Tag {
        tag
    }

    pub(super) fn take_sample(_: Tag, _: usize, _: i64) -> Option<Tag> {
        None
    }

    pub(super) fn release_sample(_: u32, _: usize) -> Option<Tag> {
        None
    }
}

pub(crate) use sampling::{owner_tag, sample_gap};
use sampling::{release_sample, take_sample};

/// Calls `f` with the thread's spare pages for the table of tags.
#[inline(always)]
fn with_spare_pages(f: impl FnOnce(&mut SparePages) -> bool) -> bool {
    Visit::begin().is_ok_and(|thread| {
        let mut pages = thread.spare_pages.get();
        let is_done = f(&mut pages);
        thread.spare_pages.set(pages);
        is_done
    })
}

/// Makes sure that the thread's next [`add_tag_entry`] can't fail.
#[inline(never)]
pub(crate) fn prepare_tag_pages() -> bool {
    with_spare_pages(|pages| pages.fill(&LEDGER.memory).is_ok())
}

/// Makes a place for the tag of a large block at this address. False for lack of memory.
#[cold]
pub(crate) fn add_tag_entry(address: usize) -> bool {
    with_spare_pages(|pages| LEDGER.tags.add_entry(address, pages, &LEDGER.memory).is_ok())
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
