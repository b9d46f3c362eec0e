//! What the footprint must say on either of mimalloc and jemalloc. Each has a test binary of its
//! own, which includes this file. The kernel's resident size is the oracle.

use crate::child::{in_child, is_under_tsan, is_under_valgrind};
use crate::{ALLOC, give_back_freed_pages, keep_freed_pages};
use heapzones::HeapStats;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

pub const MIB: u64 = 1 << 20;

/// So many blocks of this size, all written to.
pub fn rows(count: usize, size: usize) -> Vec<Vec<u8>> {
    black_box((0..count).map(|_| vec![1; size]).collect())
}

pub fn heap() -> HeapStats {
    ALLOC.footprint().heap.unwrap()
}

/// The size of the unexplained rest, of either sign.
pub fn unexplained() -> u64 {
    let footprint = ALLOC.footprint();
    let heap = footprint.heap.unwrap();
    footprint.resident.unwrap().abs_diff(heap.in_use + heap.free)
}

/// Allows for a few huge pages and the allocator's metadata, in tests that move hundreds of MiB.
pub fn is_near(bytes: u64, expected: u64) -> bool {
    bytes.abs_diff(expected) < 16 * MIB
}

/// A checker's shadow of the pages in use is resident too, and rightly unexplained.
#[track_caller]
pub fn assert_unexplained(expected: u64) {
    if is_under_valgrind() || is_under_tsan() {
        return eprintln!("not compared: the checker's own memory grows with the heap");
    }
    assert!(is_near(unexplained(), expected), "{}", ALLOC.footprint());
}

#[test]
fn holes_between_live_blocks_are_free() {
    in_child(|| {
        let rest = unexplained();
        let mut kept = rows(400_000, 504);
        let full = heap();
        kept.iter_mut().step_by(2).for_each(|row| *row = Vec::new());
        let holed = heap();
        println!("{}", ALLOC.footprint());
        assert!(is_near(full.in_use, 400_000 * (512 + 24)), "{full:?}");
        assert!(is_near(full.in_use - holed.in_use, 200_000 * 512), "{holed:?}");
        assert!(is_near(holed.free - full.free, 200_000 * 512), "{holed:?}");
        assert_unexplained(rest);
    });
}

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "mimalloc's empty arenas can't be told there")]
fn freed_pages_are_free_until_they_are_given_back() {
    in_child(|| {
        keep_freed_pages();
        let (start, rest) = (heap(), unexplained());
        drop((rows(200_000, 504), rows(12_800, 8184)));
        let kept = heap();
        assert!(is_near(kept.in_use, start.in_use), "{kept:?}");
        assert!(is_near(kept.free - start.free, 200_000 * (512 + 24) + 100 * MIB), "{kept:?}");
        assert_unexplained(rest);

        give_back_freed_pages();
        assert!(is_near(heap().free, start.free), "{}", ALLOC.footprint());
        assert_unexplained(rest);
    });
}

#[test]
fn a_huge_block_is_in_use() {
    in_child(|| {
        let (start, rest) = (heap(), unexplained());
        let _kept = rows(1, 120 * MIB as usize);
        assert!(is_near(heap().in_use - start.in_use, 124 * MIB));
        assert_unexplained(rest);
    });
}

#[test]
fn a_mapping_that_is_not_the_allocators_stays_unexplained() {
    if is_under_tsan() {
        return eprintln!("not run: ThreadSanitizer's shadow of the mapping is resident too");
    }
    in_child(|| {
        let rest = unexplained();
        let mut mapping = memmap2::MmapMut::map_anon(100 * MIB as usize).unwrap();
        mapping.fill(1);
        assert!(is_near(unexplained(), rest + 100 * MIB), "{}", ALLOC.footprint());
    });
}

#[test]
fn the_tags_note_covers_blocks_that_each_fitted_their_class() {
    in_child(|| {
        // The tag moves each from the class of 512 bytes to that of 640: 48.8 MiB in all.
        let _kept = rows(400_000, 512);
        let text = ALLOC.footprint().to_string();
        let (_, note) = text.split_once("at most ").unwrap();
        let most: f64 = note.split_once(" MiB").unwrap().0.parse().unwrap();
        assert!((48.8..60.0).contains(&most), "{text}");
    });
}

#[test]
fn other_threads_may_allocate_start_and_end_meanwhile() {
    in_child(|| {
        let is_done = AtomicBool::new(false);
        let churn = || {
            while !is_done.load(Relaxed) {
                let work = || (rows(2000, 100), rows(20, 50_000), rows(1, 5 << 20));
                drop(thread::spawn(work).join().unwrap());
            }
        };
        let _kept = thread::spawn(|| rows(100_000, 504)).join().unwrap();
        let readings = thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(churn)));
            let readings: Vec<_> = (0..100).map(|_| ALLOC.footprint().heap).collect();
            is_done.store(true, Relaxed);
            readings
        });
        let least = 100_000 * 512;
        for heap in readings.into_iter().map(Option::unwrap) {
            assert!((least..least + 64 * MIB).contains(&heap.in_use), "{heap:?}");
            assert!(heap.free < 1024 * MIB, "{heap:?}");
        }
    });
}

#[test]
fn looking_is_not_counted() {
    use heapzones::InspectHeap;

    let (heap, stats) = heapzones::measure(|| ALLOC.inner().inspect());
    assert_eq!((heap.is_some(), stats.total), (true, 0));
}

#[test]
fn a_charge_is_not_taken_for_heap_and_a_mapped_file_has_its_row() {
    in_child(|| {
        let row = |name: &str| {
            let text = ALLOC.footprint().to_string();
            let figure = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            let figure: Vec<_> = figure.split_whitespace().take(2).collect();
            figure.concat().trim_start_matches('-').parse::<bytesize::ByteSize>().unwrap().as_u64()
        };
        let (in_use, files, rest) = (heap().in_use, row("+ file-backed"), row("+ unexplained"));
        let file = tempfile::tempfile().unwrap();
        file.set_len(100 * MIB).unwrap();
        // SAFETY: nobody else can open the file.
        let mut mapping = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
        mapping.iter_mut().step_by(4096).for_each(|byte| *byte = 1);
        let _charge = heapzones::Charge::new(1000 * MIB);
        assert!(is_near(heap().in_use, in_use), "{}", ALLOC.footprint());
        assert!(is_near(row("+ file-backed"), files + 100 * MIB), "{}", ALLOC.footprint());
        assert!(!crate::child::is_native() || is_near(row("+ unexplained"), rest));
    });
}
