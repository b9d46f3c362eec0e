//! The tags of large blocks, in a radix tree by address. Two such blocks can't start in the same
//! KiB.
//!
//! An entry is written only by the thread that has just got the block at that address, and the
//! inner allocator orders one such thread before the next. So only the pages need a protocol: a
//! compare-and-swap installs each, and it is never removed.

use super::counter::{Counter, Link};
use super::limits::LARGE;
use super::memory::{Memory, NoMemory};
use super::tag::Tag;
use crate::sync::{constructor, repeat, sized};

const PAGE: usize = sized(512, 2);

type Leaf = [Counter; PAGE];
type Lower = [Link<Leaf>; PAGE];
type Upper = [Link<Lower>; PAGE];

/// The tree's root. It covers 48 bits of address: those above are flags on some processors, and
/// otherwise unused unless a program asks for them.
pub(crate) struct TagTable([Link<Upper>; sized(2048, 1)]);

/// The pages that one new entry can need. A `realloc` has them ready before it moves a block, since
/// it must not fail afterwards.
#[derive(Clone, Copy, Default)]
pub(crate) struct SparePages {
    upper: Option<&'static Upper>,
    lower: Option<&'static Lower>,
    leaf: Option<&'static Leaf>,
}

impl SparePages {
    #[inline]
    pub(crate) fn fill(&mut self, memory: &Memory) -> Result<(), NoMemory> {
        ready(&mut self.upper, memory, Link::null)?;
        ready(&mut self.lower, memory, Link::null)?;
        ready(&mut self.leaf, memory, no_tag).map(drop)
    }
}

fn no_tag() -> Counter {
    Counter::new(Tag::NONE.0 as i64)
}

/// Returns the spare page, and makes one first if there is none.
#[inline]
fn ready<T>(
    spare: &mut Option<&'static [T; PAGE]>,
    memory: &Memory,
    empty: fn() -> T,
) -> Result<&'static [T; PAGE], NoMemory> {
    Ok(*spare.insert(spare.map_or_else(|| memory.leak_array(|_| empty()), Ok)?))
}

/// Returns the page behind a link, and installs one first if there is none. A thread that loses the
/// race keeps its own page as the spare.
fn install<T: Sync>(
    link: &Link<[T; PAGE]>,
    spare: &mut Option<&'static [T; PAGE]>,
    memory: &Memory,
    empty: fn() -> T,
) -> Result<&'static [T; PAGE], NoMemory> {
    if let Some(page) = link.get() {
        return Ok(page);
    }
    let page = link.fill(ready(spare, memory, empty)?);
    spare.take_if(|spare| std::ptr::eq(*spare, page));
    Ok(page)
}

impl TagTable {
    constructor! {
        pub(crate) fn new() -> Self {
            Self(repeat!(Link::null()))
        }
    }

    #[inline(always)]
    fn indexes(&self, address: usize) -> [usize; 4] {
        let index = address / LARGE;
        [
            index / PAGE.pow(3) % self.0.len(),
            index / PAGE.pow(2) % PAGE,
            index / PAGE % PAGE,
            index % PAGE,
        ]
    }

    #[inline(always)]
    pub(crate) fn entry(&self, address: usize) -> Option<&'static Counter> {
        let [top, upper, lower, leaf] = self.indexes(address);
        Some(&self.0[top].get()?[upper].get()?[lower].get()?[leaf])
    }

    /// Installs the pages that an address lacks.
    #[cold]
    pub(crate) fn add_entry(
        &self,
        address: usize,
        spare: &mut SparePages,
        memory: &Memory,
    ) -> Result<&'static Counter, NoMemory> {
        let [top, upper, lower, leaf] = self.indexes(address);
        let page = install(&self.0[top], &mut spare.upper, memory, Link::null)?;
        let page = install(&page[upper], &mut spare.lower, memory, Link::null)?;
        Ok(&install(&page[lower], &mut spare.leaf, memory, no_tag)?[leaf])
    }
}
