//! The census's lines, and the end of a generation. In the models there are four ages.

use super::sums::replacing;
use super::{BOUND, World, assert_among, assert_within};
use crate::explore::race;
use crate::ledger::AGES;

fn explore(depth: usize, model: fn(World)) {
    super::explore(depth, move |world| {
        world.ledger.set_census(true);
        model(world);
    });
}

/// The root's live and freed bytes by age.
fn ages(world: World, ends_generation: bool) -> ([u64; AGES], [u64; AGES]) {
    let (_, reading) = world.ledger.read_ages(world.root, ends_generation).remove(0);
    if ends_generation {
        world.ledger.end_generation();
    }
    (reading.live_by_age.map(|it| it.bytes), reading.freed_by_age.map(|it| it.bytes))
}

fn end_generations(world: World, count: usize) {
    (0..count).for_each(|_| _ = ages(world, true));
}

#[test]
fn a_free_takes_its_block_from_the_right_cohort_and_is_reported_once() {
    explore(2, |world| {
        let [owner, remote] = [(); 2].map(|()| world.thread_in(world.root));
        let block = owner.allocate(10);
        end_generations(world, 2);
        owner.allocate(7);
        let ((), (_, freed_before)) = race(|| remote.free(block), || ages(world, true));
        let (live, freed) = ages(world, false);
        assert_eq!(live, [0, 7, 0, 0]);
        assert_eq!(freed_before.iter().chain(&freed).sum::<u64>(), 10);
    });
}

#[test]
fn a_block_that_is_born_as_a_generation_ends_is_of_one_age() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        thread.allocate(7);
        let (block, _) = race(|| thread.allocate(10), || ages(world, true));
        assert_among(ages(world, false).0, &[[10, 7, 0, 0], [0, 17, 0, 0]]);
        thread.free(block);
        assert_eq!(ages(world, false).0, [0, 7, 0, 0]);
    });
}

/// The ring of lines has come round, so the new block is counted in the old one's.
#[test]
fn a_new_block_is_not_taken_for_an_old_one_in_the_same_line() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        thread.allocate(10);
        end_generations(world, AGES);
        let (_, (live, _)) = race(|| thread.allocate(7), || ages(world, false));
        assert_among(live, &[[0, 0, 0, 10], [7, 0, 0, 10]]);
    });
}

#[test]
fn old_blocks_that_are_replaced_count_within_the_bound() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        let old = [1000; 2].map(|size| thread.allocate(size));
        end_generations(world, 1);
        thread.allocate(1000);
        let replace = || old.map(|block| thread.try_allocate(1000, Some(block)));
        let (_, (live, _)) = race(replace, || ages(world, false));
        assert_within(live.iter().sum(), 2000 - BOUND..=3000 + BOUND);
    });
}

#[test]
fn a_size_class_stays_within_the_bound() {
    explore(2, |world| {
        let replace = replacing(world.thread_in(world.root));
        let ((), sizes) = race(replace, || world.ledger.read_sizes(world.root));
        assert_within(sizes[0].1.live.bytes, 3000 - BOUND..=4000);
        assert_within(sizes[0].1.live.blocks, 2..=4);
    });
}

#[test]
fn threads_that_open_a_line_at_once_both_count() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        race(|| one.allocate(10), || other.allocate(11));
        let sizes = world.ledger.read_sizes(world.root);
        assert_eq!((sizes.len(), sizes[0].1.live.bytes, ages(world, false).0[0]), (1, 21, 21));
    });
}
