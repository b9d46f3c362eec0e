//! Which way each call of the allocator takes through the ledger.
//!
//! It is written against two traits, so that the loom models and the random histories run this very
//! file, with faked threads and blocks.
//!
//! Each call has a fast path that only adds to the thread's batch, with no locked instruction and
//! no write to shared memory. On x86-64 it takes about 30 instructions to allocate and 20 to free,
//! and `.ci/instructions` keeps it there. All else is in functions that are not inlined:
//!
//! ```text
//! allocate -+- accepted ---> count_new -+- fast path
//!           |                           +- count_other (census) -> count_slowly (sample, flush)
//!           +- allocate_past_limit -+- as above: a guard was just dropped, or the block is large
//!                                   +- make_slowly: an alert, a budget, a new thread, `exact`
//!
//! free -+- accepted -+- fast path: the current owner's block
//!       |            +- free_other -+- quick: the owner's counters are at hand
//!       |                           +- credit_and_free
//!       +- free_past_limit: the block is large, or the batch is closed
//! ```
//!
//! While the allocator is switched off no batch accepts anything. So the switch is looked at only
//! off the fast path, and each call is then left to its `bypass`, which asks the inner allocator
//! directly.

use crate::ledger::{Amount, Batch, LARGE, Ledger, Tag, Unowned, Writer, fallback};
use std::alloc::Layout;

/// The inner allocator, and the place of its blocks' tags.
///
/// # Safety
///
/// The unsafe methods ask what those of `GlobalAlloc` do: a block is live, and was made with the
/// layout or the size that is passed with it.
pub(crate) trait Heap {
    type Block: Copy;

    fn is_exact(&self) -> bool;
    /// Decides whether the process counts, unless that has been done. It precedes the first block,
    /// and from then on [`Self::is_switched_off`] never changes.
    fn decide_switch(&self);
    /// Whether blocks are neither tagged nor counted.
    fn is_switched_off(&self) -> bool;
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> Option<Self::Block>;
    unsafe fn reallocate(
        &self,
        block: Self::Block,
        layout: Layout,
        size: usize,
    ) -> Option<Self::Block>;
    unsafe fn free(&self, block: Self::Block, layout: Layout);
    unsafe fn tag(&self, block: Self::Block, size: usize) -> Tag;
    unsafe fn set_tag(&self, block: Self::Block, size: usize, tag: Tag) -> Self::Block;
}

/// The calling thread. No method unwinds.
///
/// Dropping a zone's guard doesn't move the writer, since another guard often follows. Until the
/// next allocation or guard, the writer *lags* behind the guards.
pub(crate) trait CallingThread: Copy {
    fn ledger(self) -> &'static Ledger;
    /// The batch for frees: the thread's own, or one that accepts nothing.
    fn freeing_batch(self) -> &'static Batch;
    /// The batch for allocations. It also accepts nothing while the writer lags.
    fn allocating_batch(self) -> &'static Batch;
    /// Takes a writer that lags to the current zone.
    fn catch_up(self);
    /// Calls `f`, during which the thread keeps one writer. `None` if it can have none.
    fn visit<R>(self, f: impl FnOnce() -> R) -> Option<R>;
    /// Calls `f`, which must not allocate. `None` if the thread can have no writer.
    fn with_writer<R>(self, f: impl FnOnce(&mut Writer) -> R) -> Option<R>;
    /// Calls `f` with the writer of a thread whose batch has just accepted an event. Such a thread
    /// has one already, so this needs no slow path.
    fn with_ready_writer<R>(self, f: impl FnOnce(&mut Writer) -> Option<R>) -> Option<R> {
        self.with_writer(f)?
    }
    /// Why new blocks belong to no zone, if so.
    fn unowned(self, exact: bool) -> Option<Unowned>;
    /// Whether a hard budget may refuse the thread.
    fn may_refuse(self) -> bool;
    /// Pauses after the heap has failed, if the thread is to ask it again.
    fn wait_for_memory(self, _pauses: u32) -> bool {
        false
    }
    /// Records an allocation that gives null, with the budget if one refused it.
    fn failed(self, size: usize, budget: Option<u64>);
    /// The bytes until the next sample.
    fn sample_gap(self) -> i64;
    /// Records an allocation off the fast path, and returns the tag that the block is to have.
    /// `peak` is the number of the process's last peak, if the block is to be sampled.
    fn allocated(self, tag: Tag, size: usize, peak: Option<i64>) -> Tag;
    /// Records a free off the fast path, and returns what [`Self::owner_tag`] would.
    fn freed(self, tag: Tag, size: usize) -> Tag;
    /// The tag that a block would have if it were not sampled.
    fn owner_tag(self, tag: Tag) -> Tag;
}

/// Makes a block, charges it to the thread's current owner and tags it. `None` if a budget refuses or
/// the heap fails.
///
/// # Safety
///
/// As for `GlobalAlloc::alloc`.
#[inline(always)]
pub(crate) unsafe fn allocate<const ZEROED: bool, H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    layout: Layout,
    bypass: impl FnOnce(&H, Layout) -> Option<H::Block>,
) -> Option<H::Block> {
    let batch = thread.allocating_batch();
    // SAFETY: passed on from the caller.
    unsafe {
        if heap.is_exact() || !batch.accepts_small(layout.size()) {
            if heap.is_switched_off() {
                return bypass(heap, layout);
            }
            return allocate_past_limit::<ZEROED, H>(heap, thread, layout, bypass);
        }
        count_new(heap, thread, batch, heap.allocate::<ZEROED>(layout), layout.size())
    }
}

/// Allocates a block that the batch did not accept as small. Usually a guard was just dropped or the
/// block is large, and it can still be counted on the fast path.
#[cold]
#[inline(never)]
unsafe fn allocate_past_limit<const ZEROED: bool, H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    layout: Layout,
    bypass: impl FnOnce(&H, Layout) -> Option<H::Block>,
) -> Option<H::Block> {
    thread.catch_up();
    let (batch, size) = (thread.allocating_batch(), layout.size());
    // SAFETY: passed on from the caller.
    unsafe {
        if heap.is_exact() || !batch.accepts(size) {
            heap.decide_switch();
            if heap.is_switched_off() {
                return bypass(heap, layout);
            }
            return make_slowly(heap, thread, size, None, || heap.allocate::<ZEROED>(layout));
        }
        count_new(heap, thread, batch, heap.allocate::<ZEROED>(layout), size)
    }
}

/// Resizes a block. That counts as a free for its owner, and an allocation for the thread's current
/// one. A failure changes nothing.
///
/// # Safety
///
/// As for `GlobalAlloc::realloc`.
#[inline(always)]
pub(crate) unsafe fn reallocate<H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    block: H::Block,
    layout: Layout,
    size: usize,
    bypass: impl FnOnce() -> Option<H::Block>,
) -> Option<H::Block> {
    let batch = thread.allocating_batch();
    let is_slow = heap.is_exact() || !batch.accepts(size);
    if is_slow && heap.is_switched_off() {
        return bypass();
    }
    // SAFETY: passed on from the caller. The tag is read before the block can move.
    unsafe {
        let tag = heap.tag(block, layout.size());
        let make = move || heap.reallocate(block, layout, size);
        if is_slow {
            return make_slowly(heap, thread, size, Some((tag, layout.size())), make);
        }
        let block = make();
        if block.is_some() && !try_free(batch, tag, layout.size()) {
            credit(thread, tag, layout.size(), false);
        }
        count_new(heap, thread, batch, block, size)
    }
}

/// Counts and tags a block of `size` bytes that the batch accepted, if the heap has made one.
#[inline(always)]
unsafe fn count_new<H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    batch: &Batch,
    block: Option<H::Block>,
    size: usize,
) -> Option<H::Block> {
    /// Counts a block that is to be put in the census, sampled or flushed.
    #[inline(never)]
    unsafe fn count_other<H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: H::Block,
        size: usize,
    ) -> Option<H::Block> {
        let tag = thread.with_ready_writer(
            #[inline(always)]
            |writer| {
                writer.try_charge_in_census(size).inspect(|_| note_large(writer.batch(), size, 1))
            },
        );
        // SAFETY: passed on from the caller.
        unsafe {
            match tag {
                Some(tag) => Some(heap.set_tag(block, size, tag)),
                None => count_slowly(heap, thread, Some(block), size),
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn count_slowly<H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: Option<H::Block>,
        size: usize,
    ) -> Option<H::Block> {
        let Some(block) = block else {
            thread.failed(size, None);
            return None;
        };
        // SAFETY: passed on from the caller.
        Some(unsafe { heap.set_tag(block, size, charge(thread, size, None, false)) })
    }

    // SAFETY: the block is live, and of this size.
    unsafe {
        match block {
            Some(block) if batch.try_allocate(size) => {
                note_large(batch, size, 1);
                Some(heap.set_tag(block, size, batch.current_tag()))
            }
            Some(block) => count_other(heap, thread, block, size),
            None => count_slowly(heap, thread, None, size),
        }
    }
}

/// Asks the budgets for `size` bytes in place of the block `old`, if any, has `make` make the block,
/// and counts it. A failure changes nothing.
#[cold]
#[inline(never)]
unsafe fn make_slowly<H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    size: usize,
    old: Option<(Tag, usize)>,
    make: impl Fn() -> Option<H::Block>,
) -> Option<H::Block> {
    let (exact, unowned) = (heap.is_exact(), thread.unowned(heap.is_exact()));
    let made = thread.visit(|| {
        if unowned.is_none() {
            thread.catch_up();
            let is_judged = old.is_none_or(|(_, old_size)| size > old_size);
            let old = old.map(|(tag, size)| (thread.owner_tag(tag), size));
            let admit = |writer: &mut Writer| {
                writer.handle_alerts();
                let refusal = if is_judged { writer.admit(size, old).err() } else { None };
                refusal.filter(|_| thread.may_refuse()).inspect(|_| writer.end_admission())
            };
            if let Some(refusal) = thread.with_writer(admit).ok_or(None)? {
                return Err(Some(refusal.limit));
            }
        }
        let mut pauses = 0;
        let block = loop {
            match make() {
                None if thread.wait_for_memory(pauses) => pauses += 1,
                block => break block,
            }
        };
        let tagged = block.map(|block| {
            old.inspect(|&(tag, size)| credit(thread, tag, size, exact));
            // SAFETY: the block is live, and of this size.
            unsafe { heap.set_tag(block, size, charge(thread, size, unowned, exact)) }
        });
        if tagged.is_none() && unowned.is_none() {
            thread.with_writer(Writer::end_admission);
        }
        tagged.ok_or(None)
    });
    made.unwrap_or(Err(None)).inspect_err(|&budget| thread.failed(size, budget)).ok()
}

/// Counts an allocation, and returns its tag.
#[inline(always)]
fn charge(thread: impl CallingThread, size: usize, unowned: Option<Unowned>, exact: bool) -> Tag {
    let charged = thread.with_writer(|writer| {
        note_large(writer.batch(), size, 1);
        if let Some(unowned) = unowned {
            return (writer.charge_unowned(unowned, size), None);
        }
        let peak = writer.is_sampled(size, || thread.sample_gap()).then(|| writer.peak_number());
        (writer.charge(size, exact), peak)
    });
    match charged {
        Some((tag, peak)) if unowned.is_none() => thread.allocated(tag, size, peak),
        Some((tag, _)) => tag,
        None => Tag::NONE,
    }
}

/// Credits a block to the owner in its tag, and frees it.
///
/// # Safety
///
/// As for `GlobalAlloc::dealloc`.
#[inline(always)]
pub(crate) unsafe fn free<H: Heap>(
    heap: &H,
    thread: impl CallingThread,
    block: H::Block,
    layout: Layout,
    bypass: impl FnOnce(),
) {
    const UNSCOPED: u8 = 0;
    const SCOPED: u8 = 1;
    const IN_CENSUS: u8 = 2;

    /// Frees a block that is another owner's, in the census or sampled, or that passes the floor.
    /// There is a copy for each sort of tag, so that each has enough registers.
    #[inline(never)]
    unsafe fn free_other<const SORT: u8, H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: H::Block,
        layout: Layout,
        tag: Tag,
    ) {
        let credited = thread.with_ready_writer(
            #[inline(always)]
            |writer| match SORT {
                UNSCOPED => writer.try_credit::<false>(tag, layout.size()),
                SCOPED => writer.try_credit::<true>(tag, layout.size()),
                _ => writer.try_credit_in_census(tag, layout.size()),
            },
        );
        // SAFETY: passed on from the caller, for whom the batch has accepted the size.
        unsafe {
            std::hint::assert_unchecked(layout.size() < LARGE);
            match credited {
                Some(false) => heap.free(block, layout),
                Some(true) => finish_and_free(heap, thread, block, layout),
                None => credit_and_free(heap, thread, block, layout),
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn finish_and_free<H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: H::Block,
        layout: Layout,
    ) {
        // SAFETY: passed on from the caller.
        unsafe {
            let tag = heap.tag(block, layout.size());
            thread.with_writer(|writer| writer.finish_free(tag, layout.size()));
            heap.free(block, layout);
        }
    }

    #[inline(never)]
    unsafe fn credit_and_free<H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: H::Block,
        layout: Layout,
    ) {
        // SAFETY: passed on from the caller.
        unsafe {
            let (tag, size) = (heap.tag(block, layout.size()), layout.size());
            credit(thread, tag, size, false);
            heap.free(block, layout);
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn free_past_limit<H: Heap>(
        heap: &H,
        thread: impl CallingThread,
        block: H::Block,
        layout: Layout,
    ) {
        let (batch, size) = (thread.freeing_batch(), layout.size());
        // SAFETY: passed on from the caller.
        unsafe {
            let tag = heap.tag(block, size);
            if heap.is_exact() || !batch.is_open() {
                // An alert may bring a catch-all, which takes the thread only if it is in no zone.
                thread.catch_up();
                credit(thread, tag, size, heap.is_exact());
            } else if !try_free(batch, tag, size) {
                credit(thread, tag, size, false);
            }
            heap.free(block, layout);
        }
    }

    let (batch, size) = (thread.freeing_batch(), layout.size());
    // SAFETY: passed on from the caller.
    unsafe {
        if heap.is_exact() || !batch.accepts_small(size) {
            if heap.is_switched_off() {
                return bypass();
            }
            return free_past_limit(heap, thread, block, layout);
        }
        let tag = heap.tag(block, size);
        if try_free(batch, tag, size) {
            heap.free(block, layout)
        } else if tag.is_plain_zone() {
            free_other::<UNSCOPED, H>(heap, thread, block, layout, tag)
        } else if tag.has_birth() {
            free_other::<IN_CENSUS, H>(heap, thread, block, layout, tag)
        } else {
            free_other::<SCOPED, H>(heap, thread, block, layout, tag)
        }
    }
}

/// Counts a free on the fast path, if it can.
#[inline(always)]
fn try_free(batch: &Batch, tag: Tag, size: usize) -> bool {
    let is_counted = tag == batch.current_tag() && batch.try_fall(Amount::block(size));
    if is_counted {
        note_large(batch, size, -1);
    }
    is_counted
}

/// Counts any free.
#[inline(never)]
fn credit(thread: impl CallingThread, tag: Tag, size: usize, exact: bool) {
    let tag = thread.freed(tag, size);
    let counted = thread.with_writer(
        #[inline(always)]
        |writer| {
            writer.handle_alerts();
            note_large(writer.batch(), size, -1);
            writer.credit(tag, size, exact);
        },
    );
    if counted.is_none() {
        fallback::credit(thread.ledger(), tag, Amount::block(size));
    }
}

#[inline(always)]
fn note_large(batch: &Batch, size: usize, change: i64) {
    if size >= LARGE {
        batch.untagged.add(change);
    }
}
