//! Asking allocators to return their free pages to the system.
//!
//! `GlobalAlloc` has no such call, and the library doesn't know which allocator it wraps. So it
//! refers weakly to the calls of mimalloc and jemalloc, and makes those that the linker has found.

/// Purges each allocator that is linked in, on Linux. It can take milliseconds, during which other
/// threads' allocations may wait.
pub(crate) fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
    #[cfg(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        not(miri)
    ))]
    linked::purge();
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod linked {
    use std::ffi::{c_char, c_int, c_void};
    use std::ptr::null_mut;

    type Collect = unsafe extern "C" fn(bool);
    type Mallctl =
        unsafe extern "C" fn(*const c_char, *mut c_void, *mut usize, *mut c_void, usize) -> c_int;

    /// The function of this name and type, or `None` if the program has none. Stable Rust has no
    /// attribute for a weak reference, so this reads the entry in the global offset table itself.
    macro_rules! weak {
        ($name:literal as $type:ty) => {{
            let function: *const c_void;
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("mov {0}, qword ptr [rip + ", $name, "@GOTPCREL]"),
                out(reg) function,
                options(nostack, preserves_flags, pure, nomem),
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("adrp {0}, :got:", $name),
                concat!("ldr {0}, [{0}, :got_lo12:", $name, "]"),
                out(reg) function,
                options(nostack, preserves_flags, pure, nomem),
            );
            std::mem::transmute::<*const c_void, Option<$type>>(function)
        }};
    }

    pub(super) fn purge() {
        // SAFETY: the linker fills each entry with null or the function's address, and the types are
        // those of `mimalloc.h` and `jemalloc.h`. Neither call has a precondition, and the control
        // reads and writes no value.
        unsafe {
            if let Some(collect) = weak!("mi_collect" as Collect) {
                collect(true);
            }
            // tikv-jemallocator prefixes jemalloc's names, unless it replaces `malloc`.
            if let Some(mallctl) = weak!("_rjem_mallctl" as Mallctl).or(weak!("mallctl" as Mallctl))
            {
                // The index 4096 stands for all arenas.
                mallctl(c"arena.4096.purge".as_ptr(), null_mut(), null_mut(), null_mut(), 0);
            }
        }
    }
}
