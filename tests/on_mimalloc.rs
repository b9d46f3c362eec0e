//! The footprint of a process whose allocator is mimalloc.

#![cfg(all(feature = "mimalloc", target_os = "linux"))]

#[path = "hosts/child.rs"]
mod child;
#[path = "integrations/resident.rs"]
mod resident;
#[cfg(target_os = "linux")]
#[path = "serving/waves.rs"]
mod waves;

use heapzones::ZoneAlloc;
use mimalloc::MiMalloc;
use resident::{MIB, assert_unexplained, heap, is_near, rows, unexplained};

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

fn keep_freed_pages() {
    /// `mi_option_purge_delay`, which the bindings don't name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: the option exists, and no other thread is setting one.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 3_600_000) };
    // A purge that is already due at the earlier delay would take the later pages with it.
    give_back_freed_pages();
}

fn give_back_freed_pages() {
    // SAFETY: it has no preconditions.
    unsafe { libmimalloc_sys::mi_collect(true) };
}

#[test]
fn rounding_counts_as_free_and_is_said_to() {
    child::in_child(|| {
        let before = heap();
        // 520 bytes are rounded up to 640.
        let _kept = rows(400_000, 512);
        let after = heap();
        assert!(is_near(after.free - before.free, 400_000 * 120), "{after:?}");
        assert!(ALLOC.footprint().to_string().contains("with the padding"));
    });
}

#[test]
fn an_arena_that_is_empty_again_still_counts() {
    child::in_child(|| {
        keep_freed_pages();
        let rest = unexplained();
        // Untouched, it takes up most of the first arena, which has 1 GiB.
        let filler = std::hint::black_box(Vec::<u8>::with_capacity(990 * MIB as usize));
        let resident = || ALLOC.footprint().resident.unwrap();
        let filled = resident();
        drop(rows(1, 100 * MIB as usize));
        assert!(resident() > filled + 90 * MIB);
        drop(filler);
        assert_unexplained(rest);
    });
}

/// Such as a sanitizer's, or those of a WebAssembly runtime. A search of it all would take minutes.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_vast_mapping_that_is_not_the_allocators_stays_unexplained() {
    child::in_child(|| {
        let rest = unexplained();
        let size = if child::is_native() { 32 << 40 } else { 4 << 30 };
        let mut mapping =
            memmap2::MmapOptions::new().len(size).no_reserve_swap().map_anon().unwrap();
        mapping[..100 * MIB as usize].fill(1);
        assert!(is_near(unexplained(), rest + 100 * MIB), "{}", ALLOC.footprint());
    });
}
