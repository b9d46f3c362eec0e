//! Reads `HEAPZONES` without allocating or locking.

use std::ffi::CStr;

pub(crate) fn with_heapzones_variable<R>(f: impl FnOnce(&[u8]) -> R) -> R {
    // SAFETY: the name ends in NUL. Whoever changes the environment must keep other threads from
    // reading it.
    let value = unsafe { libc::getenv(c"HEAPZONES".as_ptr()) };
    if value.is_null() || is_privileged() {
        return f(&[]);
    }
    // SAFETY: the value is a C string, which lives until the environment changes.
    f(unsafe { CStr::from_ptr(value) }.to_bytes())
}

/// Whether the program is set-user-id or set-group-id, or has file capabilities. Its caller must
/// not choose which files it writes. `secure_getenv` makes the same test.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn is_privileged() -> bool {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn is_privileged() -> bool {
    // SAFETY: `issetugid` has no preconditions.
    unsafe { libc::issetugid() != 0 }
}
