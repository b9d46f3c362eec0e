//! The footprint of a process whose allocator is jemalloc.

#![cfg(all(feature = "jemalloc", target_os = "linux"))]

#[path = "hosts/child.rs"]
mod child;
#[path = "integrations/resident.rs"]
mod resident;
#[cfg(target_os = "linux")]
#[path = "serving/waves.rs"]
mod waves;

use heapzones::ZoneAlloc;
use resident::{heap, is_near, rows};
use std::ffi::CString;
use std::ptr::null_mut;
use tikv_jemalloc_sys::mallctl;
use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<Jemalloc> = ZoneAlloc::new(Jemalloc);

/// Sets how long this thread's arena keeps freed pages.
fn set_decay(mut milliseconds: isize) {
    let (mut arena, mut length) = (0_u32, size_of::<u32>());
    let (old, new) = ((&raw mut arena).cast(), (&raw mut milliseconds).cast());
    // SAFETY: each name ends in a zero, and each value has the length that is passed with it.
    unsafe {
        assert_eq!(mallctl(c"thread.arena".as_ptr(), old, &mut length, null_mut(), 0), 0);
        let name = CString::new(format!("arena.{arena}.dirty_decay_ms")).unwrap();
        assert_eq!(mallctl(name.as_ptr(), null_mut(), null_mut(), new, size_of::<isize>()), 0);
    }
}

fn keep_freed_pages() {
    set_decay(-1);
}

fn give_back_freed_pages() {
    set_decay(0);
}

#[test]
fn blocks_are_in_use_at_the_size_of_their_class() {
    child::in_child(|| {
        let before = heap();
        // 520 bytes are rounded up to 640, and the outer vector has 24 for each.
        let _kept = rows(400_000, 512);
        assert!(is_near(heap().in_use - before.in_use, 400_000 * (640 + 24)));
    });
}

#[test]
fn holes_are_listed_by_class() {
    child::in_child(|| {
        let mut kept = rows(100_000, 504);
        kept.iter_mut().step_by(2).for_each(|row| *row = Vec::new());
        let lists = heap().free_lists;
        let list = lists.iter().find(|list| (list.min_size, list.max_size) == (512, 512)).unwrap();
        // The thread's cache has some of them.
        assert!(list.free.blocks.abs_diff(50_000) < 500, "{list:?}");
        assert_eq!(list.free.bytes, 512 * list.free.blocks);
    });
}
