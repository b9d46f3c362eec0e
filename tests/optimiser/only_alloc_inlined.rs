//! An allocator of which only `alloc` is small enough to inline.

mod boxes;
mod lopsided;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc<lopsided::Lopsided<false>> =
    heapzones::ZoneAlloc::new(lopsided::Lopsided);
