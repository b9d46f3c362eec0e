//! The process's peak, and who held what then.

use super::{BOUND, World, assert_among, assert_within, explore};
use crate::explore::race;
use crate::ledger::counters::peak::{AtPeak, ProcessPeak};
use std::ops::Range;

/// The numbers wrap after eight in the word that holds them.
#[test]
fn the_number_of_a_peak_is_right_however_many_pass_during_a_look() {
    explore(3, |_| {
        let peak = ProcessPeak::new();
        // Each report is a new peak, and leaves the process as far below it as its number.
        let climb = || (1..=10).for_each(|number| _ = peak.report(100, number));
        let ((), seen) = race(climb, || peak.load());
        assert_eq!(seen.number, seen.distance());
    });
}

#[test]
fn racing_peaks_get_a_number_each() {
    explore(2, |_| {
        let peak = ProcessPeak::new();
        let climb =
            |falls: Range<i64>| Vec::from_iter(falls.map(|it| peak.report(100, it)[1].number));
        let mut numbers = <[_; 2]>::from(race(|| climb(0..2), || climb(2..12))).concat();
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(1..=12));
    });
}

#[test]
fn a_balance_at_the_peak_is_found_while_it_is_saved() {
    explore(3, |_| {
        let balance = AtPeak::new();
        balance.add(10, 0);
        assert_eq!(race(|| balance.add(5, 1), || balance.read(1)).1, 10);
    });
}

fn holders(world: World) -> [u64; 2] {
    let survey = world.ledger.read_zones();
    [world.a, world.b].map(|zone| survey[zone.id as usize].own_at_peak)
}

#[test]
fn the_exact_allocators_holders_are_those_of_the_peak() {
    explore(2, |world| {
        let [holder, visitor] = [world.a, world.b].map(|zone| world.exact_thread_in(zone));
        let held = holder.allocate(10);
        race(|| holder.free(held), || visitor.free(visitor.allocate(25)));
        let holders = holders(world);
        assert_among((holders, world.stats(world.root).max), &[([10, 25], 35), ([0, 25], 25)]);
    });
}

#[test]
fn the_holders_are_those_of_a_moment_near_the_peak() {
    explore(2, |world| {
        let [holder, visitor] = [world.a, world.b].map(|zone| world.thread_in(zone));
        let held = holder.allocate(1000);
        race(|| holder.free(held), || visitor.free(visitor.allocate(2500)));
        let (holders, max) = (holders(world), world.stats(world.root).max);
        assert_among(holders, &[[1000, 2500], [0, 2500]]);
        assert_within(holders[0] + holders[1], max - 2 * BOUND..=max);
    });
}

#[test]
fn a_reader_does_not_mix_the_holders_of_two_peaks() {
    explore(1, |world| {
        let [one, other] = [world.a, world.b].map(|zone| world.thread_in(zone));
        one.free(one.allocate(1000));
        let ((), racing) = race(|| other.free(other.allocate(2000)), || holders(world));
        assert_among(racing, &[[1000, 0], [0, 2000]]);
    });
}

/// Only the holders' part of each event is played, so that a peak can spoil each of the attempts.
#[test]
fn holders_that_a_reader_had_to_mix_raise_no_max() {
    explore(3, |world| {
        let zones = [world.a, world.b].map(|zone| world.thread_in(zone).writer().zone());
        let come_and_go = |side: usize, size| {
            let (number, zone) = (side as i64, &zones[side].at_peak);
            zone.add(size, number);
            world.ledger.peak.report(size, size);
            zone.add(-size, number + 1);
        };
        race(|| [come_and_go(0, 1000), come_and_go(1, 2000)], || holders(world));
        assert_within(world.stats(world.parent).max, 0..=2000);
    });
}

#[test]
fn an_unrecorded_peak_is_held_by_the_zone_that_its_thread_is_in() {
    explore(1, |world| {
        let thread = world.thread_in(world.b);
        thread.allocate(5);
        thread.go(world.a, 0, None);
        let block = thread.allocate(10);
        let read = || {
            let mut survey = world.ledger.read_zones();
            crate::ledger::attribute_open_peak(&mut survey);
            [world.root, world.a, world.b].map(|zone| survey[zone.id as usize].at_peak)
        };
        // A reading that the free has spoilt may stay with the last recorded peak.
        assert_among(race(|| thread.free(block), read).1, &[[15, 10, 5], [5, 0, 5]]);
        assert_eq!(read(), [15, 10, 5]);
    });
}
