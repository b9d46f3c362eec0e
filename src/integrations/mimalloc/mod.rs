//! What mimalloc holds.
//!
//! Its own statistics can't say, as of 3.3. Only a debug build counts the blocks in use. On Linux
//! `committed` doesn't fall when pages are given back. The counts of pages stay with each thread
//! until that thread next tidies up. And `mi_heap_visit_blocks` requires that no other thread runs.
//! So mimalloc is asked which mappings are its own, and the kernel how much of them is resident.

mod mappings;

use std::ptr;

use crate::analysis::footprint::{HeapStats, InspectHeap};
use crate::runtime::{self, library};
use mappings::Mapping;

/// mimalloc's pages are made of slices of this size, or of twice that on 64-bit machines.
const SLICE: usize = 32 << 10;

/// How far into a mapping a page is looked for. Others' mappings can span terabytes, and mimalloc
/// fills its own from the start.
const MOST_SEARCHED: usize = 1 << 30;

/// Totals, on Linux and while a `ZoneAlloc<MiMalloc>` is the global allocator. Needs the feature
/// `mimalloc`.
///
/// mimalloc keeps no count of its live blocks, so `in_use` is what heapzones has asked of it. `free`
/// is the rest of its resident memory: holes in pages, freed pages that it has kept, and also the
/// rounding to size classes and any blocks of C code.
impl InspectHeap for mimalloc::MiMalloc {
    fn inspect(&self) -> Option<HeapStats> {
        library(|| {
            if !crate::allocator::is_installed()
                || !is_in_a_page((&raw const *Box::new(0_u8)).addr())
            {
                return None;
            }
            let mappings = mappings::anonymous().ok()?;
            let resident: u64 =
                mappings.iter().filter(|it| is_mimallocs(it)).map(|it| it.resident).sum();
            let books = runtime::bookkeeping();
            let blocks = books.counted.blocks + books.library.blocks + books.uncounted.blocks;
            let heap = books.counted.bytes - books.charged;
            let bytes = heap + books.library.bytes + books.uncounted.bytes;
            let in_use = bytes + books.tags;
            Some(HeapStats {
                in_use: in_use + books.records,
                free: resident.saturating_sub(in_use),
                padding_is_free: true,
                most_for_tags: Some(most_for_tags(blocks, bytes)),
                ..HeapStats::default()
            })
        })
    }
}

/// The next size class is at most 16 bytes larger, or a quarter. Past 1 KiB it is 1,280 bytes.
fn most_for_tags(blocks: u64, bytes: u64) -> u64 {
    (16 * blocks + bytes / 4).min(256 * blocks)
}

fn is_mimallocs(mapping: &Mapping) -> bool {
    let slices = mapping.addresses.clone().step_by(SLICE).take(MOST_SEARCHED / SLICE);
    is_placed_like_an_arena(mapping) || slices.map(|address| address as usize).any(is_in_a_page)
}

/// An arena whose pages have all been freed is known only by its place and size: mimalloc starts
/// its arenas at multiples of 4 MiB between 2 and 30 TiB, and they are never under 32 MiB.
fn is_placed_like_an_arena(Mapping { addresses, .. }: &Mapping) -> bool {
    (2 << 40..30 << 40).contains(&addresses.start)
        && addresses.start % (4 << 20) == 0
        && addresses.end - addresses.start >= 32 << 20
}

fn is_in_a_page(address: usize) -> bool {
    // SAFETY: mimalloc looks the address up in its own map and never follows it. Any thread may ask.
    unsafe { libmimalloc_sys::mi_is_in_heap_region(ptr::without_provenance(address)) }
}
