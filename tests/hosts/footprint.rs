//! The footprint of a real process.

use std::hint::black_box;

use heapzones::Zone;

use crate::child::in_child;
use crate::{ALLOC, block};

#[test]
fn every_live_block_has_its_row_and_its_tag() {
    in_child(|| {
        let zone = Zone::named("rows");
        let mut kept = Vec::with_capacity(2000);
        kept.extend((0..1000).map(|_| zone.run(|| block(100))));
        kept.extend((0..500).map(|_| heapzones::uncounted(|| block(40))));
        let full = ALLOC.footprint();
        kept.clear();
        let empty = ALLOC.footprint();
        // The test harness's thread may hold a few blocks, and so does `full`.
        assert!((full.requested - empty.requested).abs_diff(100_000) < 2000);
        assert!((full.tags - empty.tags).abs_diff(8 * 1500) < 200);
        assert_eq!(full.uncounted - empty.uncounted, 20_000);
    });
}

#[test]
fn taking_a_footprint_is_not_counted() {
    in_child(|| {
        let (footprint, stats) = heapzones::measure(|| ALLOC.footprint());
        assert_eq!((stats.total, stats.net), (0, 0));
        assert!(footprint.overhead > 0);
    });
}

#[test]
fn touched_pages_show_in_the_resident_size() {
    const SIZE: u64 = 64 << 20;
    in_child(|| {
        let before = ALLOC.footprint().resident;
        let _kept = black_box(vec![1_u8; SIZE as usize]);
        match before.zip(ALLOC.footprint().resident) {
            Some((before, after)) => assert!(after - before > SIZE * 9 / 10),
            // An emulator may not tell.
            None => assert!(!cfg!(target_os = "linux") || !crate::child::runner().is_empty()),
        }
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn holes_show_in_the_free_lists_of_any_arena() {
    use heapzones::InspectHeap;

    in_child(|| {
        let mut kept: Vec<_> = crate::on_new_thread(|| (0..2000).map(|_| block(2000)).collect());
        let Some(before) = ALLOC.inner().inspect() else {
            // A checker has replaced `malloc`. Unlike glibc's, it doesn't round sizes up.
            // SAFETY: the block is live, and is from `malloc`.
            let usable = unsafe { libc::malloc_usable_size(block(1).as_mut_ptr().cast()) };
            return assert_eq!(usable, 1 + 8);
        };
        kept.iter_mut().step_by(2).for_each(|hole| *hole = Vec::new());
        let after = ALLOC.inner().inspect().unwrap();

        // glibc adds a word to the 2,000 bytes and their tag, and rounds up to 16.
        let holes = 1000 * 2016;
        assert!(before.in_use >= 2 * holes);
        assert!((before.in_use - after.in_use).abs_diff(holes) < holes / 20);
        let lists = after.free_lists.iter();
        let fitting = lists.filter(|list| (list.min_size..=list.max_size).contains(&2016));
        assert!(fitting.map(|list| list.free.blocks).sum::<u64>() > 950);
    });
}
