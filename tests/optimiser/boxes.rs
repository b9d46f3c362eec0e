//! Plain boxes, with no `black_box`, which would mask the fault. Run with `--release`.
//!
//! LLVM takes a block from `__rust_alloc` to end at the requested size, and one passed to
//! `__rust_dealloc` to be dead. The tag is beyond the one and is read inside the other.

use heapzones::Zone;
use std::alloc::{GlobalAlloc, Layout, System};

/// Keeps the allocation from being removed altogether, without letting its address escape.
#[inline(never)]
fn sum(numbers: &[u64]) -> u64 {
    numbers.iter().sum()
}

#[inline(never)]
fn boxed_sum(seed: u64) -> u64 {
    sum(&*Box::new([seed; 12]))
}

#[inline(never)]
fn grown_sum(seed: u64) -> u64 {
    let mut numbers = vec![seed; 4];
    numbers.resize(40, seed);
    sum(&numbers)
}

#[test]
fn every_block_is_credited_to_its_zone() {
    let seed = std::process::id().into();
    for round in 0..100 {
        // A new zone each time, so that a tag left in reused memory is a wrong one.
        let zone = Zone::named(&round.to_string());
        assert_eq!(zone.run(|| boxed_sum(seed) + grown_sum(seed)), 52 * seed);
        let stats = zone.stats();
        assert_eq!((stats.current, stats.current_blocks), (0, 0));
        // The optimiser may remove any allocation, but if it took all this would show nothing.
        assert!(stats.total_blocks > 0);
    }
}

/// `System`, with so much code in `alloc` or in `dealloc` that the optimiser won't inline that one.
#[allow(dead_code)]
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
