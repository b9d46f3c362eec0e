#![cfg(feature = "rayon")]

use crate::{block, spend};
use heapzones::{Kind, StatsScope, Zone, ZoneContext, ZoneParallelExt, phase};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ITEMS: usize = 10_000;

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// A zone, and a context of it with a scope of its own.
fn place(name: &str) -> (Zone, ZoneContext) {
    let zone = Zone::named(name);
    (zone, StatsScope::new().run(|| zone.run(ZoneContext::current)))
}

fn numbers() -> rayon::range::Iter<usize> {
    (0..ITEMS).into_par_iter()
}

/// Runs a chain that must spend 10 bytes an item in the context, and nothing else.
#[track_caller]
fn check_chain(name: &str, chain: impl FnOnce(ZoneContext) + Send) {
    let (zone, scope) = (Zone::named("chains").child(name), StatsScope::new());
    let context = scope.run(|| zone.run(ZoneContext::current));
    let pool = pool(4);
    pool.install(|| chain(context));
    let expected = 10 * ITEMS as u64;
    assert_eq!((zone.stats().total, scope.stats().total), (expected, expected));
    assert_eq!(pool.broadcast(|_| Zone::current()), [Zone::root(); 4]);
}

#[test]
fn work_goes_missing_without_a_context() {
    let zone = Zone::named("missing");
    let pool = pool(2);
    // The first job makes the pool's queue allocate.
    pool.install(|| ());
    zone.run(|| pool.install(|| numbers().for_each(|_| spend(10))));
    assert_eq!(zone.stats().total, 0);
}

#[test]
fn indexed_chains_are_charged_to_the_byte() {
    check_chain("for_each", |it| numbers().in_context(it).for_each(|_| spend(10)));
    check_chain("enumerate", |it| {
        numbers().in_context(it).enumerate().for_each(|(index, item)| {
            assert_eq!(index, item);
            spend(10);
        })
    });
    check_chain("map, rev", |it| numbers().in_context(it).map(|_| spend(10)).rev().for_each(drop));
    check_chain("zip", |it| numbers().in_context(it).zip(numbers()).for_each(|_| spend(10)));
    check_chain("single items", |it| {
        numbers().in_context(it).map(|_| spend(10)).with_max_len(1).for_each(drop)
    });
    check_chain("one chunk", |it| {
        numbers().in_context(it).with_min_len(ITEMS).for_each(|_| spend(10))
    });
}

#[test]
fn unindexed_chains_are_charged_to_the_byte() {
    check_chain("bridge", |it| (0..ITEMS).par_bridge().in_context(it).for_each(|_| spend(10)));
    check_chain("filter", |it| {
        let even = (0..2 * ITEMS).into_par_iter().filter(|number| number % 2 == 0);
        even.in_context(it).for_each(|_| spend(10))
    });
    check_chain("words", |it| {
        "word ".repeat(ITEMS).par_split_whitespace().in_context(it).for_each(|_| spend(10))
    });
    check_chain("flat_map_iter", |it| {
        let hundreds = (0..ITEMS / 100).into_par_iter().in_context(it);
        hundreds.flat_map_iter(|_| 0..100).for_each(|_| spend(10))
    });
}

#[test]
fn items_keep_their_order_and_number() {
    let (_, context) = place("order");
    let expected: Vec<_> = (0..ITEMS).collect();
    let wrapped = numbers().in_context(context);
    assert_eq!((wrapped.len(), wrapped.opt_len()), (ITEMS, Some(ITEMS)));
    assert_eq!(wrapped.clone().collect::<Vec<_>>(), expected);
    assert_eq!(wrapped.clone().filter(|_| true).collect::<Vec<_>>(), expected);
    assert!(wrapped.clone().rev().eq(numbers().rev()));
    assert_eq!(wrapped.clone().skip(7).step_by(10).count(), ITEMS / 10);
    assert_eq!(wrapped.take(0).count(), 0);
}

#[test]
fn initialisers_folds_and_reductions_are_inside() {
    let (zone, context) = place("reduce");
    let calls = AtomicUsize::new(0);
    let call = |value: usize| {
        calls.fetch_add(1, Relaxed);
        spend(10);
        value
    };
    let sum = pool(4).install(|| {
        numbers()
            .in_context(context)
            .map_init(|| call(0), |_, item| call(item))
            .fold(|| call(0), |sum, item| call(sum + item))
            .reduce(|| call(0), |left, right| call(left + right))
    });
    assert_eq!(sum, ITEMS * (ITEMS - 1) / 2);
    assert_eq!(zone.stats().total, 10 * calls.into_inner() as u64);
}

#[test]
fn each_closure_belongs_to_the_context_before_it() {
    let ((first, one), (second, two)) = (place("first"), place("second"));
    let chain = numbers()
        .inspect(|_| spend(1))
        .in_context(one.clone())
        .inspect(|_| spend(10))
        .in_context(two.clone())
        .inspect(|_| spend(100));
    let totals = || [first, second].map(|zone| zone.stats().total as usize / ITEMS);
    let pool = pool(4);

    pool.install(|| chain.clone().for_each(drop));
    assert_eq!(totals(), [10, 100]);
    pool.install(|| chain.enumerate().for_each(drop));
    assert_eq!(totals(), [20, 200]);

    let left = numbers().in_context(one).map(|_| spend(10));
    let right = numbers().in_context(two).map(|_| spend(100));
    pool.install(|| left.zip(right).for_each(drop));
    assert_eq!(totals(), [30, 300]);
}

#[test]
fn items_that_own_memory_are_not_held_back() {
    let (source, (_, context)) = (Zone::named("owned items"), place("owned sink"));
    let blocks = numbers().map(|_| source.run(|| block(100)));
    pool(1).install(|| blocks.in_context(context).for_each(drop));
    assert_eq!(source.stats().max, 100);
}

#[test]
fn a_search_that_stops_early_fetches_little_more() {
    let fetched = AtomicUsize::new(0);
    let source = numbers().inspect(|_| _ = fetched.fetch_add(1, Relaxed));
    let search = source.in_context(place("search").1);
    assert_eq!(pool(1).install(|| search.find_first(|&item| item == 20)), Some(20));
    assert!(fetched.into_inner() <= 2 * 21);
}

#[test]
fn a_phase_sees_the_work_that_it_hands_out() {
    let pool = pool(4);
    pool.install(|| ());
    let running = phase("handing out");
    let context = ZoneContext::current();
    pool.install(|| numbers().in_context(context).for_each(|_| spend(1000)));
    assert_eq!(running.finish().stats.total, 1000 * ITEMS as u64);
}

#[test]
fn the_kind_travels_too() {
    heapzones::set_census(true);
    let context = Kind::named("tile").run(|| place("kinds").1);
    numbers().in_context(context).for_each(|_| spend(10));
    let census = heapzones::census();
    let row = census.kinds.iter().find(|row| row.zone == "/kinds").unwrap();
    assert_eq!((row.kind.as_deref(), row.total.blocks), (Some("tile"), ITEMS as u64));
}

#[test]
fn a_job_stolen_by_a_waiting_worker_is_charged_to_its_own_context() {
    let ((waiting, outer), (stolen, inner)) = (place("waiting"), place("stolen"));
    let (pool, both) = (pool(2), Barrier::new(2));
    let hand_back = || {
        both.wait();
        // This worker stays at the barrier, so only the one waiting in `join` can take the job.
        let job = || {
            assert_eq!(Zone::current(), waiting);
            numbers().in_context(inner).for_each(|_| spend(10));
            assert_eq!(Zone::current(), waiting);
            both.wait();
        };
        rayon::join(|| both.wait(), job);
    };
    pool.install(|| outer.run(|| rayon::join(|| both.wait(), hand_back)));
    assert_eq!(stolen.stats().total, 10 * ITEMS as u64);
    // Rayon's first steal on a thread allocates a little.
    assert!(waiting.stats().total < ITEMS as u64);
}

#[test]
fn a_panic_leaves_the_workers_outside() {
    let (pool, (_, context)) = (pool(2), place("panicking"));
    let work = || numbers().in_context(context).for_each(|item| assert_ne!(item, 77));
    assert!(catch_unwind(AssertUnwindSafe(|| pool.install(work))).is_err());
    assert_eq!(pool.broadcast(|_| Zone::current()), [Zone::root(); 2]);
}
