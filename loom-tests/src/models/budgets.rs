//! Admission under hard budgets, and the trips of scopes.

use super::{assert_among, explore};
use crate::explore::race;
use crate::fake_thread::FakeThread;
use crate::ledger::{Budget, Scope};

#[test]
fn two_large_requests_cannot_both_take_the_last_room() {
    explore(2, |world| {
        world.ledger.set_zone_budget(world.parent, Budget::Hard, Some(1500));
        // Threads that only idle in the zone widen no limit.
        let [one, other, ..] = [(); 6].map(|()| world.thread_in(world.parent));
        let (first, second) =
            race(|| one.try_allocate(1000, None), || other.try_allocate(1000, None));
        assert_eq!(first.iter().chain(&second).count(), 1);
        assert_eq!((world.stats(world.parent).max, world.parent.account.committed()), (1000, 1000));
    });
}

#[test]
fn requests_that_fit_together_are_never_refused() {
    explore(2, |world| {
        world.ledger.set_zone_budget(world.root, Budget::Hard, Some(2000));
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        let hopeless_then_fair = || [3000, 1000].map(|size| one.try_allocate(size, None).is_some());
        let (first, second) = race(hopeless_then_fair, || other.try_allocate(1000, None));
        assert_eq!((first, second.is_some()), ([false, true], true));
        assert_eq!(world.root.account.committed(), 2000);
    });
}

#[test]
fn a_free_that_is_not_yet_published_makes_room() {
    explore(2, |world| {
        world.ledger.set_zone_budget(world.root, Budget::Hard, Some(1000));
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        let blocks = [70, 930].map(|size| one.allocate(size));
        one.finish();
        one.restart();
        one.free(blocks[0]);
        let (_, block) = race(|| one.finish(), || other.try_allocate(70, None));
        assert!(block.is_some());
    });
}

#[test]
fn two_charges_cannot_both_grow_into_the_last_room() {
    explore(2, |world| {
        world.ledger.set_zone_budget(world.root, Budget::Soft, Some(1500));
        let threads = [(); 2].map(|()| world.thread_in(world.root));
        let tags = threads.map(|thread| thread.writer().add_charge(0, false));
        let grow =
            |side: usize| threads[side].writer().grow_charge(tags[side], 1000, true).unwrap();
        let (first, second) = race(|| grow(0), || grow(1));
        assert_ne!(first.is_ok(), second.is_ok());
        assert_eq!((world.live(world.root), world.root.account.committed()), ((1000, 2), 1000));
    });
}

fn two_threads_in_a_scope(world: super::World) -> (&'static Scope, [&'static FakeThread; 2]) {
    let threads = [(); 2].map(|()| world.thread_in(world.root));
    let scope = threads[0].add_scope(None);
    threads.iter().for_each(|thread| thread.go(world.root, 0, Some(scope)));
    (scope, threads)
}

#[test]
fn a_scope_trips_when_two_threads_pass_its_budget_together() {
    explore(2, |world| {
        let (scope, [one, other]) = two_threads_in_a_scope(world);
        scope.set_budget(Budget::Soft, Some(1200));
        race(|| one.allocate(1000), || other.allocate(1000));
        let (limit, live) = scope.owned.tripped().unwrap();
        assert!(limit == 1200 && (1201..=2000).contains(&live), "{limit} {live}");
    });
}

#[test]
fn a_scope_does_not_trip_on_blocks_that_never_met() {
    explore(2, |world| {
        let (scope, [one, other]) = two_threads_in_a_scope(world);
        scope.set_budget(Budget::Soft, Some(50));
        let block = one.allocate(50);
        let in_turn = || {
            other.free(block);
            one.allocate(40);
        };
        race(in_turn, || scope.look_for_trip());
        assert_eq!(scope.owned.tripped(), None);
    });
}

#[test]
fn a_budget_that_is_set_beside_an_allocation_above_it_trips() {
    explore(2, |world| {
        let (scope, [thread, _]) = two_threads_in_a_scope(world);
        let (block, ()) =
            race(|| thread.allocate(1000), || scope.set_budget(Budget::Soft, Some(100)));
        thread.free(block);
        assert_eq!(scope.owned.tripped().map(|(limit, _)| limit), Some(100));
    });
}

#[test]
fn a_trip_is_whole_and_its_limit_stays() {
    explore(3, |world| {
        let account = &world.root.account;
        let trip = |limit| {
            account.trip(limit, limit + 1);
            account.tripped().unwrap()
        };
        let (one, other) = race(|| trip(10), || trip(20));
        assert_eq!(one.0, other.0);
        for found in [one, other] {
            assert_among(found, &[(10, 11), (10, 21), (20, 21)]);
        }
    });
}
