//! The global allocator.
//!
//! Each method has a fast path that only extends the thread's run of events, and hands everything
//! else to one function that is not inlined. The budget, in x86-64 instructions round `malloc`
//! and `free`, with `System`'s own test of the alignment:
//!
//! | Path | Instructions |
//! |---|--:|
//! | `alloc` | 36, and 8 more at a new high of the run |
//! | `dealloc` | 21 in the home lane, 22 in the foreign one |
//!
//! None is a locked instruction or a write to shared memory. `cargo bench -- heapzones pair lower
//! --instructions` counts them.

mod trailer;

use crate::ledger::{Aside, Freed, Run, Tag};
use crate::runtime;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{self, NonNull};

/// Wraps an allocator, and charges each block to the zone and scope that it is allocated in.
///
/// ```
/// #[global_allocator]
/// static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
///
/// fn main() {
///     let zone = heapzones::Zone::named("buffers");
///     let buffer = zone.run(|| vec![1u8; 4096]);
///     assert_eq!(zone.stats().current, 4096);
///     # std::hint::black_box(buffer);
/// }
/// ```
///
/// Every block is asked of the inner allocator with eight more bytes, for a tag that names its
/// owner. All `ZoneAlloc` values share one ledger. Wrapping one in another is not supported.
#[derive(Debug)]
pub struct ZoneAlloc<A = System> {
    inner: A,
    exact: bool,
}

impl ZoneAlloc {
    /// Wraps the system's allocator.
    pub const fn system() -> Self {
        Self::new(System)
    }
}

impl<A> ZoneAlloc<A> {
    /// Wraps any allocator.
    ///
    /// ```
    /// # use heapzones::ZoneAlloc;
    /// #[global_allocator]
    /// static ALLOC: ZoneAlloc<mimalloc::MiMalloc> = ZoneAlloc::new(mimalloc::MiMalloc);
    /// # fn main() { assert!(heapzones::is_installed()); }
    /// ```
    pub const fn new(inner: A) -> Self {
        Self { inner, exact: false }
    }

    /// Makes every `max` exact on any number of threads, at the price of shared atomic writes for
    /// each allocation and free. Otherwise a peak that several threads make together may be off by
    /// 64 KiB for each of them.
    ///
    /// ```
    /// # use heapzones::ZoneAlloc;
    /// #[global_allocator]
    /// static ALLOC: ZoneAlloc = ZoneAlloc::system().exact();
    /// # fn main() { assert!(heapzones::snapshot().exact); }
    /// ```
    #[must_use]
    pub const fn exact(mut self) -> Self {
        self.exact = true;
        self
    }

    /// The wrapped allocator.
    pub const fn inner(&self) -> &A {
        &self.inner
    }
}

impl<A: GlobalAlloc> ZoneAlloc<A> {
    /// # Safety
    ///
    /// As for [`GlobalAlloc::alloc`].
    #[inline(always)]
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        let (run, size) = (runtime::allocating_run(), layout.size());
        if self.exact || !run.admits(size) {
            return self.allocate_behind_gate::<ZEROED>(layout);
        }
        // SAFETY: the gate admitted the size.
        unsafe { self.allocate_in::<ZEROED>(run, layout) }
    }

    /// # Safety
    ///
    /// The run's gate admitted the size.
    #[inline(always)]
    unsafe fn allocate_in<const ZEROED: bool>(&self, run: &Run, layout: Layout) -> *mut u8 {
        // SAFETY: the size is small, and the block is as large as `count` needs.
        unsafe {
            let block = self.call_inner::<ZEROED>(trailer::layout(layout.size(), layout.align()));
            if block.is_null() { block } else { count(run, block, layout.size()) }
        }
    }

    /// The two common reasons for a shut gate: a guard was just dropped, or the census is on.
    #[cold]
    #[inline(never)]
    fn allocate_behind_gate<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        if !self.exact && runtime::catch_up() && runtime::allocating_run().admits(size) {
            // SAFETY: the gate admitted the size.
            return unsafe { self.allocate_in::<ZEROED>(runtime::allocating_run(), layout) };
        }
        if self.exact || !runtime::is_census_alone(size) {
            return self.allocate_slowly::<ZEROED>(layout);
        }
        // SAFETY: the size is one that an open gate admits, and the block is made with its tag.
        unsafe {
            let block = self.call_inner::<ZEROED>(trailer::layout(size, layout.align()));
            if block.is_null() {
                block
            } else {
                trailer::write(block, size, runtime::charge_in_census(size))
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn allocate_slowly<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        let Some(tagged) = trailer::checked_layout(size, layout.align()) else {
            return ptr::null_mut();
        };
        // SAFETY: `tagged` is not empty, and the block is made with it.
        unsafe {
            let inner = || self.call_inner::<ZEROED>(tagged);
            with_tag(runtime::allocate(size, None, self.exact, inner), size)
        }
    }

    /// # Safety
    ///
    /// The layout's size is not zero.
    #[inline(always)]
    unsafe fn call_inner<const ZEROED: bool>(&self, tagged: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe { if ZEROED { self.inner.alloc_zeroed(tagged) } else { self.inner.alloc(tagged) } }
    }

    /// Does what the fast path left of a free.
    ///
    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`], and `block` came through `hide`.
    #[cold]
    #[inline(never)]
    unsafe fn free_slowly(&self, block: *mut u8, layout: Layout, freed: Freed) {
        let size = layout.size();
        // SAFETY: the block is live, and the inner allocator made it with the tagged layout.
        unsafe {
            self.finish_free(freed, trailer::read(block, size), size);
            self.inner.dealloc(block, trailer::layout(size, layout.align()));
        }
    }

    #[inline(always)]
    fn finish_free(&self, freed: Freed, tag: Tag, size: usize) {
        match freed {
            Freed::Counted => {}
            Freed::FoldDue => runtime::fold(),
            Freed::Unknown => runtime::free(tag, size, self.exact),
        }
    }

    /// # Safety
    ///
    /// As for [`GlobalAlloc::realloc`], and `block` came through `hide`.
    #[cold]
    #[inline(never)]
    unsafe fn reallocate_slowly(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        let Some(tagged) = trailer::checked_layout(new_size, align) else {
            return ptr::null_mut();
        };
        // SAFETY: the block is live and was made with the tagged layout; the new size is checked.
        unsafe {
            let old = (trailer::read(block, size), size);
            let inner = || self.inner.realloc(block, trailer::layout(size, align), tagged.size());
            with_tag(runtime::allocate(new_size, Some(old), self.exact, inner), new_size)
        }
    }
}

/// Counts and tags a block that the gate admitted, and returns it.
///
/// # Safety
///
/// `block` is a live block of `size` bytes and a tag.
#[inline(always)]
unsafe fn count(run: &Run, block: *mut u8, size: usize) -> *mut u8 {
    /// Returns its argument so that the fast path can jump here, and keep nothing across the call.
    #[cold]
    #[inline(never)]
    fn fold_and_return(block: *mut u8) -> *mut u8 {
        runtime::fold();
        trailer::hide(block)
    }

    // SAFETY: passed on from the caller.
    let block = unsafe { trailer::write(block, size, run.tag()) };
    if run.allocate(size) { fold_and_return(block) } else { block }
}

/// Tags the block that the slow path made, if it made one.
///
/// # Safety
///
/// The block is a live one of `size` bytes and a tag.
#[inline(always)]
unsafe fn with_tag(made: Option<(NonNull<u8>, Tag)>, size: usize) -> *mut u8 {
    // SAFETY: passed on from the caller.
    made.map_or(ptr::null_mut(), |(block, tag)| unsafe {
        trailer::write(block.as_ptr(), size, tag)
    })
}

// SAFETY: every block is the inner allocator's, asked for and given back with the caller's layout
// plus the tag, which lies beyond the caller's bytes. The counting never unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for ZoneAlloc<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe { self.allocate::<false>(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe { self.allocate::<true>(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let (block, size) = (trailer::hide(block), layout.size());
        // SAFETY: the caller's block is live and came from this allocator, so it has a tag.
        unsafe {
            let tag = trailer::read(block, size);
            match if self.exact { Freed::Unknown } else { runtime::freeing_run().free(tag, size) } {
                Freed::Counted => self.inner.dealloc(block, trailer::layout(size, layout.align())),
                freed => self.free_slowly(block, layout, freed),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (run, block) = (runtime::allocating_run(), trailer::hide(block));
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: the caller's block is live and came from this allocator, so it has a tag, which is
        // read before the block can move. The gate admits the new size.
        unsafe {
            if self.exact || !run.admits(new_size) {
                return self.reallocate_slowly(block, layout, new_size);
            }
            let tag = trailer::read(block, size);
            let tagged_size = trailer::layout(new_size, align).size();
            let block = self.inner.realloc(block, trailer::layout(size, align), tagged_size);
            if block.is_null() {
                return block;
            }
            self.finish_free(run.free(tag, size), tag, size);
            count(run, block, new_size)
        }
    }
}

/// Whether a [`ZoneAlloc`] is the global allocator. If not, every figure stays zero.
///
/// ```
/// assert!(!heapzones::is_installed());
/// ```
pub fn is_installed() -> bool {
    runtime::installation().is_some()
}

/// Runs `f` so that what this thread allocates belongs to no zone, scope or budget, whatever it
/// enters. Counted blocks that it frees are credited as usual.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let (_log, stats) = heapzones::measure(|| heapzones::uncounted(|| "a line".to_owned()));
/// assert_eq!(stats.total, 0);
/// # }
/// ```
pub fn uncounted<R>(f: impl FnOnce() -> R) -> R {
    runtime::aside(Aside::Uncounted, f)
}
