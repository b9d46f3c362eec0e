//! Odd layouts, impossible sizes and garbled tags.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::slice;

use heapzones::{Kind, StatsScope, Zone, ZoneAlloc};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::child::in_child;
use crate::{ALLOC, block, held, on_new_thread};

#[test]
fn every_alignment_survives_every_call() {
    in_child(|| {
        let zone = Zone::named("aligned");
        let mut total = 0;
        for align in (0..=21).map(|power| 1_usize << power) {
            for (size, zeroed) in [(1, false), (7, true), (align, true), (align + 3, false)] {
                let sizes = [size, 2 * size + 5, size.div_ceil(2)];
                zone.run(|| resize_through(sizes, align, zeroed));
                total += sizes.iter().sum::<usize>() as u64;
                assert_eq!(held(zone), (0, total), "{size} bytes aligned to {align}");
            }
        }
    });
}

/// Allocates the first size and reallocates to the others, filling the block to its last byte.
fn resize_through(sizes: [usize; 3], align: usize, zeroed: bool) {
    let layout = |size| Layout::from_size_align(size, align).unwrap();
    let mut size = sizes[0];
    // SAFETY: no size is 0, each call gets the block's present layout, each pointer is checked
    // before use, and only bytes that were zeroed or filled are read.
    unsafe {
        let mut start =
            if zeroed { ALLOC.alloc_zeroed(layout(size)) } else { ALLOC.alloc(layout(size)) };
        assert!(!start.is_null() && start.addr() % align == 0);
        assert!(!zeroed || is_all(0, slice::from_raw_parts(start, size)));
        for &next in &sizes[1..] {
            start.write_bytes(0xa5, size);
            start = ALLOC.realloc(start, layout(size), next);
            assert!(!start.is_null() && start.addr() % align == 0);
            assert!(is_all(0xa5, slice::from_raw_parts(start, size.min(next))));
            assert_eq!(Zone::current().stats().current, next as u64);
            size = next;
        }
        ALLOC.dealloc(start, layout(size));
    }
}

/// One `memcmp`, since a loop over megabytes is slow in a debug build.
fn is_all(value: u8, bytes: &[u8]) -> bool {
    bytes[0] == value && bytes[1..] == bytes[..bytes.len() - 1]
}

#[test]
fn impossible_sizes_fail_and_change_no_figure() {
    in_child(|| {
        let (zone, scope) = (Zone::named("huge"), StatsScope::new());
        let _inside = (zone.enter(), scope.enter());
        let mut grown = vec![7_u8; 100];
        let before = (zone.stats(), scope.stats());
        // The tag takes the first eight past `isize::MAX`. With 64 bits, the rest get as far as
        // the inner allocator, which refuses them.
        let shortfalls = if usize::BITS == 64 { 0..32 } else { 0..8 };
        for size in shortfalls.map(|less| isize::MAX as usize - less) {
            assert!(black_box(&mut Vec::<u8>::new()).try_reserve_exact(size).is_err());
            assert!(black_box(&mut grown).try_reserve_exact(size - 100).is_err());
            assert_eq!((zone.stats(), scope.stats()), before);
        }
        assert_eq!(grown, [7; 100]);
        drop(grown);
        assert_eq!(held(zone), (0, 100));
    });
}

#[test]
fn a_size_that_the_tag_takes_past_its_alignment_never_reaches_the_inner_allocator() {
    struct Unreachable;
    // SAFETY: it hands out no memory.
    unsafe impl GlobalAlloc for Unreachable {
        unsafe fn alloc(&self, _: Layout) -> *mut u8 {
            std::process::abort()
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    in_child(|| {
        let allocator = ZoneAlloc::new(Unreachable);
        for align in [1, 8, 4096, 1 << 21] {
            let largest = Layout::from_size_align(isize::MAX as usize + 1 - align, align).unwrap();
            // SAFETY: the size isn't 0.
            let results = unsafe { [allocator.alloc(largest), allocator.alloc_zeroed(largest)] };
            assert!(results.iter().all(|result| result.is_null()));
        }
    });
}

#[test]
fn totals_go_past_four_gibibytes() {
    in_child(|| {
        const SIZE: u64 = 16 << 20;
        let (zone, scope) = (Zone::named("wide"), StatsScope::new());
        zone.run(|| scope.run(|| (0..300).for_each(|_| drop(block(SIZE as usize)))));
        assert_eq!((held(zone), zone.stats().max), ((0, 300 * SIZE), SIZE));
        assert_eq!((scope.stats().total, scope.stats().net), (300 * SIZE, 0));
    });
}

/// Overruns blocks into their tags, frees them, and goes on using every part of the library.
/// `garble` gets the block's own tag and that of some earlier block.
fn overrun_tags(garble: fn(&mut TestRng, u64, u64) -> u64) {
    const LAYOUT: Layout = Layout::new::<[u8; 21]>();
    // Its blocks are known to come from `System`, so the bytes after them are there to write.
    let allocator = ZoneAlloc::new(System);
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut tags = Vec::new();
    let mut scopes = Vec::new();
    for round in 0..4000_usize {
        heapzones::set_census(round % 500 < 250);
        let _zone = Zone::named(["a", "b", "c"][round % 3]).enter();
        let _kind = (round % 5 == 0).then(|| Kind::of::<u8>().enter());
        let scope = StatsScope::new();
        scope.set_hard_budget((round % 7 == 0).then_some(1 << 60));
        let _scope = (round % 2 == 0).then(|| scope.enter());

        // SAFETY: the inner block has 8 more bytes, and each call gets the block's layout.
        unsafe {
            let start = allocator.alloc(LAYOUT);
            assert!(!start.is_null());
            let tag = start.add(LAYOUT.size()).cast::<u64>();
            heapzones::uncounted(|| tags.push(tag.read_unaligned()));
            let earlier = tags[random.next_u32() as usize % tags.len()];
            tag.write_unaligned(garble(&mut random, tag.read_unaligned(), earlier));
            if round % 4 == 0 {
                allocator.dealloc(allocator.realloc(start, LAYOUT, 64), Layout::new::<[u8; 64]>());
            } else {
                allocator.dealloc(start, LAYOUT);
            }
        }

        // Some scopes live on, and some leave only a block behind.
        let kept = ((round % 3 == 0).then_some(scope), block(10));
        heapzones::uncounted(|| scopes.push(kept));
        if round % 100 == 99 {
            on_new_thread(|| {
                scopes.drain(..).for_each(|(scope, _)| _ = scope.map(|scope| scope.stats()))
            });
            let _ = heapzones::check_budget();
            black_box((heapzones::snapshot().to_string(), ALLOC.footprint().to_string()));
            black_box(heapzones::end_generation().to_string());
        }
    }

    let later = Zone::named("later");
    let _kept = later.run(|| block(100));
    assert_eq!(held(later), (100, 100));
}

#[test]
fn random_tags_harm_only_figures() {
    in_child(|| overrun_tags(|random, _, _| random.next_u64()));
}

#[test]
fn tags_with_one_wrong_byte_harm_only_figures() {
    in_child(|| {
        overrun_tags(|random, own, _| {
            own ^ (random.next_u64() & 0xff) << (random.next_u32() % 8 * 8)
        });
    });
}

#[test]
fn tags_of_other_blocks_harm_only_figures() {
    in_child(|| overrun_tags(|_, _, earlier| earlier));
}

#[test]
fn tags_of_zeros_and_ones_harm_only_figures() {
    in_child(|| {
        overrun_tags(|random, own, _| {
            [0, u64::MAX, own & !0xff, own >> 32, own << 32][random.next_u32() as usize % 5]
        });
    });
}
