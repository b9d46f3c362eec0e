//! Memory for one execution. The ledger never frees a record, and a model runs thousands of times.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

const SIZE: usize = 4 << 20;

thread_local! {
    static START: *mut u8 = Vec::leak(vec![0; SIZE]).as_mut_ptr();
    static USED: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct System;

// SAFETY: blocks are aligned, and don't overlap until `clear`, whose caller is done with them.
unsafe impl GlobalAlloc for System {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let free = START.with(|start| start.wrapping_add(USED.get()));
        let padding = free.align_offset(layout.align());
        USED.set(USED.get() + padding + layout.size());
        if USED.get() <= SIZE { free.wrapping_add(padding) } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

/// # Safety
///
/// No block is used again.
pub(crate) unsafe fn clear() {
    USED.set(0);
}
