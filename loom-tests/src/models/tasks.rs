//! A scope that moves between threads keeps an exact peak, whatever its last thread does next.

use super::{BOUND, assert_among, assert_within, explore};
use crate::explore::race;
use crate::sync::Ordering::Relaxed;

/// The last thread is still parked in the scope.
#[test]
fn a_task_keeps_an_exact_peak_while_its_last_thread_does_other_work() {
    for is_in_another_scope in [false, true] {
        explore(2, move |world| {
            let [last, next] = [(); 2].map(|()| world.thread_in(world.a));
            let another = is_in_another_scope.then(|| last.add_scope(None));
            let scope = last.add_scope(None);
            last.go(world.a, 0, Some(scope));
            last.allocate(50);
            last.go(world.a, 0, None);
            let work = || {
                last.go(world.a, 0, another);
                last.allocate(7);
            };
            let poll = || {
                next.go(world.a, 0, Some(scope));
                next.allocate(20);
                next.free(next.allocate(10));
                next.go(world.a, 0, None);
            };
            race(work, poll);
            assert_eq!((scope.stats().max, scope.stats().max_net), (80, 80));

            last.go(world.a, 0, Some(scope));
            last.free(last.allocate(30));
            assert_eq!((scope.stats().max, scope.stats().max_net), (100, 100));
        });
    }
}

#[test]
fn a_thread_that_enters_as_another_leaves_knows_all_or_finds_the_scope_concurrent() {
    explore(2, |world| {
        let [last, next] = [(); 2].map(|()| world.thread_in(world.a));
        let scope = last.add_scope(None);
        last.go(world.a, 0, Some(scope));
        let leave = || {
            last.allocate(50);
            last.go(world.a, 0, None);
        };
        race(leave, || next.go(world.a, 0, Some(scope)));
        next.allocate(20);
        next.free(next.allocate(10));
        next.go(world.a, 0, None);
        let is_concurrent = scope.is_concurrent.load(Relaxed);
        assert_within(scope.stats().max, if is_concurrent { 70..=80 } else { 80..=80 });

        // It is still parked there.
        last.go(world.a, 0, Some(scope));
        last.free(last.allocate(30));
        assert_within(scope.stats().max, if is_concurrent { 80..=100 } else { 100..=100 });
    });
}

/// The task's next poll gets its own counters, or those that the last thread is giving up.
#[test]
fn a_task_that_moves_keeps_an_exact_peak_while_its_last_thread_ends() {
    explore(2, |world| {
        let [last, next] = [(); 2].map(|()| world.thread_in(world.a));
        let (scope, _) = world.scope_with_block(last, None, 50);
        let poll = || {
            next.go(world.a, 0, Some(scope));
            next.free(next.allocate(30));
        };
        race(|| last.finish(), poll);
        let stats = scope.stats();
        assert_eq!((stats.current, stats.max, stats.max_net), (50, 80, 80));
    });
}

/// The third thread takes the counters that the first has given up, and publishes what they hold.
/// Its free is outside the scope, so only the net must be exact.
#[test]
fn a_task_that_moves_keeps_an_exact_net_while_old_counters_change_hands() {
    explore(2, |world| {
        let [last, next, third] = [(); 3].map(|()| world.thread_in(world.a));
        let (scope, block) = world.scope_with_block(next, None, 1);
        last.go(world.a, 0, Some(scope));
        last.allocate(50);
        last.finish();
        let poll = || {
            next.go(world.a, 0, Some(scope));
            next.free(next.allocate(30));
            next.free(next.allocate(300));
        };
        race(|| third.free(block), poll);
        assert_eq!(scope.stats().max_net, 351);
        assert_within(scope.stats().max, 350..=351 + BOUND);
    });
}

/// The thread's old counters are free, and both may try to take them.
#[test]
fn the_only_thread_that_allocates_keeps_an_exact_peak_while_another_takes_its_counters() {
    explore(2, |world| {
        let [worker, visitor] = [(); 2].map(|()| world.thread_in(world.a));
        let (scope, _) = world.scope_with_block(worker, None, 50);
        worker.finish();
        worker.restart();
        let work = || {
            worker.go(world.a, 0, Some(scope));
            worker.free(worker.allocate(300));
        };
        race(|| visitor.go(world.a, 0, Some(scope)), work);
        assert_eq!((scope.stats().max, scope.stats().max_net), (350, 350));
    });
}

/// The worker loses its counters, and takes some whose last thread saw it hold 50 bytes more.
#[test]
fn counters_that_are_reassigned_forget_what_their_last_thread_saw() {
    explore(1, |world| {
        let [worker, first, second] = [(); 3].map(|()| world.thread_in(world.a));
        let (scope, block) = world.scope_with_block(worker, None, 50);
        worker.go(world.a, 0, Some(scope));
        let charge = worker.writer().add_charge(1, false);
        worker.go(world.a, 0, None);
        first.go(world.a, 0, Some(scope));
        worker.free(block);
        worker.finish();
        worker.restart();
        second.go(world.a, 0, Some(scope));
        first.finish();
        assert!(worker.writer().grow_charge(charge, 300, false).unwrap().is_ok());
        assert_eq!(scope.stats().max, 301);
    });
}

#[test]
fn a_reader_finds_a_moving_task_whole() {
    explore(2, |world| {
        let [last, next] = [(); 2].map(|()| world.thread_in(world.a));
        next.allocate(7);
        let (scope, _) = world.scope_with_block(last, None, 50);
        last.finish();
        let poll = || {
            next.go(world.a, 0, Some(scope));
            next.allocate(30);
        };
        let ((), stats) = race(poll, || scope.stats());
        assert_among(stats.current, &[50, 80]);
        assert_among(stats.total, &[50, 80]);
        assert_among(stats.max, &[50, 80]);
        assert_eq!(scope.stats().max, 80);
    });
}
