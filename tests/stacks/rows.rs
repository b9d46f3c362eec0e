//! With every block sampled, the rows are exact.

use crate::child::in_child;
use crate::{block, passes, rows_of, sampled, site_line, sum};
use heapzones::{
    Charge, Parcel, Sampling, StackRow, Zone, measure, set_sampling, stacks, uncounted,
};
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

/// Blocks and bytes: live, at the peak, in total and temporary.
fn figures(zone: &str, line: u32) -> [(u64, u64); 4] {
    let stacks = stacks();
    let mut rows = rows_of(&stacks, zone);
    rows.retain(|row| site_line(row) == Some(line));
    [
        sum(&rows, |row| row.live),
        sum(&rows, |row| row.at_peak),
        sum(&rows, |row| row.total),
        sum(&rows, |row| row.temporary),
    ]
}

#[test]
fn each_line_has_what_it_held_at_the_peak_and_what_it_holds_now() {
    const MB: u64 = 1_000_000;
    sampled(Sampling::All, || {
        let zone = Zone::named("work").enter();
        let (early, gone) = (block!(100), line!());
        let (mut three, trimmed) = ([(); 3].map(|()| block!(1_000_000)), line!());
        drop(early);
        let (large, highest) = (block!(5_000_000), line!());
        drop(large);
        three[0] = Vec::new();
        let (_late, afterwards) = (block!(7), line!());
        drop(zone);

        let none = (0, 0);
        assert_eq!(figures("/work", gone), [none, none, (1, 100), none]);
        assert_eq!(figures("/work", trimmed), [(2, 2 * MB), (3, 3 * MB), (3, 3 * MB), none]);
        assert_eq!(figures("/work", highest), [none, (1, 5 * MB), (1, 5 * MB), (1, 5 * MB)]);
        assert_eq!(figures("/work", afterwards), [(1, 7), none, (1, 7), none]);
        assert!(stacks().exact);
    });
}

#[test]
fn after_a_reset_the_peak_is_the_highest_moment_since() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work").enter();
        let ((), start_up) = (drop(block!(5_000_000)), line!());
        heapzones::reset_peaks();
        let ((), serving) = (drop(block!(1_000_000)), line!());
        drop(zone);
        let at_peak = [start_up, serving].map(|line| figures("/work", line)[1]);
        assert_eq!(at_peak, [(0, 0), (1, 1_000_000)]);
    });
}

#[test]
fn an_adopted_block_keeps_its_row_and_a_charge_has_none() {
    sampled(Sampling::All, || {
        let (parcel, [work, cache]) = (Parcel::new(), ["work", "cache"].map(Zone::named));
        let (block, line) = work.run(|| parcel.run(|| (block!(100), line!())));
        let _charge = work.run(|| Charge::new(5000));
        cache.run(|| parcel.adopt());
        assert_eq!((figures("/work", line)[0], cache.stats().current), ((1, 100), 100));
        drop(block);
        assert_eq!((figures("/work", line)[0], cache.stats().current), ((0, 0), 0));
        assert_eq!(sum(&rows_of(&stacks(), "/work"), |row| row.total), (1, 100));
    });
}

#[test]
fn a_realloc_that_is_refused_keeps_its_sample() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work");
        zone.set_hard_budget(Some(1000));
        let (mut bytes, line) = zone.run(|| (block!(600), line!()));
        assert!(zone.run(|| bytes.try_reserve_exact(2000)).is_err());
        assert_eq!(figures("/work", line)[0], (1, 600));
        // The budget knows whose the old block is, though its tag names a sample.
        assert!(zone.run(|| bytes.try_reserve_exact(900)).is_ok());
        assert_eq!(sum(&rows_of(&stacks(), "/work"), |row| row.live), (1, 900));
    });
}

#[test]
fn a_realloc_frees_the_old_sample_and_takes_a_new_one() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work").enter();
        let (mut bytes, made) = (block!(10), line!());
        let ((), grown) = (bytes.reserve_exact(5_000_000), line!());
        drop(zone);
        assert_eq!(figures("/work", made), [(0, 0), (0, 0), (1, 10), (1, 10)]);
        let new = (1, 5_000_000);
        assert_eq!(figures("/work", grown), [new, new, new, (0, 0)]);
    });
}

#[test]
fn a_block_that_another_thread_frees_is_not_temporary() {
    sampled(Sampling::All, || {
        let make = || Zone::named("work").run(|| (block!(10), line!()));
        let (block, line) = thread::spawn(make).join().unwrap();
        thread::spawn(|| drop(block)).join().unwrap();
        let [live, _, total, temporary] = figures("/work", line);
        assert_eq!([live, total, temporary], [(0, 0), (1, 10), (0, 0)]);
    });
}

fn word_counts() -> HashMap<String, Vec<usize>> {
    let split = heapzones::zone("split");
    let words: Vec<_> = include_str!("rows.rs").repeat(3).split(' ').map(str::to_owned).collect();
    drop(split);
    let _count = heapzones::zone("count");
    let mut places = HashMap::<_, Vec<_>>::new();
    for (place, word) in words.into_iter().enumerate() {
        places.entry(word).or_default().push(place);
    }
    places
}

#[test]
fn the_rows_add_up_to_their_zones_own_figures() {
    sampled(Sampling::All, || {
        let _counts = word_counts();
        let (snapshot, stacks) = (heapzones::snapshot(), stacks());
        for path in ["/split", "/count"] {
            let (zone, rows) = (snapshot.get(path).unwrap(), rows_of(&stacks, path));
            assert!(zone.stats.total_blocks > 500);
            assert_eq!(sum(&rows, |row| row.live), (zone.stats.current_blocks, zone.own_current));
            assert_eq!(sum(&rows, |row| row.total), (zone.stats.total_blocks, zone.own_total));
            assert_eq!(sum(&rows, |row| row.at_peak).1, zone.own_at_peak);
        }
        assert_eq!(stacks.samples, stacks.rows.iter().map(|row| row.total.blocks).sum::<u64>());
    });
}

#[test]
fn sampling_changes_no_other_figure() {
    in_child(|| {
        heapzones::set_census(true);
        let figures = |(index, sampling): (usize, Sampling)| {
            let zone = Zone::named(&index.to_string());
            set_sampling(sampling);
            let (_kept, scope) = zone.run(|| measure(word_counts));
            let mut kinds = heapzones::census().kinds;
            kinds.retain(|row| row.zone.starts_with(&zone.path()));
            let kinds: Vec<_> = kinds.iter().map(|row| (row.total, row.freed_by_age)).collect();
            (zone.stats(), scope, kinds)
        };
        let settings = [Sampling::Off, Sampling::All, Sampling::Every(500), Sampling::Auto];
        let all: Vec<_> = settings.into_iter().enumerate().map(figures).collect();
        assert!(all[0].0.total_blocks > 1000 && !all[0].2.is_empty());
        all.iter().for_each(|figures| assert_eq!(figures, &all[0]));
    });
}

#[test]
fn it_covers_what_was_allocated_while_another_thread_had_it_on() {
    in_child(|| {
        let step = Barrier::new(2);
        let next = |size| {
            step.wait();
            step.wait();
            (block!(size), line!())
        };
        let blocks = thread::scope(|scope| {
            let worker = scope.spawn(|| Zone::named("work").run(|| [1, 20, 300, 4000].map(next)));
            for sampling in [Sampling::Off, Sampling::All, Sampling::Off, Sampling::All] {
                step.wait();
                set_sampling(sampling);
                step.wait();
            }
            worker.join().unwrap()
        });
        let line = blocks[0].1;
        assert_eq!(figures("/work", line)[0], (2, 4020));
        set_sampling(Sampling::Off);
        drop(blocks);
        let [live, _, total, _] = figures("/work", line);
        assert_eq!([live, total], [(0, 0), (2, 4020)]);
    });
}

#[test]
fn uncounted_blocks_and_the_librarys_own_are_not_sampled() {
    sampled(Sampling::All, || {
        let _kept = Zone::named("work").run(|| (uncounted(|| block!(10)), stacks().to_string()));
        let stacks = stacks();
        // The text is the caller's.
        assert!(rows_of(&stacks, "/work").iter().all(|row| row.total.bytes > 10));
        let zone = Zone::named("work").stats();
        assert_eq!(sum(&rows_of(&stacks, "/work"), |row| row.total).1, zone.total);
    });
}

#[test]
fn frames_start_outside_the_allocator_and_the_site_is_the_callers_line() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work");
        let (_map, line) = (zone.run(|| black_box(HashMap::from([(1, 2)]))), line!());
        let stacks = stacks();
        let [row] = rows_of(&stacks, "/work")[..] else { panic!("{stacks}") };
        assert!(row.frames[0].file.as_ref().unwrap().contains("alloc"), "{:?}", row.frames[0]);
        for name in row.frames.iter().filter_map(|frame| frame.function.as_ref()) {
            assert!(!name.contains("__rust_alloc") && !name.starts_with("_ZN"), "{name}");
            let last = name.rsplit("::h").next().unwrap();
            assert!(last.len() != 16 || u64::from_str_radix(last, 16).is_err(), "{name}");
        }
        let site = row.site().unwrap();
        assert!(site.file.as_ref().unwrap().ends_with("rows.rs") && site.line == Some(line));
        assert!(stacks.to_string().contains(&format!("rows.rs:{line}")), "{stacks}");
    });
}

#[test]
fn a_function_of_heapzones_is_no_site() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work");
        let (_block, line) = (black_box(zone.run(Box::<u64>::default)), line!());
        assert_eq!(figures("/work", line)[0], (1, 8));
    });
}

/// Takes the first call for each bit of `turns` that is set, and the second for the others.
#[inline(never)]
pub(crate) fn descend(depth: u32, turns: u32) -> Vec<u8> {
    match depth {
        0 => block!(1),
        _ if turns & 1 == 1 => black_box((descend(depth - 1, turns >> 1), 0u8)).0,
        _ => black_box((descend(depth - 1, turns >> 1), 0u64)).0,
    }
}
const SECOND_CALL: u32 = line!() - 3;

#[test]
fn a_deep_stack_keeps_its_innermost_frames() {
    sampled(Sampling::All, || {
        let _blocks = Zone::named("work").run(|| [500, 600].map(|depth| descend(depth, 0)));
        let stacks = stacks();
        let [row] = rows_of(&stacks, "/work")[..] else { panic!("{stacks}") };
        let calls = row.frames.iter().filter(|frame| frame.line == Some(SECOND_CALL)).count();
        assert!(row.frames.len() >= 128 && calls > 100 && row.live.blocks == 2, "{row:?}");
    });
}

#[test]
fn stacks_that_differ_in_one_call_are_different_rows() {
    sampled(Sampling::All, || {
        Zone::named("work").run(|| (0..2048).for_each(|turns| drop(descend(10, turns))));
        let stacks = stacks();
        let rows = rows_of(&stacks, "/work");
        assert!(rows.len() == 1024 && rows.iter().all(|row| row.total.blocks == 2));
        let turns_left = |row: &&&StackRow| passes(row, "rows.rs", SECOND_CALL);
        assert_eq!(rows.iter().filter(turns_left).count(), 1023);
    });
}

#[test]
#[ignore = "it takes a minute without optimisation"]
fn past_the_limit_a_sample_loses_only_its_frames() {
    sampled(Sampling::All, || {
        Zone::named("work").run(|| (0..300_000).for_each(|turns| drop(descend(19, turns))));
        let stacks = stacks();
        let (bare, whole): (Vec<_>, Vec<_>) =
            rows_of(&stacks, "/work").into_iter().partition(|row| row.frames.is_empty());
        assert!((262_000..=262_144).contains(&whole.len()), "{}", whole.len());
        assert_eq!([bare[0].total.blocks, stacks.dropped], [300_000 - whole.len() as u64; 2]);
    });
}

#[test]
fn churn_takes_no_more_memory() {
    sampled(Sampling::All, || {
        let overheads = [(); 2].map(|()| {
            let mut ring = [const { Vec::new() }; 3000];
            (0..50_000).for_each(|index| ring[index % 3000] = block!(10));
            heapzones::snapshot().overhead
        });
        // Under a byte for each block, which leaves room for a dozen new pages of tags.
        assert!(overheads[1] < overheads[0] + 50_000, "{overheads:?}");
    });
}
