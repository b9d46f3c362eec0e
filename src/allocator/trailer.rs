//! The tag's place: the eight bytes after a block, unaligned.
//!
//! A trailer costs no padding, and leaves the host with the inner allocator's own pointer.

use crate::ledger::Tag;
use std::alloc::Layout;

const TAG_SIZE: usize = size_of::<Tag>();

/// The layout of a block of `size` bytes with its tag, if there is one that large.
#[inline]
pub(super) fn checked_layout(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(TAG_SIZE)?, align).ok()
}

/// [`checked_layout`] without the check.
///
/// # Safety
///
/// `size` and `align` are a layout's, and either the block exists or the gate admitted `size`.
#[inline(always)]
pub(super) unsafe fn layout(size: usize, align: usize) -> Layout {
    // SAFETY: an existing block passed the check. The gate admits only a few KiB, which rounds up
    // to no more than `isize::MAX` at any alignment that a layout of nonzero size can have.
    unsafe { Layout::from_size_align_unchecked(size + TAG_SIZE, align) }
}

/// The same pointer, of which the optimiser then knows nothing.
///
/// LLVM takes a block from `__rust_alloc` to end at the requested size, and one passed to
/// `__rust_dealloc` to be dead. If it inlines one of the two and not the other, it would treat the
/// tag as undefined, or drop the store that writes it.
#[inline(always)]
pub(super) fn hide(block: *mut u8) -> *mut u8 {
    #[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))]
    {
        let mut block = block;
        // SAFETY: the assembly is empty, and leaves the register as it is.
        unsafe {
            std::arch::asm!("/* {0} */", inout(reg) block, options(pure, readonly, nostack, preserves_flags));
        }
        block
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")))]
    // SAFETY: a read of a local variable.
    unsafe {
        (&raw const block).read_volatile()
    }
}

/// # Safety
///
/// `block` came through [`hide`], and is a live block of `size` bytes and a tag.
#[inline(always)]
pub(super) unsafe fn read(block: *mut u8, size: usize) -> Tag {
    // SAFETY: the caller's block includes these bytes, and any eight bytes are a `Tag`.
    unsafe { block.add(size).cast::<Tag>().read_unaligned() }
}

/// Writes the tag, and returns the block.
///
/// # Safety
///
/// `block` is a live block of `size` bytes and a tag.
#[inline(always)]
pub(super) unsafe fn write(block: *mut u8, size: usize, tag: Tag) -> *mut u8 {
    let block = hide(block);
    // SAFETY: the caller's block includes these bytes.
    unsafe { block.add(size).cast::<Tag>().write_unaligned(tag) };
    block
}
