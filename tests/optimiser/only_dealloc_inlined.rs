//! An allocator of which only `dealloc` is small enough to inline.

mod boxes;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc<boxes::Lopsided<true>> =
    heapzones::ZoneAlloc::new(boxes::Lopsided);
