//! The leak rule on rows of stacks, with the census off.

use crate::{block, rows_of, sampled, site_line};
use heapzones::{Sampling, Zone, end_generation, stacks};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hint::black_box;
use std::ops::Range;

/// Ends a generation, and gives the lines of the suspects in `/work`.
fn suspects() -> BTreeSet<u32> {
    end_generation();
    let stacks = stacks();
    rows_of(&stacks, "/work").into_iter().filter(|row| row.growing).filter_map(site_line).collect()
}

#[test]
fn a_vec_a_map_and_forgotten_blocks_are_suspects_from_the_tenth_generation_on() {
    sampled(Sampling::All, || {
        let (mut list, mut slow_list, mut map) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut forgotten, mut cache) = (Vec::with_capacity(100), VecDeque::with_capacity(11));
        for generation in 0..100u64 {
            let zone = Zone::named("work").enter();
            let keys = generation * 100..(generation + 1) * 100;
            let lines = [
                (keys.clone().for_each(|key| list.push(key)), line!()),
                (keys.for_each(|key| _ = map.insert(key, key)), line!()),
                (slow_list.push(generation), line!()),
                (forgotten.push(block!(10)), line!()),
            ];
            cache.push_front(block!(5000));
            cache.truncate(5);
            drop(zone);
            let expected = lines.into_iter().filter(|_| generation >= 9).map(|((), line)| line);
            assert_eq!(suspects(), expected.collect(), "in generation {generation}");
        }
        // What the last generation found stands, as it must for a report at exit.
        drop((list, slow_list, map, forgotten));
        assert_eq!(stacks().rows.iter().filter(|row| row.growing && row.zone != "/").count(), 4);
        assert_eq!(suspects(), BTreeSet::new());
    });
}

#[test]
fn a_map_that_several_callers_fill_is_one_suspect_in_the_row_that_holds_it() {
    const LINE: u32 = line!() + 2;
    fn remember(map: &mut HashMap<u64, u64>, keys: Range<u64>) {
        keys.for_each(|key| _ = map.insert(key, key));
    }
    sampled(Sampling::All, || {
        let mut map = HashMap::new();
        for generation in 0..100u64 {
            let zone = Zone::named("work").enter();
            let keys = generation * 100..(generation + 1) * 100;
            // Each resize comes through another call than the last.
            match map.capacity().checked_ilog2().unwrap_or(0) % 3 {
                0 => remember(&mut map, keys),
                1 => remember(black_box(&mut map), keys),
                _ => remember(&mut map, black_box(keys)),
            }
            drop(zone);
            assert_eq!(suspects(), (generation >= 9).then_some(LINE).into_iter().collect());
            let stacks = stacks();
            let rows = rows_of(&stacks, "/work");
            assert!(generation < 9 || rows.iter().all(|row| row.growing == (row.live.bytes > 0)));
        }
    });
}

#[test]
fn a_leak_stands_out_from_the_sampling_error_and_a_full_cache_does_not() {
    sampled(Sampling::Every(10_000), || {
        let (mut leaked, mut cache) = (Vec::with_capacity(30_000), VecDeque::with_capacity(20_001));
        let mut found = 0;
        for generation in 0..300 {
            let zone = Zone::named("work").enter();
            // One sample in two generations, so that most have none.
            let ((), leak) = ((0..100).for_each(|_| leaked.push(block!(50))), line!());
            for _ in 0..2000 {
                cache.push_front(block!(50));
                cache.truncate(20_000);
            }
            drop(zone);
            let mut suspects = suspects();
            found += u32::from(suspects.remove(&leak));
            // The cache was full in the tenth, but by chance its samples may seem to rise for longer.
            assert!(generation < 250 || suspects.is_empty(), "{suspects:?} in {generation}");
        }
        // It takes ten samples to be sure, and after a long gap as many as that again.
        assert!(found > 100, "{found}");
    });
}
