//! Threads' counters for a scope: who holds them, and what a reader finds in them.

use super::{assert_within, explore, live};
use crate::explore::race;
use crate::fake_thread::FakeThread;

#[test]
fn a_scope_gets_nothing_of_what_its_thread_does_after_leaving() {
    explore(2, |world| {
        let thread = world.thread_in(world.a);
        let scope = thread.add_scope(None);
        thread.go(world.a, 0, Some(scope));
        thread.allocate(10);
        let leave = || {
            thread.go(world.a, 0, None);
            thread.allocate(30);
        };
        let ((), stats) = race(leave, || scope.stats());
        assert_eq!((stats.current, stats.total, stats.total_blocks), (10, 10, 1));
        assert_eq!((stats.net, stats.max, stats.max_net), (10, 10, 10));
    });
}

#[test]
fn a_scopes_reader_does_not_add_up_blocks_that_never_met() {
    for producer in 0..2 {
        explore(2, move |world| {
            let threads = [(); 2].map(|()| world.thread_in(world.a));
            let scope = threads[0].add_scope(None);
            threads.iter().for_each(|thread| thread.go(world.a, 0, Some(scope)));
            let block = threads[producer].allocate(50);
            let in_turn = || {
                threads[1 - producer].free(block);
                threads[producer].allocate(40);
            };
            let ((), stats) = race(in_turn, || scope.stats());
            assert!(stats.current <= 50 && stats.net <= 50, "{stats:?}");
        });
    }
}

#[test]
fn free_counters_go_to_one_of_two_threads() {
    explore(2, |world| {
        let [first, one, other] = [(); 3].map(|()| world.thread_in(world.a));
        let (scope, block) = world.scope_with_block(first, None, 10);
        first.finish();
        let visit = |thread: &FakeThread, size| {
            thread.go(world.a, 0, Some(scope));
            thread.allocate(size)
        };
        let (second, third) = race(|| visit(one, 20), || visit(other, 30));
        assert_eq!(live(scope), (60, 3));
        [block, second, third].into_iter().for_each(|block| one.free(block));
        [one, other].iter().for_each(|thread| thread.go(world.a, 0, None));
        one.release(scope);
        world.assert_nothing_is_left(&[one, other]);
    });
}

/// The child's counters, which the reader was about to look into, go on to another thread and scope.
#[test]
fn a_reader_takes_no_high_from_counters_that_have_been_reused() {
    explore(2, |world| {
        let [thread, other] = [(); 2].map(|()| world.thread_in(world.a));
        other.allocate(60);
        let scope = thread.add_scope(None);
        let child = thread.add_scope(Some(scope));
        thread.go(world.a, 0, Some(child));
        thread.free(thread.allocate(10));
        let reuse = || {
            thread.go(world.a, 0, Some(scope));
            thread.release(child);
            thread.writer().records().give_all();
            other.go(world.a, 0, Some(other.add_scope(None)));
        };
        assert_eq!(race(reuse, || scope.stats()).1.max, 10);
    });
}

#[test]
fn threads_that_open_an_owner_at_once_share_it() {
    explore(1, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.a));
        let scope = one.add_scope(None);
        let visit = |thread: &FakeThread| {
            thread.go(world.a, 0, Some(scope));
            let block = thread.allocate(10);
            thread.go(world.a, 0, None);
            block
        };
        let (first, second) = race(|| visit(one), || visit(other));
        assert_eq!(live(scope), (20, 2));
        one.release(scope);
        one.free(second);
        other.free(first);
        world.assert_nothing_is_left(&[one, other]);
    });
}

#[test]
fn the_exact_allocator_counts_a_block_once_that_is_published_while_a_thread_enters() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.exact_thread_in(world.root));
        let scope = one.add_scope(None);
        one.go(world.root, 0, Some(scope));
        race(|| one.allocate(10), || other.go(world.root, 0, Some(scope)));
        assert_eq!((scope.stats().max, scope.stats().max_net), (10, 10));
    });
}

/// The first free may be found before it is published, which must leave no room to miss the second.
#[test]
fn the_exact_allocator_sees_each_free_after_one_that_is_published_while_a_thread_enters() {
    explore(2, |world| {
        let [outside, inside] = [(); 2].map(|()| world.exact_thread_in(world.root));
        let scope = outside.add_scope(None);
        outside.go(world.root, 0, Some(scope));
        let [first, second] = [10, 5].map(|size| outside.allocate(size));
        outside.go(world.root, 0, None);
        race(|| outside.free(first), || inside.go(world.root, 0, Some(scope)));
        outside.free(second);
        inside.allocate(100);
        assert_eq!(scope.stats().max, 100);
    });
}

#[test]
fn the_only_thread_of_a_scope_reads_it_while_a_second_comes() {
    explore(3, |world| {
        let [first, second] = [(); 2].map(|()| world.thread_in(world.root));
        let scope = first.add_scope(None);
        first.go(world.root, 0, Some(scope));
        first.allocate(10);
        let visit = || {
            second.go(world.root, 0, Some(scope));
            second.free_by_fallback(second.allocate(1000));
        };
        let ((), stats) = race(visit, || scope.stats_for(first.batch()));
        // A read that has met the second thread may fall short, within the bound.
        assert_within(stats.current, if stats.max == 10 { 10..=10 } else { 0..=1010 });
        assert_eq!([first, second].map(|it| scope.stats_for(it.batch())), [scope.stats(); 2]);
    });
}

#[test]
fn racing_updates_of_arenas_add_up() {
    explore(2, |world| {
        let scope = world.thread_in(world.a).add_scope(None);
        race(|| scope.arenas[0].add(10), || scope.arenas[0].add(20));
        assert_eq!(scope.stats().arena_used, 30);
    });
}
