//! An allocator of which only `dealloc` is small enough to inline.

mod boxes;
mod lopsided;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc<lopsided::Lopsided<true>> =
    heapzones::ZoneAlloc::new(lopsided::Lopsided);
