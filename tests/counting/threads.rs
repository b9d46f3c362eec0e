//! Several threads, none of which has to cooperate with a read.

use crate::{BOUND, block, scope_triple, triple};
use heapzones::{StatsScope, Zone, ZoneContext, snapshot, zone};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;

#[test]
fn a_hand_over_does_not_drift() {
    let zone = Zone::named("hand over");
    let (to_consumer, blocks) = mpsc::sync_channel::<Vec<u8>>(1);
    let (to_producer, acknowledgements) = mpsc::sync_channel(1);
    thread::scope(|threads| {
        threads.spawn(move || blocks.iter().map(drop).try_for_each(|()| to_producer.send(())));
        for _ in 0..10_000 {
            to_consumer.send(zone.run(|| block(1024))).unwrap();
            acknowledgements.recv().unwrap();
        }
        drop(to_consumer);
    });
    let (current, max, total) = triple(zone);
    assert_eq!((current, total), (0, 10_240_000));
    assert!((1024..=1024 + 2 * BOUND).contains(&max), "{max}");
}

#[test]
fn scoped_threads_are_counted_before_their_destructors_run() {
    let zone = Zone::named("scoped threads");
    thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| zone.run(|| std::mem::forget(block(100))));
        }
    });
    assert_eq!(triple(zone), (800, 800, 800));
}

#[test]
fn a_parked_worker_is_read_exactly() {
    let parent = Zone::named("parked");
    let (a, b, scope) = (parent.child("a"), parent.child("b"), StatsScope::detached());
    let barrier = Barrier::new(2);
    let seen = thread::scope(|threads| {
        threads.spawn(|| {
            let _scope = scope.enter();
            let _first = a.run(|| block(100));
            let _zone = b.enter();
            drop(block(5000));
            let _second = block(200);
            barrier.wait();
            barrier.wait();
        });
        barrier.wait();
        let in_snapshot = snapshot().get("/parked").map(|row| row.stats);
        let seen = [triple(a), triple(b), triple(parent), scope_triple(&scope)];
        let agrees = in_snapshot == Some(parent.stats());
        barrier.wait();
        (seen, agrees)
    });
    let expected = [(100, 100, 100), (200, 5000, 5200), (300, 5100, 5300), (300, 5100, 5300)];
    assert_eq!(seen, (expected, true));
}

#[test]
fn the_librarys_own_memory_is_in_no_scope() {
    let scope = StatsScope::detached();
    thread::scope(|threads| {
        threads.spawn(|| {
            scope.run(|| {
                let _zone = zone("a new zone on a new thread");
                drop((snapshot(), Zone::current().path(), heapzones::census()));
            });
        });
    });
    assert_eq!(scope.stats(), heapzones::ScopeStats::default());
}

#[test]
fn a_scope_that_moves_between_threads_keeps_an_exact_peak() {
    let (scope, mut kept) = (StatsScope::detached(), Vec::with_capacity(10));
    for _ in 0..10 {
        thread::scope(|threads| {
            threads.spawn(|| scope.run(|| kept.push((block(100), block(777)).0)));
        });
    }
    assert_eq!(scope_triple(&scope), (1000, 1777, 8770));
    assert_eq!(scope.stats().max_net, 1777);
}

/// Starting to count on a thread takes large records, which must not pass through its stack.
#[test]
fn the_smallest_stacks_are_enough() {
    let (zone, barrier) = (Zone::named("small stacks"), Barrier::new(40));
    thread::scope(|threads| {
        for _ in 0..40 {
            let work = || {
                heapzones::measure(|| zone.run(|| drop(block(10))));
                barrier.wait();
            };
            thread::Builder::new().stack_size(16 << 10).spawn_scoped(threads, work).unwrap();
        }
    });
    assert_eq!(zone.stats().total, 400);
}

#[test]
fn a_context_also_sets_the_scope_to_none() {
    let zone = Zone::named("context");
    let context = zone.run(ZoneContext::current);
    let (_kept, stats) = heapzones::measure(|| context.run(|| block(100)));
    assert_eq!((stats.total, zone.stats().total), (0, 100));
}

#[test]
fn a_racing_reader_invents_nothing() {
    const HELD: u64 = 1 << 20;
    let (zone, scope, done) =
        (Zone::named("racing"), StatsScope::detached(), AtomicBool::new(false));
    let barrier = Barrier::new(2);
    let readings: Vec<_> = thread::scope(|threads| {
        threads.spawn(|| {
            let _guards = (zone.enter(), scope.enter());
            let _held = block(HELD as usize);
            drop(block(1024));
            barrier.wait();
            while !done.load(Relaxed) {
                drop(block(1024));
                drop(zone.child("inner").run(|| block(512)));
            }
        });
        barrier.wait();
        let readings = (0..50_000).map(|_| [triple(zone), scope_triple(&scope)]).collect();
        done.store(true, Relaxed);
        readings
    });
    for pair in readings.windows(2) {
        for ((_, _, earlier_total), (current, max, total)) in pair[0].into_iter().zip(pair[1]) {
            assert!((HELD - BOUND..=max).contains(&current), "{current}");
            assert_eq!(max, HELD + 1024);
            assert!(total >= earlier_total);
        }
    }
}
