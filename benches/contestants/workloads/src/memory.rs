//! Growth of resident memory, as Linux reports it. Each workload prints bytes an item.

use crate::Contestant;
use crate::blocks::one_pair;
use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

/// Every size from 16 to 255 bytes is as common, so the inner allocator's rounding averages out.
pub(crate) fn per_block<C: Contestant>() {
    const BLOCKS: usize = 240 * 4000;
    let mut blocks = Vec::with_capacity(BLOCKS);
    C::run(&mut C::zone("a"), || {
        let before = resident();
        blocks.extend((0..BLOCKS).map(|n| vec![1_u8; 16 + n % 240]));
        black_box(&blocks);
        print_growth(before, BLOCKS);
    });
}

/// Each thread allocates in three zones, and then stays alive.
pub(crate) fn per_thread<C: Contestant>() {
    const THREADS: usize = 256;
    let work = || ["a", "b", "c"].map(|name| C::run(&mut C::zone(name), one_pair));
    work();
    let barrier = Barrier::new(THREADS + 1);
    let before = resident();
    thread::scope(|threads| {
        for _ in 0..THREADS {
            threads.spawn(|| {
                work();
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        print_growth(before, THREADS);
        barrier.wait();
    });
}

/// One thread makes each zone and allocates in it.
pub(crate) fn per_zone<C: Contestant>() {
    const ZONES: usize = 10_000;
    let before = resident();
    for n in 0..ZONES {
        C::run(&mut C::zone(&format!("zone {n}")), one_pair);
    }
    print_growth(before, ZONES);
}

fn print_growth(before: f64, items: usize) {
    println!("{}", (resident() - before) / items as f64);
}

/// Resident bytes that no file backs. `smaps_rollup` counts pages, where `status` estimates.
fn resident() -> f64 {
    let text = std::fs::read_to_string("/proc/self/smaps_rollup").expect("this is Linux");
    let mut words = text.split_whitespace().skip_while(|&word| word != "Anonymous:");
    let kib: Option<f64> = words.nth(1).and_then(|word| word.parse().ok());
    kib.expect("smaps_rollup gives the anonymous memory") * 1024.0
}
