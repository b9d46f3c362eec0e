//! macOS, and Apple's other systems.

use std::mem::MaybeUninit;
use std::ptr;

use crate::os::SystemHeap;

pub(crate) fn resident() -> Option<u64> {
    task_info().map(|info| info.resident_size)
}

pub(crate) fn peak_resident() -> Option<u64> {
    task_info().map(|info| info.resident_size_max)
}

fn task_info() -> Option<libc::mach_task_basic_info> {
    unsafe extern "C" {
        /// What the `mach_task_self()` macro of `<mach/mach_init.h>` reads.
        static mach_task_self_: libc::mach_port_t;
    }

    let mut info = MaybeUninit::<libc::mach_task_basic_info>::zeroed();
    let mut words = libc::MACH_TASK_BASIC_INFO_COUNT;
    // SAFETY: `info` has room for the `words` of this flavour, and all zeros is a valid value of
    // it. The task's port is set before any code of the program runs.
    let (status, info) = unsafe {
        let flavour = libc::MACH_TASK_BASIC_INFO;
        let status =
            libc::task_info(mach_task_self_, flavour, info.as_mut_ptr().cast(), &mut words);
        (status, info.assume_init())
    };
    (status == libc::KERN_SUCCESS).then_some(info)
}

pub(crate) fn stack_left() -> Option<usize> {
    // SAFETY: the calling thread is alive.
    let (highest, size) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread), libc::pthread_get_stacksize_np(thread))
    };
    // A coroutine's stack is elsewhere, and may be of any size.
    Some(size.saturating_sub(highest.addr().wrapping_sub((&raw const size).addr())))
}

pub(crate) fn system_heap() -> Option<SystemHeap> {
    let mut totals = MaybeUninit::<libc::malloc_statistics_t>::zeroed();
    // SAFETY: a null zone asks for the sum over all of malloc's zones. `totals` is writable, and
    // all zeros is a valid value of it.
    let totals = unsafe {
        libc::malloc_zone_statistics(ptr::null_mut(), totals.as_mut_ptr());
        totals.assume_init()
    };
    Some(SystemHeap::Totals {
        in_use: totals.size_in_use as u64,
        held: totals.size_allocated as u64,
    })
}
