//! Why the process is bigger than its heap.

mod heap;
mod malloc_info;

pub use heap::{FreeList, HeapStats, InspectHeap};

use crate::allocator::ZoneAlloc;
use crate::os;
use crate::runtime;

/// The steps from the bytes that the program asked for to its resident size.
///
/// `Display` prints them as a sum, with a row for what they leave unexplained.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The root zone's `current`.
    pub requested: u64,
    /// The part of `requested` that is in charges, and so not in the heap.
    pub charged: u64,
    /// The tags of all live blocks, counted or not.
    pub tags: u64,
    /// The library's own live bytes, without tags.
    pub overhead: u64,
    /// Live bytes from [`uncounted`](crate::uncounted).
    pub uncounted: u64,
    /// The inner allocator's own figures, if it knows them.
    pub heap: Option<HeapStats>,
    /// The process's resident size in bytes, on Linux, macOS and Windows.
    pub resident: Option<u64>,
    /// The part of `resident` that is pages of files or shared memory, where the system tells it.
    pub(crate) file_backed: Option<u64>,
}

impl<A: InspectHeap> ZoneAlloc<A> {
    /// Reads the library's, the inner allocator's and the operating system's figures, one after
    /// another. It is as slow as the inner allocator's [`inspect`](InspectHeap::inspect).
    ///
    /// ```
    /// #[global_allocator]
    /// static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    ///
    /// fn main() {
    ///     let buffer = vec![1u8; 1 << 20];
    ///     let footprint = ALLOC.footprint();
    ///     assert!(footprint.requested >= 1 << 20);
    ///     println!("{footprint}");
    ///     # std::hint::black_box(buffer);
    /// }
    /// ```
    pub fn footprint(&self) -> Footprint {
        let books = runtime::bookkeeping();
        Footprint {
            requested: books.counted.bytes,
            charged: books.charged,
            tags: books.tags,
            overhead: books.library.bytes + books.records,
            uncounted: books.uncounted.bytes,
            heap: runtime::library(|| self.inner().inspect()),
            resident: os::resident(),
            file_backed: os::pressure::file_backed(),
        }
    }
}
