//! The least that crediting a free to its owner can cost: a tag written and read, nothing counted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[global_allocator]
static ALLOC: Floor = Floor;

thread_local! {
    static OWNER: Cell<u64> = const { Cell::new(0) };
    /// Takes each tag that is read, so that the optimiser keeps the read.
    static LAST_FREED: Cell<u64> = const { Cell::new(0) };
}

struct Floor;

/// # Safety
///
/// `align` is a layout's, and `size` is not within a tag of the largest size for it. The workloads
/// ask for a few megabytes at most.
#[inline(always)]
unsafe fn with_tag(size: usize, align: usize) -> Layout {
    // SAFETY: the caller's promise.
    unsafe { Layout::from_size_align_unchecked(size + size_of::<u64>(), align) }
}

/// # Safety
///
/// `block` is null, or has room for a tag after `size` bytes.
#[inline(always)]
unsafe fn write_tag(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        // SAFETY: the caller's promise.
        unsafe { block.add(size).cast::<u64>().write_unaligned(OWNER.get()) };
    }
    block
}

/// # Safety
///
/// `block` has a tag after `size` bytes.
#[inline(always)]
unsafe fn read_tag(block: *mut u8, size: usize) {
    // SAFETY: the caller's promise; and the thread-local is this thread's own live cell.
    unsafe {
        let tag = block.add(size).cast::<u64>().read_unaligned();
        LAST_FREED.with(|last| last.as_ptr().write_volatile(tag));
    }
}

// SAFETY: every call goes to `System` with the same layout, a tag longer.
unsafe impl GlobalAlloc for Floor {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        // SAFETY: the block is allocated with room for the tag.
        unsafe { write_tag(System.alloc(with_tag(size, layout.align())), size) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        // SAFETY: the block is allocated with room for the tag.
        unsafe { write_tag(System.alloc_zeroed(with_tag(size, layout.align())), size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got the block from here with this layout, so it has a tag.
        unsafe {
            read_tag(block, layout.size());
            System.dealloc(block, with_tag(layout.size(), layout.align()));
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the old block has a tag, as in `dealloc`, and the new one has room for it.
        unsafe {
            read_tag(block, layout.size());
            let old = with_tag(layout.size(), layout.align());
            write_tag(System.realloc(block, old, size + size_of::<u64>()), size)
        }
    }
}

impl workloads::Contestant for Floor {
    type Zone = u64;
    type Scope = u64;

    fn zone(name: &str) -> u64 {
        name.bytes().map(u64::from).sum()
    }

    #[inline(always)]
    fn run<R>(zone: &mut u64, work: impl FnOnce() -> R) -> R {
        let outer = OWNER.replace(*zone);
        let result = work();
        OWNER.set(outer);
        result
    }

    fn scope() -> u64 {
        Self::zone("scope")
    }

    #[inline(always)]
    fn run_in<R>(scope: &mut u64, work: impl FnOnce() -> R) -> R {
        Self::run(scope, work)
    }
}

fn main() {
    workloads::main::<Floor>();
}
