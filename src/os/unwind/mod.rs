//! Taking the calling thread's stack, inside the allocator.
//!
//! Each platform's file gives the same names:
//!
//! - `walk(visit)` passes each return address to `visit`, innermost first, until that returns
//!   `false` or the stack ends. It never calls the global allocator or panics.
//! - `find_libraries()` lets `walk` through the libraries that are loaded now, and lists them if they
//!   have changed. It allocates and takes the loader's lock, so it runs outside the allocator, and
//!   never during a `fork`.
//! - `resolve(address, visit)` passes the functions at a return address to `visit`, innermost
//!   first, on the platforms that list no libraries. The others' files are read as debug files.
//! - `LISTS_LIBRARIES` says which of the two a platform is.
//!
//! `--cfg heapzones_portable_stacks` takes the other platforms' path on Linux, so that it is tested.

use std::ops::Range;
use std::path::PathBuf;

#[cfg_attr(
    all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        not(any(miri, heapzones_portable_stacks))
    ),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        not(any(miri, heapzones_portable_stacks))
    )),
    path = "other.rs"
)]
mod platform;

pub(crate) use platform::{LISTS_LIBRARIES, find_libraries, resolve};

/// The 128 calls that a row keeps, and room for the allocator's own, which are many in a debug build.
const DEPTH: usize = 128 + 32;

/// The executable or a shared library, as it is loaded.
#[allow(dead_code, reason = "not every platform lists them")]
pub(crate) struct Library {
    /// Where it is in memory.
    pub(crate) span: Range<usize>,
    /// An address in memory, less the same address in the file's debug information.
    pub(crate) bias: usize,
    pub(crate) build_id: Option<Vec<u8>>,
    /// The file that it was loaded from, which may have been replaced since.
    pub(crate) path: PathBuf,
    /// A path that leads to that file even then.
    pub(crate) lasting_path: Option<PathBuf>,
}

/// A place for the return addresses of one stack. It is empty if it is all zeros.
#[derive(Clone)]
pub(crate) struct Trace {
    addresses: [usize; DEPTH],
    depth: usize,
}

impl Trace {
    pub(crate) const EMPTY: Self = Self { addresses: [0; DEPTH], depth: 0 };

    /// Takes the caller's stack, and returns a hash of it that is good enough to stand for it.
    ///
    /// `analysis::debug_file` looks this function up to learn which folder heapzones was built in.
    #[inline(never)]
    pub(crate) fn capture(&mut self) -> u64 {
        let (mut depth, mut hash) = (0, 0);
        platform::walk(|address| {
            let Some(place) = self.addresses.get_mut(depth) else { return false };
            *place = address;
            depth += 1;
            let product = u128::from(hash ^ address as u64) * 0x9e37_79b9_7f4a_7c15;
            hash = product as u64 ^ (product >> 64) as u64;
            true
        });
        self.depth = depth;
        hash
    }

    /// Innermost first.
    pub(crate) fn addresses(&self) -> &[usize] {
        &self.addresses[..self.depth]
    }
}

/// Has `hook` run on the thread that forks, before it does and before the library takes its locks.
pub(crate) fn before_each_fork(hook: extern "C" fn()) {
    #[cfg(all(
        any(target_os = "linux", target_os = "freebsd", target_vendor = "apple"),
        not(miri)
    ))]
    // SAFETY: the hook takes no arguments. The C library drops it when this code is unloaded.
    unsafe {
        libc::pthread_atfork(Some(hook), None, None);
    }
    let _ = hook;
}
