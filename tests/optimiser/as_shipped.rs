//! The allocator as a host installs it.

mod boxes;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
