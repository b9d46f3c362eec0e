//! Threads and blocks for the allocator's real dispatch, with no memory behind the blocks and no
//! thread behind the writer. The random histories and the loom models share it.

use crate::dispatch::{self, CallingThread, Heap};
use crate::ledger::{Amount, fallback};
use crate::ledger::{
    Batch, KindId, Ledger, Parcel, Place, Scope, Tag, Unowned, Writer, ZoneRecord,
};
use std::alloc::Layout;
use std::cell::{RefCell, RefMut};

#[derive(Clone, Copy, Debug)]
pub struct Block {
    tag: Tag,
    size: usize,
}

/// A block is nothing but its tag.
struct FakeHeap {
    exact: bool,
}

impl Heap for FakeHeap {
    type Block = Tag;

    fn is_exact(&self) -> bool {
        self.exact
    }

    fn decide_switch(&self) {}

    fn is_switched_off(&self) -> bool {
        false
    }

    unsafe fn allocate<const ZEROED: bool>(&self, _: Layout) -> Option<Tag> {
        Some(Tag::NONE)
    }

    unsafe fn reallocate(&self, _: Tag, _: Layout, _: usize) -> Option<Tag> {
        Some(Tag::NONE)
    }

    unsafe fn free(&self, _: Tag, _: Layout) {}

    unsafe fn tag(&self, block: Tag, _: usize) -> Tag {
        block
    }

    unsafe fn set_tag(&self, _: Tag, _: usize, tag: Tag) -> Tag {
        tag
    }
}

pub struct FakeThread {
    writer: RefCell<Writer>,
    ledger: &'static Ledger,
    heap: FakeHeap,
}

impl CallingThread for &FakeThread {
    fn ledger(self) -> &'static Ledger {
        self.ledger
    }

    fn freeing_batch(self) -> &'static Batch {
        self.batch()
    }

    fn allocating_batch(self) -> &'static Batch {
        self.batch()
    }

    fn catch_up(self) {}

    fn visit<R>(self, f: impl FnOnce() -> R) -> Option<R> {
        Some(f())
    }

    fn with_writer<R>(self, f: impl FnOnce(&mut Writer) -> R) -> Option<R> {
        Some(f(&mut self.writer.borrow_mut()))
    }

    fn unowned(self, _: bool) -> Option<Unowned> {
        None
    }

    fn may_refuse(self) -> bool {
        true
    }

    fn failed(self, _: usize, _: Option<u64>) {}

    fn sample_gap(self) -> i64 {
        i64::MAX
    }

    fn allocated(self, tag: Tag, _: usize, _: Option<i64>) -> Tag {
        tag
    }

    fn freed(self, tag: Tag, _: usize) -> Tag {
        tag
    }

    fn owner_tag(self, tag: Tag) -> Tag {
        tag
    }
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, 1).unwrap()
}

impl FakeThread {
    pub fn start(ledger: &'static Ledger, exact: bool) -> Self {
        let mut writer = Writer::new(ledger).unwrap();
        writer.start();
        Self { writer: RefCell::new(writer), ledger, heap: FakeHeap { exact } }
    }

    pub fn batch(&self) -> &'static Batch {
        self.writer.borrow().batch()
    }

    /// As the handles get it.
    pub fn writer(&self) -> RefMut<'_, Writer> {
        let mut writer = self.writer.borrow_mut();
        writer.handle_alerts();
        writer
    }

    /// Ends the thread. [`Self::restart`] starts the next with the same writer.
    pub fn finish(&self) {
        self.go(self.ledger.root(), 0, None);
        self.writer.borrow_mut().finish();
    }

    pub fn restart(&self) {
        self.writer.borrow_mut().start();
    }

    pub fn go(&self, zone: &'static ZoneRecord, kind: KindId, scope: Option<&'static Scope>) {
        self.go_to(zone, Place { kind, scope, parcel: None });
    }

    /// As a guard does. The caller holds the scope and the parcel while the thread is in them.
    pub fn go_to(&self, zone: &'static ZoneRecord, place: Place) {
        let mut writer = self.writer.borrow_mut();
        let zone = writer.open_zone(zone).unwrap();
        let key = |it: Place| {
            (it.kind, it.scope.map(std::ptr::from_ref), it.parcel.map(std::ptr::from_ref))
        };
        let is_zone_alone = key(place) == key(writer.place());
        if is_zone_alone { writer.go_to_zone(zone) } else { writer.go(zone, place) }.unwrap();
    }

    pub fn add_scope(&self, parent: Option<&'static Scope>) -> &'static Scope {
        let scope = self.writer.borrow_mut().records().add_scope(parent, false).unwrap();
        scope.open();
        scope
    }

    /// Drops a handle.
    pub fn release(&self, scope: &'static Scope) {
        if scope.handles.release(1) {
            self.writer.borrow_mut().end_scope(scope);
        }
    }

    pub fn add_parcel(&self) -> &'static Parcel {
        self.writer.borrow_mut().records().add_parcel().unwrap()
    }

    pub fn release_parcel(&self, parcel: &'static Parcel) {
        if parcel.handles.release(1) {
            self.writer.borrow_mut().records().end_parcel(parcel);
        }
    }

    pub fn reset_peaks(&self) {
        self.writer().reset_peaks();
        self.ledger.note_reset();
    }

    pub fn allocate(&self, size: usize) -> Block {
        self.try_allocate(size, None).expect("refused")
    }

    /// An allocation, or with `old` a reallocation. `None` if a hard budget refuses.
    pub fn try_allocate(&self, size: usize, old: Option<Block>) -> Option<Block> {
        // SAFETY: the heap touches no memory.
        let tag = unsafe {
            match old {
                Some(old) => {
                    dispatch::reallocate(&self.heap, self, old.tag, layout(old.size), size, || None)
                }
                None => dispatch::allocate::<false, _>(&self.heap, self, layout(size), |_, _| None),
            }
        };
        Some(Block { tag: tag?, size })
    }

    pub fn free(&self, Block { tag, size }: Block) {
        // SAFETY: the heap touches no memory.
        unsafe { dispatch::free(&self.heap, self, tag, layout(size), || ()) }
    }

    /// As by a thread that has no memory for counters.
    pub fn free_by_fallback(&self, Block { tag, size }: Block) {
        fallback::credit(self.ledger, tag, Amount::block(size));
    }
}
