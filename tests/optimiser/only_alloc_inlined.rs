//! An allocator of which only `alloc` is small enough to inline.

mod boxes;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc<boxes::Lopsided<false>> =
    heapzones::ZoneAlloc::new(boxes::Lopsided);
