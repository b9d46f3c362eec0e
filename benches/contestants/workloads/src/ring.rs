//! Live blocks that are replaced at random.
//!
//! The loops are not generic and never inlined, so that every contestant runs the same machine code.

use std::hint::black_box;
use std::mem::{self, MaybeUninit};
use std::ops::RangeInclusive;

pub(crate) type Block = Box<[MaybeUninit<u8>]>;

/// The sizes of a step's blocks, unless a workload says otherwise.
pub(crate) const SMALL: RangeInclusive<usize> = 16..=255;

/// Makes blocks of random sizes.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    /// The state of a linear congruential generator, of which only the high bits are used.
    random: u64,
    smallest: usize,
    /// How many sizes there are.
    sizes: u64,
    /// A block that is larger than this has a byte written to each of its pages.
    written_above: usize,
}

impl Source {
    pub(crate) fn new(seed: usize, sizes: RangeInclusive<usize>) -> Self {
        let (smallest, largest) = sizes.into_inner();
        let sizes = (largest - smallest + 1) as u64;
        Self { random: seed as u64 + 1, smallest, sizes, written_above: usize::MAX }
    }

    pub(crate) fn written_above(self, size: usize) -> Self {
        Self { written_above: size, ..self }
    }

    #[inline(always)]
    fn block(&mut self) -> Block {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let size = self.smallest + ((((self.random >> 32) & 0xffff) * self.sizes) >> 16) as usize;
        let mut block = Box::new_uninit_slice(size);
        if size > self.written_above {
            write_pages(&mut block);
        }
        black_box(block)
    }

    /// A number below `count`, from the bits that the last block's size left unused.
    #[inline(always)]
    fn index(&self, count: usize) -> usize {
        (((self.random >> 48) * count as u64) >> 16) as usize
    }

    /// Makes blocks, and frees each at once.
    #[inline(never)]
    pub(crate) fn pass(&mut self, count: usize) {
        (0..count).for_each(|_| drop(self.block()));
    }

    #[inline(never)]
    pub(crate) fn keep(&mut self, count: usize, blocks: &mut Vec<Block>) {
        blocks.extend((0..count).map(|_| self.block()));
    }
}

#[inline(never)]
fn write_pages(block: &mut Block) {
    block.iter_mut().step_by(4096).for_each(|byte| _ = byte.write(1));
}

#[inline(never)]
pub(crate) fn free(blocks: &mut Vec<Block>) {
    blocks.clear();
}

/// A step replaces a random one of these blocks by a new one.
pub(crate) struct Ring {
    blocks: Vec<Block>,
    source: Source,
}

impl Ring {
    pub(crate) fn new(count: usize, mut source: Source) -> Self {
        let mut blocks = Vec::new();
        source.keep(count, &mut blocks);
        Self { blocks, source }
    }

    #[inline(never)]
    pub(crate) fn step(&mut self, steps: usize) {
        self.replace(steps, drop);
    }

    /// Takes steps, and leaves the old blocks for someone else to free.
    #[inline(never)]
    pub(crate) fn step_into(&mut self, steps: usize, old: &mut Vec<Block>) {
        self.replace(steps, |block| old.push(block));
    }

    #[inline(always)]
    fn replace(&mut self, steps: usize, mut old: impl FnMut(Block)) {
        let (mut source, blocks) = (self.source, &mut self.blocks[..]);
        for _ in 0..steps {
            let block = source.block();
            old(mem::replace(&mut blocks[source.index(blocks.len())], block));
        }
        self.source.random = source.random;
    }
}
