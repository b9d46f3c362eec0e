//! Taking the calling thread's stack, inside the allocator.
//!
//! Each platform's file gives the same functions:
//!
//! - `walk(visit)` passes each return address to `visit`, innermost first, until that returns
//!   `false` or the stack ends. It never calls the global allocator or panics.
//! - `find_libraries()` lets `walk` through the libraries that are loaded now. It allocates and
//!   takes the loader's lock, so it runs outside the allocator, and never during a `fork`.

#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    any(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), miri),
    path = "other.rs"
)]
mod platform;

pub(crate) use platform::find_libraries;

/// The calls that a stack keeps outside the allocator.
pub(crate) const CALLS: usize = 128;

/// With room for the allocator's own, which are many in a debug build.
const DEPTH: usize = CALLS + 32;

/// A place for the return addresses of one stack. It is empty if it is all zeros.
pub(crate) struct Trace {
    addresses: [usize; DEPTH],
    depth: usize,
}

impl Trace {
    /// Takes the caller's stack, and returns a hash of it that is good enough to stand for it.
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
