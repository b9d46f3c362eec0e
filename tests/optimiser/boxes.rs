//! Plain boxes, with no `black_box`, which would mask the fault. Run with `--release`.
//!
//! LLVM takes a block from `__rust_alloc` to end at the requested size, and one passed to
//! `__rust_dealloc` to be dead. The tag is beyond the one and is read inside the other.

use heapzones::Zone;

/// Keeps the allocation from being removed altogether, without letting its address escape.
#[inline(never)]
fn sum(numbers: &[u64]) -> u64 {
    numbers.iter().sum()
}

#[inline(never)]
fn boxed_sum(seed: u64) -> u64 {
    sum(&*Box::new([seed; 12]))
}

#[inline(never)]
fn grown_sum(seed: u64) -> u64 {
    let mut numbers = vec![seed; 4];
    numbers.resize(40, seed);
    sum(&numbers)
}

#[test]
fn every_block_is_credited_to_its_zone() {
    let seed = std::process::id().into();
    for round in 0..100 {
        // A new zone each time, so that a tag left in reused memory is a wrong one.
        let zone = Zone::named(&round.to_string());
        assert_eq!(zone.run(|| boxed_sum(seed) + grown_sum(seed)), 52 * seed);
        let stats = zone.stats();
        assert_eq!((stats.current, stats.current_blocks), (0, 0));
        // The optimiser may remove any allocation, but if it took all this would show nothing.
        assert!(stats.total_blocks > 0);
    }
}
