//! The global allocator.

mod dispatch;
mod tags;
mod this_thread;

use crate::ledger::Unowned;
use crate::runtime::{self, switch};
use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt;
use std::ptr::{self, NonNull};
use tags::{Tagged, hide};
use this_thread::ThisThread;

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
/// Each block has a tag that names its owner. For a block of less than 1 KiB the inner allocator is
/// asked for eight more bytes; larger ones keep theirs in a table. All `ZoneAlloc` values share one
/// ledger. Wrapping one in another is not supported.
///
/// Under Miri it passes every call straight on, and counts nothing.
pub struct ZoneAlloc<A = System> {
    tagged: Tagged<A>,
}

impl<A: fmt::Debug> fmt::Debug for ZoneAlloc<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZoneAlloc")
            .field("inner", &self.tagged.inner)
            .field("exact", &self.tagged.exact)
            .field("opt_in", &self.tagged.opt_in)
            .finish()
    }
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
        Self { tagged: Tagged { inner, exact: false, opt_in: false } }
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
        self.tagged.exact = true;
        self
    }

    /// Makes it count only if the environment variable `HEAPZONES` is set, and not to nothing, `off`,
    /// `0` or `false`. So a program can ship with its zones, and be measured when the need arises.
    ///
    /// The first allocation decides, for good. Switched off, it passes each call straight on, blocks
    /// have no tag, and [`is_installed`] is false. **No budget or limit is enforced then.**
    /// `HEAPZONES=disabled` switches any `ZoneAlloc` off in the same way.
    ///
    /// ```
    /// # use heapzones::ZoneAlloc;
    /// #[global_allocator]
    /// static ALLOC: ZoneAlloc = ZoneAlloc::system().opt_in();
    /// # fn main() { assert_eq!(heapzones::is_installed(), std::env::var_os("HEAPZONES").is_some()); }
    /// ```
    #[must_use]
    pub const fn opt_in(mut self) -> Self {
        self.tagged.opt_in = true;
        self
    }

    /// The wrapped allocator.
    pub const fn inner(&self) -> &A {
        &self.tagged.inner
    }

    /// Whether a call can go straight to the inner allocator.
    ///
    /// An `opt_in` allocator is usually off, so it looks at the switch first. Any other leaves that to
    /// the dispatch, whose fast path needs no look. Miri runs no assembly, and would take a look at
    /// the tag for a read past the block.
    #[inline(always)]
    fn is_bypassed(&self) -> bool {
        cfg!(miri) || (self.tagged.opt_in && switch::is_off())
    }
}

#[inline(always)]
fn or_null(block: Option<NonNull<u8>>) -> *mut u8 {
    block.map_or(ptr::null_mut(), NonNull::as_ptr)
}

// SAFETY: every block is the inner allocator's, asked for and given back with the caller's layout
// plus any tag, which lies beyond the caller's bytes. The switch never changes, so a block is freed
// the way that it was made. The counting never unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for ZoneAlloc<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        /// Not inlined, so that a call that is passed straight on saves no registers.
        #[inline(never)]
        unsafe fn allocate_apart<A: GlobalAlloc>(layout: Layout, heap: &Tagged<A>) -> *mut u8 {
            // SAFETY: passed on from the caller.
            unsafe { allocate(heap, layout) }
        }

        #[inline(always)]
        unsafe fn allocate<A: GlobalAlloc>(heap: &Tagged<A>, layout: Layout) -> *mut u8 {
            // SAFETY: passed on from the caller.
            unsafe {
                let bypass = |heap: &Tagged<A>, layout| NonNull::new(heap.inner.alloc(layout));
                or_null(dispatch::allocate::<false, _>(heap, ThisThread, layout, bypass))
            }
        }

        // SAFETY: passed on from the caller.
        unsafe {
            if self.is_bypassed() {
                self.inner().alloc(layout)
            } else if self.tagged.opt_in {
                allocate_apart(layout, &self.tagged)
            } else {
                allocate(&self.tagged, layout)
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe {
            let bypass = |heap: &Tagged<A>, layout| NonNull::new(heap.inner.alloc_zeroed(layout));
            if self.is_bypassed() {
                return or_null(bypass(&self.tagged, layout));
            }
            or_null(dispatch::allocate::<true, _>(&self.tagged, ThisThread, layout, bypass))
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's block is live and came from this allocator.
        unsafe {
            let bypass = || self.inner().dealloc(block, layout);
            if self.is_bypassed() {
                return bypass();
            }
            let block = hide(NonNull::new_unchecked(block));
            dispatch::free(&self.tagged, ThisThread, block, layout, bypass);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller's block is live and came from this allocator.
        unsafe {
            let bypass = || NonNull::new(self.inner().realloc(block, layout, new_size));
            if self.is_bypassed() {
                return or_null(bypass());
            }
            let block = hide(NonNull::new_unchecked(block));
            or_null(dispatch::reallocate(&self.tagged, ThisThread, block, layout, new_size, bypass))
        }
    }
}

/// Whether a [`ZoneAlloc`] is the global allocator, and is not
/// [switched off](ZoneAlloc::opt_in). If not, every figure stays zero.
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
    runtime::unowned(Unowned::Uncounted, f)
}
