//! An inner allocator that makes the optimiser inline only half of `ZoneAlloc`.

use std::alloc::{GlobalAlloc, Layout, System};

/// `System`, with so much code in `alloc` or in `dealloc` that the optimiser won't inline that one.
pub struct Lopsided<const IS_ALLOC_LARGE: bool>;

#[inline(always)]
fn ballast(is_wanted: bool) {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static CALLS: AtomicU64 = AtomicU64::new(0);
    macro_rules! times_four {
        ($work:expr) => {{
            $work;
            $work;
            $work;
            $work;
        }};
    }
    if is_wanted {
        times_four!(times_four!(times_four!(times_four!(CALLS.fetch_add(1, Relaxed)))));
    }
}

// SAFETY: both calls are passed on to `System` as they are.
unsafe impl<const IS_ALLOC_LARGE: bool> GlobalAlloc for Lopsided<IS_ALLOC_LARGE> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ballast(IS_ALLOC_LARGE);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ballast(!IS_ALLOC_LARGE);
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}
