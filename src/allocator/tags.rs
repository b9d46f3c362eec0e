//! Where tags are kept. This is the only pointer arithmetic on the host's blocks.
//!
//! A small block has its tag in the eight bytes after it, unaligned. That costs no padding, and leaves
//! the host with the inner allocator's own pointer. A large one has it in the ledger's table, since
//! eight more bytes would take a power of two into a size class that is a quarter larger.

use super::dispatch::Heap;
use crate::ledger::{LARGE, Tag, unlikely};
use crate::runtime::{self, LEDGER, switch};
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::NonNull;

const TAG_SIZE: usize = size_of::<Tag>();

/// An allocator whose blocks each have room for a tag.
pub(super) struct Tagged<A> {
    pub(super) inner: A,
    pub(super) exact: bool,
    pub(super) opt_in: bool,
}

/// The layout that the inner allocator sees.
///
/// # Safety
///
/// `size` and `align` are a layout's, and the size is not zero.
#[inline(always)]
unsafe fn inner_layout(size: usize, align: usize) -> Layout {
    // SAFETY: a KiB rounds up to no more than `isize::MAX` at any alignment that such a layout has.
    unsafe {
        Layout::from_size_align_unchecked(if size < LARGE { size + TAG_SIZE } else { size }, align)
    }
}

/// Sizes at the very end of the range are kept from the inner allocator, which may add to them too.
#[inline(always)]
fn is_possible(size: usize, align: usize) -> bool {
    size < LARGE || size <= isize::MAX as usize - (align - 1) - TAG_SIZE
}

impl<A: GlobalAlloc> Heap for Tagged<A> {
    type Block = NonNull<u8>;

    #[inline(always)]
    fn is_exact(&self) -> bool {
        self.exact
    }

    #[inline(always)]
    fn decide_switch(&self) {
        switch::decide(self.opt_in);
    }

    #[inline(always)]
    fn is_switched_off(&self) -> bool {
        switch::is_off()
    }

    #[inline(always)]
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> Option<NonNull<u8>> {
        let (size, align) = (layout.size(), layout.align());
        if !is_possible(size, align) {
            return None;
        }
        // SAFETY: the caller's layout is not empty, and a block is freed with the one that made it.
        unsafe {
            let layout = inner_layout(size, align);
            let block = NonNull::new(if ZEROED {
                self.inner.alloc_zeroed(layout)
            } else if align <= TAG_SIZE {
                // `System` asks whether the size is below the alignment. Here the compiler can tell.
                self.inner.alloc(layout)
            } else {
                unlikely();
                self.inner.alloc(layout)
            })?;
            if size >= LARGE && !has_entry(block) {
                self.inner.dealloc(block.as_ptr(), layout);
                return None;
            }
            Some(block)
        }
    }

    #[inline(always)]
    unsafe fn reallocate(
        &self,
        block: NonNull<u8>,
        layout: Layout,
        size: usize,
    ) -> Option<NonNull<u8>> {
        let align = layout.align();
        if !is_possible(size, align) || (size >= LARGE && !runtime::prepare_tag_pages()) {
            return None;
        }
        // SAFETY: the block is live and was made with that layout, and the new size is a layout's.
        let block = NonNull::new(unsafe {
            self.inner.realloc(
                block.as_ptr(),
                inner_layout(layout.size(), align),
                inner_layout(size, align).size(),
            )
        })?;
        // It can't fail, with the pages ready.
        let _ = size >= LARGE && has_entry(block);
        Some(block)
    }

    #[inline(always)]
    unsafe fn free(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the block is live, and was made with that layout.
        unsafe { self.inner.dealloc(block.as_ptr(), inner_layout(layout.size(), layout.align())) }
    }

    #[inline(always)]
    unsafe fn tag(&self, block: NonNull<u8>, size: usize) -> Tag {
        if size >= LARGE {
            return LEDGER
                .tags
                .entry(block.addr().get())
                .map_or(Tag::NONE, |tag| Tag(tag.read() as u64));
        }
        // SAFETY: the block came through `hide` and includes these bytes, and any eight are a `Tag`.
        unsafe { block.add(size).cast::<Tag>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn set_tag(&self, block: NonNull<u8>, size: usize, tag: Tag) -> NonNull<u8> {
        let block = hide(block);
        if size >= LARGE {
            LEDGER.tags.entry(block.addr().get()).inspect(|entry| entry.set(tag.0 as i64));
        } else {
            // SAFETY: the caller's block includes these bytes.
            unsafe { block.add(size).cast::<Tag>().write_unaligned(tag) };
        }
        block
    }
}

/// Makes a large block's entry in the table if there is none. False for lack of memory.
#[inline(always)]
fn has_entry(block: NonNull<u8>) -> bool {
    let address = block.addr().get();
    LEDGER.tags.entry(address).is_some() || runtime::add_tag_entry(address)
}

/// The same pointer, of which the optimiser then knows nothing.
///
/// LLVM takes a block from `__rust_alloc` to end at the requested size, and one passed to
/// `__rust_dealloc` to be dead. If it inlines one of the two and not the other, it would treat the
/// tag as undefined, or drop the store that writes it.
#[inline(always)]
pub(super) fn hide(block: NonNull<u8>) -> NonNull<u8> {
    #[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))]
    // SAFETY: the assembly is empty, and leaves the register as it is.
    unsafe {
        let mut block = block.as_ptr();
        std::arch::asm!("/* {0} */", inout(reg) block, options(pure, readonly, nostack, preserves_flags));
        NonNull::new_unchecked(block)
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")))]
    // SAFETY: a read of a local variable.
    unsafe {
        (&raw const block).read_volatile()
    }
}
