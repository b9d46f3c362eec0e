//! Growth of resident memory, as Linux reports it. Each workload prints bytes an item.

use crate::Contestant;
use crate::blocks::one_pair;
use crate::threads::while_idle;
use std::hint::black_box;
use std::ops::RangeInclusive;

/// The blocks are written in full, and have each of `sizes` in turn. There are enough of them to
/// hide the steps in which an allocator grows its heap.
pub(crate) fn per_block<C: Contestant>(sizes: RangeInclusive<usize>) {
    let blocks = ((256 << 20) / sizes.end()).min(8_000_000);
    C::run(&mut C::zone("a"), || {
        let before = resident();
        for size in sizes.cycle().take(blocks) {
            black_box(vec![1_u8; size].leak());
        }
        print_growth(before, blocks);
    });
}

/// Each thread allocates in three zones, and then stays alive.
pub(crate) fn per_thread<C: Contestant>() {
    const THREADS: usize = 256;
    let work = || ["a", "b", "c"].map(|name| C::run(&mut C::zone(name), one_pair));
    work();
    let before = resident();
    while_idle(THREADS, work, || print_growth(before, THREADS));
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

pub fn print_growth(before: f64, items: usize) {
    println!("{}", (resident() - before) / items as f64);
}

/// Resident bytes that no file backs. `smaps_rollup` counts pages, where `status` estimates.
pub fn resident() -> f64 {
    let text = std::fs::read_to_string("/proc/self/smaps_rollup").expect("this is Linux");
    let mut words = text.split_whitespace().skip_while(|&word| word != "Anonymous:");
    let kib: Option<f64> = words.nth(1).and_then(|word| word.parse().ok());
    kib.expect("smaps_rollup gives the anonymous memory") * 1024.0
}
