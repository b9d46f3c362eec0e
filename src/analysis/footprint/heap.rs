//! What an inner allocator says about itself.

use std::alloc::System;

use super::malloc_info;
use crate::ledger::Count;
use crate::os::{self, SystemHeap};

/// An allocator that can say how much it holds, for [`ZoneAlloc::footprint`](crate::ZoneAlloc::footprint).
///
/// [`System`] has it, and so have mimalloc and jemalloc with the features of those names. To build
/// the result for another allocator, start from the default:
///
/// ```
/// use heapzones::{HeapStats, InspectHeap};
///
/// struct Arena {
///     capacity: u64,
///     used: u64,
/// }
///
/// impl InspectHeap for Arena {
///     fn inspect(&self) -> Option<HeapStats> {
///         let mut heap = HeapStats::default();
///         heap.in_use = self.used;
///         heap.free = self.capacity - self.used;
///         Some(heap)
///     }
/// }
///
/// let arena = Arena { capacity: 4096, used: 96 };
/// assert_eq!(arena.inspect().unwrap().free, 4000);
/// ```
pub trait InspectHeap {
    /// The allocator's own figures, or `None` if they are unknown. It may allocate.
    fn inspect(&self) -> Option<HeapStats>;
}

/// The memory that an allocator has taken from the operating system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapStats {
    /// Bytes in blocks that are handed out, with the allocator's headers and padding.
    pub in_use: u64,
    /// Bytes that it holds for reuse, whether or not they are in a free list.
    pub free: u64,
    /// The free blocks by size. Empty if the allocator doesn't say.
    pub free_lists: Vec<FreeList>,
    /// The allocator can't tell its padding from its free space, so `free` has both.
    pub(crate) padding_is_free: bool,
    /// The most that the tags can cost once blocks are rounded up to the allocator's size classes.
    pub(crate) most_for_tags: Option<u64>,
}

/// An allocator's free blocks in one range of sizes. Ranges may overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FreeList {
    /// No block in the list is smaller.
    pub min_size: u64,
    /// No block in the list is larger.
    pub max_size: u64,
    /// The blocks in the list, and their bytes.
    pub free: Count,
}

#[cfg(test)]
impl FreeList {
    /// So many blocks, all of one size.
    pub(crate) fn uniform((size, blocks): (u64, u64)) -> Self {
        let bytes = size * blocks;
        Self { min_size: size, max_size: size, free: Count { blocks, bytes } }
    }
}

/// Totals and free lists over all arenas with glibc, and totals on macOS and Windows.
///
/// It is `None` elsewhere, and when a sanitizer or a preloaded library has replaced glibc's
/// `malloc`. glibc walks every free block and meanwhile stalls the threads of that arena, so
/// don't call this on a timer.
impl InspectHeap for System {
    fn inspect(&self) -> Option<HeapStats> {
        crate::runtime::library(|| match os::system_heap()? {
            SystemHeap::MallocInfo(xml) => malloc_info::parse(&xml),
            SystemHeap::Totals { in_use, held } => (held > 0).then(|| HeapStats {
                in_use,
                free: held.saturating_sub(in_use),
                ..HeapStats::default()
            }),
        })
    }
}
