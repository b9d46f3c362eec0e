//! The end and the reuse of scopes, nodes and owners, while other threads pass through them.

use super::{World, assert_among, explore, live};
use crate::explore::race;
use crate::fake_thread::{Block, FakeThread};
use crate::ledger::{Budget, Scope};

/// Checks that each of these scopes has its own block of 10 bytes and no more, and ends it.
fn end_all(thread: &FakeThread, scopes: &[(&'static Scope, Block)]) {
    for &(scope, block) in scopes {
        assert_eq!(live(scope), (10, 1));
        thread.free(block);
        thread.release(scope);
    }
}

fn two_threads(world: World) -> [&'static FakeThread; 2] {
    [(); 2].map(|()| world.thread_in(world.a))
}

#[test]
fn a_late_free_credits_the_parent_once_and_the_records_next_scope_never() {
    for is_stranded in [false, true] {
        explore(2, move |world| {
            let [owner, remote] = two_threads(world);
            let parent = owner.add_scope(None);
            let (scope, block) = world.scope_with_block(owner, Some(parent), 10);
            let free =
                || if is_stranded { remote.free_by_fallback(block) } else { remote.free(block) };
            let replace = || {
                owner.release(scope);
                world.scope_with_block(owner, None, 10)
            };
            let ((), next) = race(free, replace);
            assert_eq!(live(parent), (0, 0));
            end_all(owner, &[next]);
            owner.release(parent);
            world.assert_nothing_is_left(&[owner, remote]);
        });
    }
}

#[test]
fn a_free_gets_past_ancestors_that_are_dropping_out() {
    explore(2, |world| {
        let [owner, remote] = two_threads(world);
        let outer = owner.add_scope(None);
        let middle = owner.add_scope(Some(outer));
        let (inner, block) = world.scope_with_block(owner, Some(middle), 10);
        owner.release(inner);
        let replace = || {
            owner.release(middle);
            world.scope_with_block(owner, None, 10)
        };
        let ((), next) = race(|| remote.free(block), replace);
        assert_eq!(live(outer), (0, 0));
        end_all(owner, &[next]);
        owner.release(outer);
        world.assert_nothing_is_left(&[owner, remote]);
    });
}

/// Each shortens the owner's link. The node that it led to is then reused, by a scope whose
/// counters the thread holds.
#[test]
fn two_frees_shorten_the_same_link() {
    explore(2, |world| {
        let [owner, one, other] = [(); 3].map(|()| world.thread_in(world.a));
        let outer = owner.add_scope(None);
        let middle = owner.add_scope(Some(outer));
        let inner = owner.add_scope(Some(middle));
        owner.go(world.a, 0, Some(inner));
        let blocks = [10, 20].map(|size| owner.allocate(size));
        owner.go(world.a, 0, None);
        [inner, middle].into_iter().for_each(|scope| owner.release(scope));
        owner.finish();
        let free_and_reuse = || {
            other.free(blocks[1]);
            world.scope_with_block(other, None, 10)
        };
        let ((), next) = race(|| one.free(blocks[0]), free_and_reuse);
        assert_eq!(live(outer), (0, 0));
        end_all(other, &[next]);
        one.release(outer);
        world.assert_nothing_is_left(&[one, other]);
    });
}

/// The freeing thread looks for its counters in the list of a scope that ends. The entry at which it
/// stands moves to the list of another scope, for which it does hold some.
#[test]
fn a_free_is_not_led_astray_by_counters_that_are_reused() {
    explore(1, |world| {
        let [owner, remote] = two_threads(world);
        let (scope, block) = world.scope_with_block(owner, None, 10);
        let next = world.scope_with_block(remote, None, 10);
        remote.go(world.a, 0, Some(next.0));
        let move_on = || {
            owner.release(scope);
            owner.go(world.a, 0, Some(next.0));
        };
        race(|| remote.free(block), move_on);
        [owner, remote].iter().for_each(|thread| thread.go(world.a, 0, None));
        end_all(owner, &[next]);
        world.assert_nothing_is_left(&[owner, remote]);
    });
}

#[test]
fn whoever_is_last_reclaims_a_scope_and_its_owner() {
    explore(2, |world| {
        let [owner, remote] = two_threads(world);
        let (scope, block) = world.scope_with_block(owner, None, 10);
        let free = || {
            remote.free(block);
            remote.finish();
        };
        race(free, || owner.release(scope));
        world.assert_nothing_is_left(&[owner]);
    });
}

#[test]
fn the_last_handle_finds_the_owners_that_were_opened_under_another() {
    explore(2, |world| {
        let [one, other] = two_threads(world);
        let scope = one.add_scope(None);
        scope.handles.add(1);
        let visit = || {
            one.go(world.a, 0, Some(scope));
            one.go(world.a, 0, None);
            one.release(scope);
        };
        race(visit, || other.release(scope));
        world.assert_nothing_is_left(&[one, other]);
    });
}

/// The owner's count doesn't have the block yet when the other thread gives its reference back.
#[test]
fn an_owner_outlasts_the_free_of_a_block_whose_thread_is_still_inside() {
    explore(2, |world| {
        let [owner, remote] = two_threads(world);
        let scope = owner.add_scope(None);
        owner.go(world.a, 0, Some(scope));
        let [block, kept] = [10, 20].map(|size| owner.allocate(size));
        remote.free(block);
        let leave = || {
            owner.go(world.a, 0, None);
            owner.release(scope);
        };
        race(|| remote.finish(), leave);
        owner.free(kept);
        world.assert_nothing_is_left(&[owner]);
    });
}

#[test]
fn a_parent_and_its_child_end_at_once() {
    for budget in [None, Some(1000)] {
        explore(2, move |world| {
            let [one, other] = two_threads(world);
            let outer = one.add_scope(None);
            let parent = one.add_scope(Some(outer));
            let child = one.add_scope(Some(parent));
            outer.set_budget(Budget::Soft, Some(1000));
            parent.set_budget(Budget::Soft, budget);
            one.release(outer);
            let replace = || {
                other.release(child);
                [(); 2].map(|()| other.add_scope(None))
            };
            for next in race(|| one.release(parent), replace).1 {
                assert!(!next.is_retired());
                other.release(next);
            }
            world.assert_nothing_is_left(&[one, other]);
        });
    }
}

/// `[outer, middle, inner]`, of which only `inner` has a handle. `outer` has a budget, so it lasts as
/// long as a descendant does, and `inner` still counts in `middle`.
fn line_with_a_gap(thread: &FakeThread) -> [&'static Scope; 3] {
    let outer = thread.add_scope(None);
    let middle = thread.add_scope(Some(outer));
    let inner = thread.add_scope(Some(middle));
    outer.set_budget(Budget::Hard, Some(0));
    thread.release(middle);
    thread.release(outer);
    [outer, middle, inner]
}

#[test]
fn a_budget_holds_while_two_threads_close_the_gap_below_it() {
    explore(2, |world| {
        let [one, other] = two_threads(world);
        let [.., inner] = line_with_a_gap(one);
        let node = inner.node.get().unwrap();
        let walk = |thread: &FakeThread| {
            let mut writer = thread.writer();
            let above = writer.records().pin_scope(&node.parent, Some(node)).unwrap();
            writer.records().unpin_scope(above);
        };
        race(|| walk(one), || walk(other));
        for thread in [one, other] {
            thread.go(world.a, 0, Some(inner));
            assert!(thread.try_allocate(1, None).is_none());
            thread.go(world.a, 0, None);
        }
        one.release(inner);
        world.assert_nothing_is_left(&[one, other]);
    });
}

#[test]
fn a_scope_ends_while_a_free_moves_its_link() {
    explore(2, |world| {
        let [owner, remote] = two_threads(world);
        let outer = owner.add_scope(None);
        let middle = owner.add_scope(Some(outer));
        let (inner, block) = world.scope_with_block(owner, Some(middle), 10);
        let sibling = owner.add_scope(Some(middle));
        outer.set_budget(Budget::Soft, Some(1000));
        owner.release(outer);
        let free = || {
            remote.release(middle);
            remote.free(block);
        };
        race(free, || owner.release(inner));
        assert!(!outer.is_retired(), "a budget lasts as long as any descendant");
        owner.release(sibling);
        world.assert_nothing_is_left(&[owner, remote]);
    });
}

#[test]
fn a_listed_scope_is_whole_and_ends_once() {
    explore(2, |world| {
        let [owner, lister] = two_threads(world);
        let add =
            || owner.writer().records().add_scope(None, true).inspect(|it| it.open()).unwrap();
        let old = add();
        owner.go(world.a, 0, Some(old));
        let block = owner.allocate(1000);
        owner.go(world.a, 0, None);
        owner.writer().handle_alerts();
        let replace = || {
            owner.release(old);
            add()
        };
        let list = || {
            for scope in world.ledger.slabs.listed_scopes() {
                let stats = scope.stats();
                assert_among((stats.current, stats.total), &[(1000, 1000), (0, 0)]);
                lister.release(scope);
            }
        };
        let (new, ()) = race(replace, list);
        owner.release(new);
        owner.free(block);
        world.assert_nothing_is_left(&[owner, lister]);
    });
}
