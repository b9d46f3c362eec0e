//! Other inner allocators, called by hand: all `ZoneAlloc` values share one ledger.

use crate::triple;
use heapzones::{Zone, ZoneAlloc, measure};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Notes each call with its size, and refuses on request.
#[derive(Default)]
struct Recording {
    calls: RefCell<Vec<(&'static str, usize)>>,
    refuses: Cell<bool>,
}

impl Recording {
    fn note(&self, call: &'static str, size: usize, make: impl FnOnce() -> *mut u8) -> *mut u8 {
        heapzones::uncounted(|| self.calls.borrow_mut().push((call, size)));
        if self.refuses.get() { std::ptr::null_mut() } else { make() }
    }
}

// SAFETY: every call is passed on to `System` as it is, or fails.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        self.note("alloc", layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        self.note("zeroed", layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: passed on from the caller.
        self.note("realloc", size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.note("dealloc", layout.size(), || block);
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

fn bytes(size: usize) -> Layout {
    Layout::array::<u8>(size).unwrap()
}

/// Grows a zeroed block of 100 bytes in `a` to `grown` in `b`, and frees it.
fn grow_and_free(allocator: &impl GlobalAlloc, parent: Zone, grown: usize) {
    let (a, b, size) = (parent.child("a"), parent.child("b"), grown as u64);
    // SAFETY: the block is used within its size and freed with its layout.
    unsafe {
        let block = a.run(|| allocator.alloc_zeroed(bytes(100)));
        assert_eq!(*block.cast::<[u8; 100]>(), [0; 100]);
        block.write_bytes(7, 100);
        let block = b.run(|| allocator.realloc(block, bytes(100), grown));
        assert_eq!(*block.cast::<[u8; 100]>(), [7; 100]);
        block.write_bytes(0xff, grown);
        assert_eq!((a.stats().current, b.stats().current), (0, size));
        allocator.dealloc(block, bytes(grown));
    }
    assert_eq!(triple(parent), (0, size, 100 + size));
}

#[test]
fn each_call_is_forwarded_once_with_eight_more_bytes_below_a_kibibyte() {
    for (grown, asked) in [(300, 308), (1023, 1031), (1024, 1024), (300_000, 300_000)] {
        let name = &format!("forwarded {grown}");
        let allocator = ZoneAlloc::new(Recording::default());
        grow_and_free(&allocator, Zone::named(name), grown);
        let expected = [("zeroed", 108), ("realloc", asked), ("dealloc", asked)];
        assert_eq!(*allocator.inner().calls.borrow(), expected);
    }
}

#[test]
fn mimalloc_and_exact_count_the_same() {
    grow_and_free(&ZoneAlloc::new(mimalloc::MiMalloc), Zone::named("mimalloc"), 300);
    grow_and_free(&ZoneAlloc::system().exact(), Zone::named("exact"), 300);
}

#[test]
fn a_refusal_changes_nothing() {
    let (a, b) = (Zone::named("refused a"), Zone::named("refused b"));
    let allocator = ZoneAlloc::new(Recording::default());
    // SAFETY: the block is used within its size and freed with its layout.
    unsafe {
        let block = a.run(|| allocator.alloc(bytes(100)));
        block.write_bytes(7, 100);
        allocator.inner().refuses.set(true);
        let ((), stats) = measure(|| {
            let _zone = b.enter();
            for size in [300, 300_000, isize::MAX as usize] {
                assert!(allocator.realloc(block, bytes(100), size).is_null());
                assert!(allocator.alloc(bytes(size)).is_null());
                assert!(allocator.alloc_zeroed(bytes(size)).is_null());
            }
        });
        assert_eq!(stats, heapzones::ScopeStats::default());
        assert_eq!(*block.cast::<[u8; 100]>(), [7; 100]);
        assert_eq!((triple(a), triple(b)), ((100, 100, 100), (0, 0, 0)));
        b.run(|| allocator.dealloc(block, bytes(100)));
    }
    assert_eq!((triple(a), triple(b)), ((0, 100, 100), (0, 0, 0)));
}

#[test]
fn exact_sees_a_small_peak_that_threads_make_together() {
    static EXACT: ZoneAlloc = ZoneAlloc::system().exact();
    let (zone, scope) = (Zone::named("exact threads"), heapzones::StatsScope::detached());
    let (barrier, sizes) = (Barrier::new(4), AtomicU64::new(1));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let layout = bytes(10 * sizes.fetch_add(1, Relaxed) as usize);
                let _guards = (zone.enter(), scope.enter());
                barrier.wait();
                // SAFETY: the block is freed with its layout.
                unsafe {
                    let block = EXACT.alloc(layout);
                    barrier.wait();
                    EXACT.dealloc(block, layout);
                }
            });
        }
    });
    assert_eq!(triple(zone), (0, 100, 100));
    assert_eq!((scope.stats().max, scope.stats().max_net), (100, 100));
}

#[test]
fn an_exact_allocator_that_is_called_by_hand_leaves_a_tasks_peak_exact() {
    let (exact, layout) = (ZoneAlloc::system().exact(), Layout::new::<u64>());
    // SAFETY: the layout is not empty, and the block is freed with it.
    unsafe { exact.dealloc(exact.alloc(layout), layout) };
    let scope = heapzones::StatsScope::detached();
    let _kept = scope.run(|| crate::block(100));
    std::thread::scope(|threads| _ = threads.spawn(|| scope.run(|| drop(crate::block(777)))));
    assert_eq!(scope.stats().max, 877);
}

/// Empties a cache whenever it is asked for memory.
struct Evicting(RefCell<Vec<Vec<u8>>>);

// SAFETY: every call is passed on to `System` as it is.
unsafe impl GlobalAlloc for Evicting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.borrow_mut().clear();
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn a_block_stays_in_its_zone_if_the_inner_allocator_frees_much_of_another() {
    for size in [10, 100_000] {
        let parent = Zone::named(&format!("evicting for {size}"));
        let (cache, work) = (parent.child("cache"), parent.child("work"));
        let mut entries = Vec::with_capacity(2000);
        cache.run(|| entries.extend((0..2000).map(|_| black_box(vec![1; 100]))));
        let allocator = ZoneAlloc::new(Evicting(RefCell::new(entries)));
        // SAFETY: the block is freed with its layout.
        unsafe {
            let block = work.run(|| allocator.alloc(bytes(size)));
            assert_eq!(triple(cache), (0, 200_000, 200_000));
            assert_eq!(triple(work), (size as u64, size as u64, size as u64));
            allocator.dealloc(block, bytes(size));
        }
    }
}
