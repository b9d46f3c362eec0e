//! An account's `max`: the highs that are still open, and what readers have reported.

use super::{BOUND, assert_among, assert_within, explore};
use crate::explore::{race, race_of_three};
use crate::ledger::Scope;
use crate::ledger::counters::highest::highest;

/// The part of a scope's reading that finds its `max`.
fn max_of(scope: &Scope) -> u64 {
    highest(&scope.owned, scope.counters().map(|it| it.owned.peaks()), 0, 0, || true)
}

#[test]
fn a_high_is_found_while_it_leaves_the_batch() {
    explore(2, |world| {
        let thread = world.thread_in(world.parent);
        thread.free(thread.allocate(50));
        let read = || [world.parent, world.root].map(|zone| world.stats(zone).max);
        assert_eq!(race(|| thread.writer().report_to_peak(), read).1, [50, 50]);
    });
}

#[test]
fn a_zones_high_is_found_while_its_thread_leaves() {
    explore(2, |world| {
        let thread = world.thread_in(world.a);
        thread.free(thread.allocate(50));
        let ((), stats) = race(|| thread.go(world.root, 0, None), || world.stats(world.root));
        assert_eq!(stats.max, 50);
    });
}

#[test]
fn a_high_deep_inside_a_scope_is_found_while_its_thread_leaves() {
    for is_to_the_top in [false, true] {
        explore(3, move |world| {
            let thread = world.thread_in(world.root);
            let outer = thread.add_scope(None);
            let child = thread.add_scope(Some(outer));
            let inner = thread.add_scope(Some(thread.add_scope(Some(child))));
            thread.go(world.root, 0, Some(inner));
            thread.free(thread.allocate(60));
            let target = if is_to_the_top { outer } else { child };
            assert_eq!(race(|| thread.go(world.root, 0, Some(target)), || max_of(outer)).1, 60);
        });
    }
}

#[test]
fn a_scopes_high_is_found_while_its_thread_goes_elsewhere() {
    for is_to_a_child in [false, true] {
        explore(2, move |world| {
            let thread = world.thread_in(world.root);
            let scope = thread.add_scope(None);
            let next = thread.add_scope(Some(scope).filter(|_| is_to_a_child));
            thread.go(world.root, 0, Some(scope));
            thread.free(thread.allocate(50));
            assert_eq!(race(|| thread.go(world.root, 0, Some(next)), || max_of(scope)).1, 50);
        });
    }
}

#[test]
fn a_free_of_a_siblings_block_neither_hides_a_scopes_peak_nor_raises_it() {
    explore(2, |world| {
        let thread = world.thread_in(world.a);
        // Neither the zone nor the process has a new peak after this.
        thread.free(thread.allocate(100));
        let parent = thread.add_scope(None);
        let (_, old) = world.scope_with_block(thread, Some(parent), 20);
        thread.go(world.a, 0, Some(thread.add_scope(Some(parent))));
        thread.free(thread.allocate(50));
        let go_on = || {
            thread.free(old);
            thread.allocate(60);
        };
        assert_eq!((race(go_on, || max_of(parent)).1, max_of(parent)), (70, 70));
    });
}

#[test]
fn a_high_from_elsewhere_makes_no_peak() {
    explore(2, |world| {
        let thread = world.thread_in(world.a);
        thread.free(thread.allocate(10));
        let away_and_back = || {
            thread.go(world.b, 0, None);
            thread.free(thread.allocate(50));
            thread.go(world.a, 0, None);
        };
        assert_eq!(race(away_and_back, || world.stats(world.a)).1.max, 10);
    });
}

#[test]
fn a_free_of_another_owners_block_neither_hides_a_peak_nor_raises_it() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        // Neither the process nor `b` has a new peak after this.
        thread.free(thread.allocate(100));
        thread.go(world.b, 0, None);
        thread.free(thread.allocate(50));
        thread.go(world.a, 0, None);
        let old = thread.allocate(20);
        thread.go(world.b, 0, None);
        thread.free(thread.allocate(50));
        // The parent goes 20, 70, 20, 0, 60.
        let go_on = || {
            thread.free(old);
            thread.allocate(60);
        };
        assert_eq!(race(go_on, || world.stats(world.parent)).1.max, 70);
        assert_eq!(world.stats(world.parent).max, 70);
    });
}

#[test]
fn a_free_of_another_kinds_block_does_not_hide_the_zones_peak() {
    explore(2, |world| {
        let thread = world.thread_in(world.b);
        // No zone above `a` has a new peak after this.
        thread.free(thread.allocate(100));
        thread.go(world.a, 0, None);
        let old = thread.allocate(20);
        thread.go(world.a, 1, None);
        thread.free(thread.allocate(50));
        assert_eq!(race(|| thread.free(old), || world.stats(world.a)).1.max, 70);
    });
}

#[test]
fn a_peak_is_neither_lost_nor_raised_while_its_balance_is_published() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        let block = thread.allocate(200);
        let replace = || {
            thread.free(block);
            thread.allocate(150);
        };
        assert_eq!(race(replace, || world.stats(world.root)).1.max, 200);
    });
}

/// The root goes 300, 400, 300, 1300, 1000. The thread learns of the other's block as it publishes.
#[test]
fn an_old_high_is_not_added_to_a_new_view_of_the_others() {
    explore(2, |world| {
        let [thread, other] = [(); 2].map(|()| world.thread_in(world.root));
        let block = thread.allocate(300);
        thread.free(thread.allocate(100));
        other.allocate(1000);
        assert_eq!(race(|| thread.free(block), || world.stats(world.root)).1.max, 1300);
    });
}

/// As above, in the parent of the scope that the thread is in.
#[test]
fn an_old_high_inside_a_scope_is_not_added_to_a_new_view_of_the_others() {
    explore(2, |world| {
        let [thread, other] = [(); 2].map(|()| world.thread_in(world.root));
        let outer = thread.add_scope(None);
        thread.go(world.root, 0, Some(thread.add_scope(Some(outer))));
        let block = thread.allocate(300);
        thread.free(thread.allocate(100));
        other.go(world.root, 0, Some(outer));
        other.allocate(1000);
        assert_eq!(race(|| thread.free(block), || max_of(outer)).1, 1300);
    });
}

#[test]
fn a_high_inside_a_scope_is_found_during_a_flush() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        let outer = thread.add_scope(None);
        thread.go(world.root, 0, Some(thread.add_scope(Some(outer))));
        let block = thread.allocate(300);
        thread.free(thread.allocate(100));
        assert_eq!(race(|| thread.free(block), || max_of(outer)).1, 400);
    });
}

/// Neither thread sees the other's block, so only a reader finds the two together.
#[test]
fn a_max_that_was_reported_never_falls() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        one.allocate(30);
        let read = || world.stats(world.root).max;
        let come_and_go = || [40, 50].map(|size| other.free(other.allocate(size)));
        let (_, first, second) = race_of_three(come_and_go, read, read);
        assert_within(read(), first.max(second)..=80);
    });
}

/// The thread's view of the other's block is old, and it drops that when it publishes.
#[test]
fn a_scopes_max_that_was_reported_never_falls() {
    explore(2, |world| {
        let [thread, other] = [(); 2].map(|()| world.thread_in(world.a));
        let (scope, block) = world.scope_with_block(other, None, 1000);
        thread.go(world.a, 0, Some(scope));
        other.free(block);
        let work = || [50, 300].map(|size| thread.free(thread.allocate(size)));
        let (_, racing) = race(work, || max_of(scope));
        assert_within(max_of(scope), racing..=1000 + 2 * BOUND);
    });
}

#[test]
fn large_blocks_of_two_threads_add_up() {
    explore(2, |world| {
        let [one, other] = [world.a, world.b].map(|zone| world.thread_in(zone));
        let (first, second) = race(|| one.allocate(1000), || other.allocate(2000));
        one.free(first);
        other.free(second);
        assert_eq!(world.stats(world.parent).max, 3000);
    });
}

#[test]
fn large_blocks_that_never_met_make_no_peak_together() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        let block = one.allocate(2000);
        other.allocate(1000);
        let in_turn = || {
            one.free(block);
            other.allocate(2000);
        };
        let ((), racing) = race(in_turn, || world.stats(world.root));
        for max in [racing.max, world.stats(world.root).max] {
            assert_within(max, 3000 - 2 * BOUND..=3000 + 2 * BOUND);
        }
    });
}

#[test]
fn the_exact_allocator_has_the_peak_of_some_order_of_the_events() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.exact_thread_in(world.root));
        let old = one.allocate(10);
        let shrink = || one.try_allocate(3, Some(old));
        race(shrink, || other.free(other.allocate(25)));
        assert_among(world.stats(world.root).max, &[25, 28, 35]);
    });
}
