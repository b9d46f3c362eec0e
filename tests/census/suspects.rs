//! The leak rule. It counts generations from the process's first, so each test runs in a child.

use crate::block;
use crate::child::in_child;
use heapzones::{Zone, end_generation, set_census};
use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

/// Runs `work` in a zone for each generation, and checks in which of them its row is a suspect.
fn assert_suspect_in(
    expected: &[RangeInclusive<u64>],
    generations: u64,
    mut work: impl FnMut(u64),
) {
    in_child(|| {
        set_census(true);
        let found = (0..generations).filter(|&generation| {
            Zone::named("work").run(|| work(generation));
            end_generation().kinds.iter().any(|row| row.zone == "/work" && row.growing)
        });
        assert_eq!(found.collect::<Vec<_>>(), Vec::from_iter(expected.iter().cloned().flatten()));
    });
}

fn hundred(generation: u64) -> impl Iterator<Item = u64> {
    generation * 100..(generation + 1) * 100
}

/// A size from 1 to 1,000 that looks random.
fn some_size(key: u64) -> usize {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as usize % 1000 + 1
}

#[test]
fn a_vec_that_keeps_growing_is_one_steadily() {
    let mut list = Vec::new();
    assert_suspect_in(&[9..=399], 400, |at| hundred(at).for_each(|key| list.push(key)));
}

#[test]
fn a_map_that_keeps_growing_is_one_steadily() {
    let mut map = HashMap::new();
    assert_suspect_in(&[9..=399], 400, |at| hundred(at).for_each(|key| _ = map.insert(key, key)));
}

#[test]
fn one_entry_in_each_generation_is_enough() {
    let mut list = Vec::new();
    assert_suspect_in(&[9..=99], 100, |at| list.push(at));
}

#[test]
fn so_is_a_block_that_is_replaced_by_a_slightly_larger_one() {
    let mut text = String::new();
    assert_suspect_in(&[9..=99], 100, |_| text = [&text, "more"].concat());
}

#[test]
fn a_vec_and_a_map_in_one_row_are_found_beside_larger_blocks_and_churn() {
    let (mut list, mut map) = (Vec::new(), HashMap::new());
    let (mut table, mut in_flight) = (None, Vec::new());
    assert_suspect_in(&[9..=199], 200, |at| {
        table.get_or_insert_with(|| block(10 << 20));
        in_flight = hundred(at).map(|_| block(1000)).collect();
        hundred(at).for_each(|key| _ = (list.push(key), map.insert(key, key)));
    });
}

#[test]
fn a_vec_that_has_been_level_for_two_thirds_of_the_generations_is_none() {
    // Its last resize is for entry 2,049, in generation 20.
    let mut list = Vec::new();
    assert_suspect_in(&[9..=52], 100, |at| {
        hundred(at).take_while(|_| at < 30).for_each(|key| list.push(key));
    });
}

#[test]
fn a_vec_that_was_dropped_is_none() {
    let mut list = Vec::new();
    assert_suspect_in(&[9..=24], 60, |at| match at {
        ..25 => hundred(at).for_each(|key| list.push(key)),
        _ => list = Vec::new(),
    });
}

#[test]
fn a_resize_hides_no_other_leak_in_its_row() {
    let (mut map, mut leaked) = (HashMap::new(), Vec::with_capacity(200));
    assert_suspect_in(&[9..=99], 100, |at| {
        hundred(at).for_each(|key| _ = map.insert(key, key));
        leaked.extend([block(40), block(64)]);
    });
}

#[test]
fn nor_does_a_single_one_up_or_down() {
    let (mut buffer, mut leaked) = (Vec::new(), Vec::with_capacity(200));
    assert_suspect_in(&[9..=59], 60, |at| {
        match at {
            0 | 40 => buffer = block(100_000),
            20 => buffer = block(200_000),
            _ => {}
        }
        leaked.extend([block(40), block(64)]);
    });
}

#[test]
fn a_buffer_that_grows_once_or_only_at_first_is_none() {
    let (mut early, mut once) = (Vec::new(), Vec::new());
    assert_suspect_in(&[], 100, |at| match at {
        ..3 => early = block(1000 << at),
        40 => once = block(1000),
        60 => once = block(1_000_000),
        _ => {}
    });
}

#[test]
fn a_cache_that_fills_and_then_churns_is_none() {
    let mut cache = VecDeque::with_capacity(1000);
    assert_suspect_in(&[], 300, |at| {
        cache.truncate(cache.len().saturating_sub(20).min(300));
        hundred(at).for_each(|key| cache.push_front(block(some_size(key))));
    });
}

#[test]
fn a_buffer_of_another_size_in_each_generation_is_none() {
    let mut buffer = Vec::new();
    assert_suspect_in(&[], 300, |at| buffer = block(some_size(at)));
}
