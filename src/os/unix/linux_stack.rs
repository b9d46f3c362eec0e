//! Where the calling thread's stack is, on Linux.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

/// With no limit on the main thread's stack, the C library takes it to reach down to the next
/// mapping, and others will be made in between.
const LONGEST: usize = 1 << 30;

thread_local!(static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) });

pub(crate) fn stack_left() -> Option<usize> {
    let (stack, here) = (stack_bounds(), stack_pointer());
    // A coroutine's stack is elsewhere, and may be of any size.
    (!stack.is_empty()).then(|| if stack.contains(&here) { here - stack.start } else { 0 })
}

/// An address in the caller's frame. That of a local variable is only the second choice, since
/// AddressSanitizer moves such variables off the stack.
#[inline(always)]
fn stack_pointer() -> usize {
    let local = 0u8;
    #[allow(unused_mut, unused_assignments, reason = "some processors have no assembly below")]
    let mut address = (&raw const local).addr();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it only copies a register.
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it only copies a register.
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags));
    }
    address
}

/// Empty if the C library can't tell.
#[inline]
pub(crate) fn stack_bounds() -> Range<usize> {
    let (start, end) = BOUNDS.get().unwrap_or_else(find);
    start..end
}

/// The C library calls its own `malloc` here, never the global allocator.
#[cold]
fn find() -> (usize, usize) {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are filled in, and are destroyed once.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    let end = start.addr() + size;
    #[cfg(target_env = "musl")]
    let size = main_threads_limit().unwrap_or(size);
    let bounds = (end.saturating_sub(size.min(LONGEST)), end);
    BOUNDS.set(Some(bounds));
    bounds
}

/// For the main thread, musl gives only as much of the stack as has been used so far.
#[cfg(target_env = "musl")]
fn main_threads_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable, and the other calls have no preconditions.
    let is_known = unsafe {
        libc::gettid() == libc::getpid() && libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0
    };
    is_known.then_some(limit.rlim_cur as usize)
}
