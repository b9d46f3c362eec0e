//! The census through the public API. Its switch and generations are the process's, so tests take
//! turns.

#[path = "../hosts/child.rs"]
mod child;
mod suspects;

use heapzones::{
    Count, Kind, KindRow, Zone, ZoneAlloc, ZoneContext, census, end_generation, set_census,
};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::thread;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

fn turn(name: &str) -> (MutexGuard<'static, ()>, Zone) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    set_census(true);
    (turn, Zone::named(name))
}

fn block(size: usize) -> Vec<u8> {
    std::hint::black_box(Vec::with_capacity(size))
}

fn row(zone: Zone, kind: Option<&str>) -> KindRow {
    let mut rows = census().kinds.into_iter();
    rows.find(|row| row.zone == zone.path() && row.kind.as_deref() == kind).unwrap()
}

fn bytes(counts: [Count; 8]) -> [u64; 8] {
    counts.map(|count| count.bytes)
}

#[test]
fn the_innermost_kind_labels_a_zones_own_blocks_and_travels_with_a_context() {
    let (_turn, zone) = turn("kinds");
    let (_kept, context) = zone.run(|| {
        let _outer = Kind::named("outer").enter();
        let inner = Kind::of::<u32>().run(|| block(20));
        ([block(1), inner, zone.child("below").run(|| block(300))], ZoneContext::current())
    });
    thread::spawn(move || context.run(|| drop(block(4000)))).join().unwrap();
    let outer = row(zone, Some("outer"));
    assert_eq!((outer.live.bytes, outer.total.bytes, outer.total.blocks), (1, 4001, 2));
    assert_eq!(row(zone, Some("u32")).live.bytes, 20);
    assert_eq!(row(zone.child("below"), Some("outer")).live.bytes, 300);
}

#[test]
fn size_classes_start_at_powers_of_two_and_stay_when_emptied() {
    let (_turn, zone) = turn("sizes");
    let mut blocks = zone.run(|| [1, 63, 64, 127, 128].map(block));
    zone.run(|| blocks[4].reserve_exact(1 << 20));
    let rows = census().sizes.into_iter().filter(|row| row.zone == "/sizes");
    let rows: Vec<_> = rows.map(|row| (row.min_size, row.live.bytes, row.total.blocks)).collect();
    assert_eq!(rows, [(1, 1, 1), (32, 63, 1), (64, 191, 2), (128, 0, 1), (1 << 20, 1 << 20, 1)]);
}

#[test]
fn blocks_age_until_seven_and_are_freed_at_their_age_on_any_thread() {
    let (_turn, zone) = turn("ages");
    let mut blocks = Vec::new();
    for generation in 0..10 {
        end_generation();
        blocks.push(zone.run(|| block(1 << generation)));
    }
    let ages = [512, 256, 128, 64, 32, 16, 8, 4 + 2 + 1];
    assert_eq!(bytes(row(zone, None).live_by_age), ages);
    thread::spawn(move || drop(blocks)).join().unwrap();
    let freed = row(zone, None);
    assert_eq!((bytes(freed.freed_by_age), freed.live.blocks), (ages, 0));
    assert_eq!(end_generation().generation + 1, census().generation);
    assert_eq!(bytes(row(zone, None).freed_by_age), [0; 8]);
}

#[test]
fn a_suspects_oldest_bytes_rose_three_times_running() {
    let (_turn, zone) = turn("suspects");
    let mut leaked = Vec::new();
    for generation in 0..14 {
        if generation < 5 {
            leaked.push(zone.run(|| block(10)));
        }
        // They reach age 7 in generations 7 to 11.
        let rows = end_generation().kinds;
        let growing = rows.iter().any(|row| row.zone == "/suspects" && row.growing);
        assert_eq!(growing, (9..=11).contains(&generation), "{generation}");
    }
}

#[test]
fn it_covers_what_was_allocated_while_another_thread_had_it_on() {
    let (_turn, zone) = turn("switch");
    let step = Barrier::new(2);
    let next = |size| {
        step.wait();
        step.wait();
        block(size)
    };
    let blocks = thread::scope(|scope| {
        let worker = scope.spawn(|| zone.run(|| [1, 20, 300, 4000].map(next)));
        for on in [false, true, false, true] {
            step.wait();
            set_census(on);
            step.wait();
        }
        worker.join().unwrap()
    });
    assert_eq!(row(zone, None).live.bytes, 4020);
    set_census(false);
    drop(blocks);
    let row = row(zone, None);
    assert_eq!((row.live.bytes, row.total.bytes, row.freed_by_age[0].bytes), (0, 4020, 4020));
}

#[test]
fn no_free_is_lost_or_doubled_while_generations_end() {
    let (_turn, zone) = turn("racing");
    let freed_in_generation = || {
        let rows = end_generation().kinds.into_iter().filter(|row| row.zone == "/racing");
        rows.flat_map(|row| row.freed_by_age).map(|count| count.blocks).sum::<u64>()
    };
    let churn = move || {
        let mut held = [const { Vec::new() }; 1000];
        zone.run(|| (0..50_000).for_each(|index| held[index % 1000] = block(10)));
    };
    let (workers, mut freed) = ([(); 4].map(|()| thread::spawn(churn)), 0);
    while !workers.iter().all(|worker| worker.is_finished()) {
        freed += freed_in_generation();
    }
    workers.into_iter().for_each(|worker| worker.join().unwrap());
    assert_eq!(freed + freed_in_generation(), 200_000);
    assert_eq!(bytes(row(zone, None).live_by_age), [0; 8]);
}

fn check_ages_after(name: &str, generations: u32) {
    let (_turn, zone) = turn(name);
    let old = zone.run(|| block(100));
    (0..generations).for_each(|_| drop(end_generation()));
    let _young = zone.run(|| block(1));
    assert_eq!(bytes(row(zone, None).live_by_age), [1, 0, 0, 0, 0, 0, 0, 100]);
    drop(old);
    assert_eq!(bytes(row(zone, None).freed_by_age), [0, 0, 0, 0, 0, 0, 0, 100]);
}

#[test]
fn ages_stay_right_after_a_thousand_generations() {
    check_ages_after("thousand", 1 << 10);
}

#[test]
#[ignore = "slow without optimisation"]
fn ages_stay_right_after_millions_of_generations() {
    check_ages_after("millions", 1 << 21);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn freeing_every_second_block_shows_in_the_free_lists() {
    let _turn = turn("holes");
    let holes = || {
        let lists = ALLOC.footprint().heap.unwrap().free_lists;
        lists.iter().map(|list| list.free.blocks).sum::<u64>()
    };
    let mut blocks: Vec<_> = (0..20_000).map(|_| vec![1u8; 600]).collect();
    if ALLOC.footprint().heap.is_none_or(|heap| heap.in_use < 20_000 * 600) {
        eprintln!("skipped: a sanitizer has replaced glibc's malloc");
        return;
    }
    let before = holes();
    blocks.iter_mut().step_by(2).for_each(|block| *block = Vec::new());
    // A few stay in the thread's cache or merge with a neighbour.
    assert!(holes() > before + 9000);
}
