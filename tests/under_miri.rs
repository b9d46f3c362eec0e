//! What a host's tests find under Miri. `.ci/targets miri_cfg` runs this without Miri itself.

#![cfg(miri)]

#[path = "support/recording.rs"]
mod recording;

use recording::{LAST_SIZE, Recording};
use std::hint::black_box;

use heapzones::{Zone, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc<Recording> = ZoneAlloc::new(Recording);

#[test]
fn blocks_have_no_tag_and_are_not_counted() {
    let zone = Zone::named("work");
    let mut block = zone.run(|| black_box(Vec::<u8>::with_capacity(10)));
    assert_eq!(LAST_SIZE.get(), 10);
    block.reserve_exact(20);
    drop(black_box(block));
    assert_eq!(LAST_SIZE.get(), 20);
    drop(black_box(vec![0_u8; 30]));
    assert_eq!(LAST_SIZE.get(), 30);
    assert_eq!((zone.stats().total, heapzones::is_installed()), (0, false));
}

#[test]
fn assertions_and_the_exit_guard_hold_no_host_up() {
    let _report = heapzones::report_on_exit();
    let _run = heapzones::phase("test");
    let work = || black_box(vec![1_u8; 100]).len();
    assert_eq!(heapzones::assert_no_alloc(work), 100);
    assert_eq!(heapzones::assert_no_heap(work), 100);
    assert_eq!(heapzones::assert_max_bytes(0, work), 100);
}
