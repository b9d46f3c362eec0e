//! Small blocks on one thread.
//!
//! The loops that enter no zone are not generic and never inlined, so that every contestant runs
//! the same machine code and calls the allocator as a program's libraries do.

use crate::{Bench, Contestant};
use std::hint::black_box;
use std::mem::MaybeUninit;

/// The iterations in a batch.
pub(crate) const BATCH: usize = 4096;

pub(crate) type Small = Box<[u64; 4]>;

#[inline(always)]
pub(crate) fn small() -> Small {
    // Zeros would be compiled to `alloc_zeroed`, whose slower path in the inner allocator would
    // flatter every ratio.
    black_box(Box::new([1; 4]))
}

/// Allocates and frees 32 bytes.
#[inline(always)]
pub fn one_pair() {
    drop(small());
}

pub(crate) fn pair<C: Contestant>(bench: &Bench) {
    C::run(&mut C::zone("a"), || bench.run(BATCH, &mut pairs));
}

#[inline(never)]
fn pairs() {
    for _ in 0..BATCH {
        one_pair();
    }
}

pub(crate) fn guard<C: Contestant>(bench: &Bench) {
    let (mut a, mut b) = (C::zone("a"), C::zone("b"));
    alternate(bench, || C::run(&mut a, one_pair), || C::run(&mut b, one_pair));
}

/// Benchmarks two iterations that take turns.
pub fn alternate(bench: &Bench, mut first: impl FnMut(), mut second: impl FnMut()) {
    bench.run(BATCH, &mut || {
        for _ in 0..BATCH / 2 {
            first();
            second();
        }
    });
}

pub(crate) fn churn<C: Contestant>(bench: &Bench) {
    C::run(&mut C::zone("a"), || {
        let mut churn = Churn::new(1);
        bench.run(BATCH, &mut || churn.batch());
    });
}

/// 1,024 live blocks of 16 to 255 bytes.
pub(crate) struct Churn {
    blocks: [Box<[MaybeUninit<u8>]>; 1024],
    random: u64,
}

impl Churn {
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = seed;
        let blocks = std::array::from_fn(|_| Box::new_uninit_slice(draw(&mut random).1));
        Self { blocks, random }
    }

    #[inline(never)]
    pub(crate) fn batch(&mut self) {
        let mut random = self.random;
        for _ in 0..BATCH {
            let (index, size) = draw(&mut random);
            self.blocks[index] = black_box(Box::new_uninit_slice(size));
        }
        self.random = random;
    }
}

/// An index and a size, from the high bits of a linear congruential generator.
#[inline(always)]
fn draw(state: &mut u64) -> (usize, usize) {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    let size = 16 + ((((*state >> 38) & 0xffff) * 240) >> 16);
    ((*state >> 54) as usize, size as usize)
}

/// An iteration is one block's life: built by A, replaced by B, and the replacement freed.
pub(crate) fn lower<C: Contestant>(bench: &Bench) {
    const BLOCKS: usize = 1000;
    let (mut a, mut b) = (C::zone("a"), C::zone("b"));
    let mut blocks = Vec::with_capacity(BLOCKS);
    bench.run(BLOCKS, &mut || {
        C::run(&mut a, || build(&mut blocks, BLOCKS));
        C::run(&mut b, || {
            replace(&mut blocks);
            free(&mut blocks);
        });
    });
}

/// As [`lower`], but B makes two blocks for each that it frees, so each free follows a new peak of the
/// process. An iteration is one block's life.
pub(crate) fn rising<C: Contestant>(bench: &Bench) {
    const BLOCKS: usize = 1000;
    let (mut a, mut b) = (C::zone("a"), C::zone("b"));
    let (mut old, mut new) = (Vec::with_capacity(BLOCKS), Vec::with_capacity(2 * BLOCKS));
    bench.run(3 * BLOCKS, &mut || {
        C::reset_peaks();
        C::run(&mut a, || build(&mut old, BLOCKS));
        C::run(&mut b, || {
            double(&mut old, &mut new);
            free(&mut new);
        });
    });
}

#[inline(never)]
fn double(old: &mut Vec<Small>, new: &mut Vec<Small>) {
    old.drain(..).for_each(|_block| new.extend([small(), small()]));
}

#[inline(never)]
pub(crate) fn build(blocks: &mut Vec<Small>, count: usize) {
    blocks.extend((0..count).map(|_| small()));
}

#[inline(never)]
fn replace(blocks: &mut [Small]) {
    for block in blocks {
        *block = small();
    }
}

#[inline(never)]
pub(crate) fn free(blocks: &mut Vec<Small>) {
    blocks.clear();
}
