//! The library's memory follows what is alive, not what has been.
//!
//! These run at a fiftieth of their full size, or at `HEAPZONES_TEST_PERCENT` of it.

use std::sync::mpsc;
use std::{env, thread};

use heapzones::{StatsScope, Zone};

use crate::child::in_child;
use crate::growth::{self, ROUNDS};
use crate::{BOUND, block, held, on_new_thread, overhead};

/// A thread may keep the records of the last 2,048 scopes whose blocks it has freed.
const STEPS_TO_SETTLE: u64 = 4000;

/// The bytes that such a thread's record and caches come to, generously.
const CACHES: u64 = 256 * 1024;

fn scaled(full_size: u64) -> u64 {
    let percent = env::var("HEAPZONES_TEST_PERCENT").map_or(2, |text| text.parse().unwrap());
    (full_size * percent / 100).max(STEPS_TO_SETTLE * 3 / 2)
}

/// Runs `step` so many times. After the first tenth, or once it has settled, the library stays flat.
fn assert_flat(steps: u64, mut step: impl FnMut()) {
    let round = (steps - STEPS_TO_SETTLE.max(steps / 10)) / ROUNDS;
    (0..steps - round * ROUNDS).for_each(|_| step());
    let (settled, end) = growth::assert_flat(round, step);
    heapzones::uncounted(|| {
        println!("measured: {steps} steps, {settled} bytes after a tenth, {end} at the end")
    });
}

#[test]
fn short_threads() {
    in_child(|| {
        let (count, zone, scope) = (scaled(100_000), Zone::named("life"), StatsScope::detached());
        assert_flat(count, || {
            drop(on_new_thread(|| zone.run(|| scope.run(|| heapzones::measure(|| block(100))))))
        });
        assert_eq!((held(zone), scope.stats().total), ((0, 100 * count), 100 * count));
        assert!(zone.stats().max <= 100 + 2 * BOUND);
    });
}

#[test]
fn scopes_in_turn() {
    in_child(|| {
        let (count, zone) = (scaled(10_000_000), Zone::named("life"));
        assert_flat(count, || {
            let (_freed_later, stats) = zone.run(|| heapzones::measure(|| block(100)));
            assert_eq!((stats.current, stats.max, stats.total), (100, 100, 100));
        });
        assert_eq!((held(zone), zone.stats().max), ((0, 100 * count), 100));
    });
}

#[test]
fn scopes_whose_blocks_another_thread_frees() {
    const BATCH: u64 = 500;
    in_child(|| {
        let (count, zone) = (scaled(10_000_000), Zone::named("life"));
        let (sender, receiver) = mpsc::sync_channel::<Vec<Vec<u8>>>(0);
        // One vector goes to and fro. New ones would add pages to the table of tags wherever the
        // allocator is slow to reuse addresses, as a memory checker's is.
        let (give_back, emptied) = mpsc::sync_channel(0);
        let consumer = thread::spawn(move || {
            for mut batch in receiver {
                batch.clear();
                give_back.send(batch).unwrap();
            }
        });
        let mut batch = Vec::new();
        assert_flat(count, || {
            let (kept, stats) = zone.run(|| heapzones::measure(|| block(100)));
            assert_eq!((stats.current, stats.total), (100, 100));
            batch.push(kept);
            if batch.len() as u64 == BATCH {
                sender.send(std::mem::take(&mut batch)).unwrap();
                batch = emptied.recv().unwrap();
            }
        });
        assert_eq!(held(zone), (0, 100 * count));
        assert!(zone.stats().max.abs_diff(100 * BATCH) <= 2 * BOUND);
        drop(sender);
        consumer.join().unwrap();
    });
}

#[test]
fn a_chain_of_scopes() {
    in_child(|| {
        let (count, first) = (scaled(1_000_000), StatsScope::detached());
        let (mut last, mut kept) = (first.clone(), Vec::new());
        assert_flat(count, || {
            last = last.run(StatsScope::new);
            kept = last.run(|| block(100));
        });
        let stats = first.stats();
        assert_eq!((stats.current, stats.max, stats.total), (100, 200, 100 * count));
        assert_eq!(last.stats().total, 100);
    });
}

#[test]
fn a_chain_of_scopes_that_the_thread_never_leaves() {
    in_child(|| {
        let (count, first) = (scaled(1_000_000), StatsScope::detached());
        let mut inside = first.enter();
        assert_flat(count, || {
            inside = StatsScope::new().enter();
            drop(block(100));
        });
        let stats = first.stats();
        assert_eq!((stats.current, stats.max, stats.total), (0, 100, 100 * count));
    });
}

/// Each step leaves 16 bytes behind in a scope of its own, somewhere below one outer scope.
fn assert_64_bytes_each(count: u64, mut step: impl FnMut(&StatsScope) -> Vec<u8>) {
    let outer = StatsScope::detached();
    let mut kept = Vec::with_capacity(count as usize);
    let mut fill = |kept: &mut Vec<_>| kept.extend((0..count).map(|_| step(&outer)));

    let before = overhead();
    fill(&mut kept);
    let full = overhead();
    println!("measured: {count} scopes, {:.1} bytes each", (full - before) as f64 / count as f64);
    assert!(full - before <= 64 * count + CACHES);
    assert_eq!(outer.stats().current, 16 * count);

    on_new_thread(|| kept.clear());
    assert_eq!(outer.stats().current, 0);
    fill(&mut kept);
    assert!(overhead() <= full + CACHES, "the first scopes' memory was not reused");
}

#[test]
fn scopes_that_each_leave_a_block() {
    in_child(|| {
        assert_64_bytes_each(scaled(2_000_000), |outer| {
            outer.run(|| heapzones::measure(|| block(16)).0)
        });
    });
}

#[test]
fn a_chain_of_scopes_that_each_leave_a_block() {
    in_child(|| {
        let mut last = None;
        assert_64_bytes_each(scaled(1_000_000), |outer| {
            let next = last.as_ref().unwrap_or(outer).run(StatsScope::new);
            last.insert(next).run(|| block(16))
        });
    });
}
