//! An inner allocator that remembers the sizes that it is asked for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The size in this thread's last call of the inner allocator.
    pub static LAST_SIZE: Cell<usize> = const { Cell::new(0) };
}

pub struct Recording;

// SAFETY: it passes each call on.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LAST_SIZE.set(layout.size());
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LAST_SIZE.set(layout.size());
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LAST_SIZE.set(size);
        // SAFETY: passed on from the caller.
        unsafe { System.realloc(block, layout, size) }
    }
}
