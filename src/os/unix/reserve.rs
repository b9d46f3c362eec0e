//! Address space that is kept for the last report.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::os::RESERVE;

/// The mapping, or null. Nobody reads its memory, so there is nothing to order.
static MAPPING: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

pub(crate) fn hold() {
    // It is writable because the limit on data counts only such mappings.
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: a new anonymous mapping, at a place that the system chooses, overlaps nothing.
    let mapping = unsafe { libc::mmap(ptr::null_mut(), RESERVE, access, kind, -1, 0) };
    replace(if mapping == libc::MAP_FAILED { ptr::null_mut() } else { mapping });
}

pub(crate) fn release() {
    replace(ptr::null_mut());
}

fn replace(mapping: *mut c_void) {
    let old = MAPPING.swap(mapping, Relaxed);
    if !old.is_null() {
        // SAFETY: `hold` mapped it with this size, and the swap gave it to this call alone.
        unsafe { libc::munmap(old, RESERVE) };
    }
}
