//! Which blocks are sampled, and how many each stands for.
//!
//! Samples fall on the allocated bytes at random, one in `mean` on average. A block of `size` bytes
//! is hit with the chance `1 - exp(-size / mean)`, whatever came before it, and it is weighted by
//! the inverse of that. So every sum of weights is an unbiased estimate.

use crate::ledger::Amount;

/// A SplitMix64 generator.
pub(super) struct Dice(u64);

impl Dice {
    /// A generator whose sequence is unrelated to that of any other seed or thread number.
    pub(super) fn for_thread(seed: u64, thread: u64) -> Self {
        Self(Self(Self(thread).next() ^ seed).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    }

    /// In `0.0..1.0`.
    fn uniform(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The number of the next byte that is sampled, from 1.
    pub(super) fn gap(&mut self, mean: u64) -> i64 {
        ((-(1.0 - self.uniform()).ln() * mean as f64) as i64).saturating_add(1)
    }

    /// What a sampled block stands for. Rounding up or down by chance keeps that unbiased.
    pub(super) fn weight(&mut self, size: usize, mean: u64) -> Amount {
        let blocks = -1.0 / (-(size as f64) / mean as f64).exp_m1();
        let chance = self.uniform();
        Amount { bytes: (blocks * size as f64 + chance) as i64, blocks: (blocks + chance) as i64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEAN: u64 = 1024;
    const ROUNDS: usize = 200;
    const SEEDS: u64 = 1000;

    /// The estimate for each size, when they are allocated in turn as the allocator counts down.
    fn estimate<const N: usize>(sizes: [usize; N], seed: u64) -> [Amount; N] {
        let mut dice = Dice::for_thread(seed, 0);
        let (mut sums, mut left) = ([Amount::default(); N], dice.gap(MEAN));
        for index in (0..N).cycle().take(ROUNDS * N) {
            left -= sizes[index] as i64;
            if left <= 0 {
                sums[index] += dice.weight(sizes[index], MEAN);
                left = dice.gap(MEAN);
            }
        }
        sums
    }

    /// The mean over all seeds is within four standard errors of the truth.
    fn assert_unbiased<const N: usize>(sizes: [usize; N]) {
        let runs: Vec<_> = (0..SEEDS).map(|seed| estimate(sizes, seed)).collect();
        for (index, size) in sizes.into_iter().enumerate() {
            let sum = runs.iter().fold(Amount::default(), |sum, run| sum + run[index]);
            let blocks = (ROUNDS as u64 * SEEDS) as f64;
            let chance = 1.0 - (-(size as f64) / MEAN as f64).exp();
            // Rounding a weight adds at most a quarter to its variance.
            let error = (((1.0 - chance) / chance + 0.25 * chance) / blocks).sqrt();
            for ratio in [sum.blocks as f64 / blocks, sum.bytes as f64 / (blocks * size as f64)] {
                assert!((ratio - 1.0).abs() < 4.0 * error, "{ratio} for {size} in {sizes:?}");
            }
        }
    }

    #[test]
    fn estimates_are_unbiased_for_sizes_in_step_with_the_interval() {
        assert_unbiased([1024]);
        assert_unbiased([512, 512]);
        assert_unbiased([1016, 8]);
        assert_unbiased([2048, 1024, 256, 256, 512]);
    }

    #[test]
    fn estimates_are_unbiased_for_small_blocks_beside_large_ones() {
        assert_unbiased([1, 100_000, 37, 700]);
    }

    #[test]
    fn extreme_means_give_usable_numbers() {
        let mut dice = Dice::for_thread(0, 0);
        assert!((0..1000).all(|_| dice.gap(1) >= 1 && dice.gap(u64::MAX) >= 1));
        let weight = dice.weight(1 << 30, 1);
        assert_eq!((weight.blocks, weight.bytes), (1, 1 << 30));
    }
}
