//! Sampled figures are near the truth. Each run has other seeds, so the limits are six standard
//! errors: a right result is outside them once in 500 million runs.

use crate::{block, rows_of, sampled, sum};
use heapzones::{Sampling, Zone, set_sampling, stacks};

/// Checks a zone's estimated total against `blocks` blocks of `size`, sampled at `mean`.
fn assert_near(zone: &str, blocks: u64, size: u64, mean: u64) {
    let (found_blocks, found_bytes) = sum(&rows_of(&stacks(), zone), |row| row.total);
    let chance = 1.0 - (-(size as f64) / mean as f64).exp();
    // Rounding a weight adds at most a quarter to its variance.
    let error = (blocks as f64 * ((1.0 - chance) / chance + 0.25 * chance)).sqrt();
    for found in [found_blocks as f64, found_bytes as f64 / size as f64] {
        assert!((found - blocks as f64).abs() < 6.0 * error, "{zone}: {found} of {blocks}");
    }
}

#[test]
fn sizes_that_add_up_to_the_interval_are_each_estimated() {
    sampled(Sampling::Every(4096), || {
        let parts = [("large", 3968), ("small", 128)].map(|(name, size)| (Zone::named(name), size));
        for _ in 0..100_000 {
            parts.iter().for_each(|&(zone, size)| drop(zone.run(|| block!(size))));
        }
        assert_near("/large", 100_000, 3968, 4096);
        assert_near("/small", 100_000, 128, 4096);
        let stacks = stacks();
        assert!(!stacks.exact && stacks.to_string().contains('~'), "{stacks}");
        assert!(stacks.rows.iter().all(|row| row.zone == "/" || row.temporary == row.total));
    });
}

#[test]
fn each_sample_keeps_its_own_weight_when_the_interval_changes() {
    sampled(Sampling::Off, || {
        let zone = Zone::named("work");
        for mean in [100, 2000].repeat(500) {
            set_sampling(Sampling::Every(mean));
            zone.run(|| (0..200).for_each(|_| drop(block!(50))));
        }
        assert_near("/work", 200_000, 50, 2000);
        assert_eq!(sum(&rows_of(&stacks(), "/work"), |row| row.live), (0, 0));
    });
}

#[test]
fn a_threads_first_blocks_are_as_likely_as_any() {
    sampled(Sampling::Every(1000), || {
        let zone = Zone::named("work");
        for _ in 0..2000 {
            std::thread::spawn(move || zone.run(|| drop(block!(200)))).join().unwrap();
        }
        assert_near("/work", 2000, 200, 1000);
    });
}

fn assert_auto_suits(mebibytes: u64) {
    sampled(Sampling::Auto, || {
        let zone = Zone::named("work");
        let mut blocks = Vec::with_capacity(mebibytes as usize * 2048);
        zone.run(|| blocks.resize_with(blocks.capacity(), || block!(512)));
        let stacks = stacks();
        assert!((400..4000).contains(&stacks.samples), "{}", stacks.samples);
        let at_peak = sum(&rows_of(&stacks, "/work"), |row| row.at_peak).1;
        assert!(at_peak.abs_diff(mebibytes << 20) < (mebibytes << 20) / 5, "{at_peak}");
    });
}

#[test]
fn auto_takes_about_a_thousand_samples_of_a_small_heap() {
    assert_auto_suits(1);
}

#[test]
fn auto_takes_about_a_thousand_samples_of_a_large_heap() {
    assert_auto_suits(100);
}

#[test]
fn auto_is_no_coarser_than_half_a_mebibyte() {
    sampled(Sampling::Auto, || {
        drop(block!(1 << 30));
        let before = stacks().samples;
        (0..10_000).for_each(|_| drop(block!(50_000)));
        // 1 - exp(-50,000 / 524,288) of them, which is 910 ± 29.
        let samples = stacks().samples - before;
        assert!((730..1090).contains(&samples), "{samples}");
    });
}
