//! Thread-locals for the GNU toolchain, which has no native ones.
//!
//! There the standard library destroys even a constant's storage before our exit hook runs, and
//! makes it afresh at the next use. These values are in a list for each thread, whose head is in
//! one of the system's slots, and are freed only after the hook.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{mem, process, ptr};

use windows_sys::Win32::System::Threading::{
    TLS_OUT_OF_INDEXES, TlsAlloc, TlsFree, TlsGetValue, TlsSetValue,
};

macro_rules! per_thread {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = const $value:block;)*) => {$(
        $(#[$meta])*
        $vis static $name: $crate::os::own_tls::PerThread<$type> =
            $crate::os::own_tls::PerThread::new(|| $value);
    )*};
}
pub(crate) use per_thread;

pub(crate) struct PerThread<T> {
    make: fn() -> T,
}

struct Header {
    next: *mut Header,
    /// The address of the `PerThread` that the value belongs to.
    owner: usize,
    layout: Layout,
}

#[repr(C)]
struct Node<T> {
    header: Header,
    value: T,
}

impl<T> PerThread<T> {
    pub(crate) const fn new(make: fn() -> T) -> Self {
        assert!(!mem::needs_drop::<T>());
        Self { make }
    }

    #[inline]
    pub(crate) fn with<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        let mut node = head();
        // SAFETY: the nodes are this thread's and live until `free_all`. The one with this owner
        // was made by `add`, for this `T`.
        unsafe {
            while !node.is_null() && (*node).owner != ptr::from_ref(self).addr() {
                node = (*node).next;
            }
            let node = if node.is_null() { self.add() } else { node.cast() };
            f(&(*node).value)
        }
    }

    #[cold]
    fn add(&'static self) -> *mut Node<T> {
        let layout = Layout::new::<Node<T>>();
        let header = Header { next: head(), owner: ptr::from_ref(self).addr(), layout };
        // SAFETY: the layout is not empty, the block is written only if there is one, and the slot
        // is never freed.
        unsafe {
            let node = System.alloc(layout).cast::<Node<T>>();
            if node.is_null() {
                handle_alloc_error(layout);
            }
            node.write(Node { header, value: (self.make)() });
            TlsSetValue(slot(), node.cast());
            node
        }
    }
}

/// Frees the calling thread's values. A later use makes new ones, which are never freed.
///
/// # Safety
///
/// The thread is not inside `with`.
pub(super) unsafe fn free_all() {
    let mut node = head();
    // SAFETY: the slot is never freed. Each node came from `System` with its layout, and nothing
    // refers to it once the slot is empty.
    unsafe {
        TlsSetValue(slot(), ptr::null());
        while !node.is_null() {
            let Header { next, layout, .. } = node.read();
            System.dealloc(node.cast(), layout);
            node = next;
        }
    }
}

#[inline]
fn head() -> *mut Header {
    // SAFETY: the slot is never freed.
    unsafe { TlsGetValue(slot()).cast() }
}

/// Release and acquire order the system's creation of the slot before its use elsewhere.
static SLOT: AtomicU32 = AtomicU32::new(TLS_OUT_OF_INDEXES);

#[inline]
fn slot() -> u32 {
    match SLOT.load(Acquire) {
        TLS_OUT_OF_INDEXES => create_slot(),
        slot => slot,
    }
}

#[cold]
fn create_slot() -> u32 {
    // SAFETY: `TlsAlloc` has no preconditions.
    let slot = unsafe { TlsAlloc() };
    if slot == TLS_OUT_OF_INDEXES {
        // As the standard library does for its own thread-locals.
        process::abort();
    }
    match SLOT.compare_exchange(TLS_OUT_OF_INDEXES, slot, AcqRel, Acquire) {
        Ok(_) => slot,
        Err(winner) => {
            // SAFETY: another thread's slot won, and nobody else has seen this one.
            unsafe { TlsFree(slot) };
            winner
        }
    }
}
