//! Keeping a panic's backtrace out of the figures.
//!
//! The first backtrace makes std read the program's debug information, into a cache of many megabytes
//! that it never frees. That is not the memory of whichever zone or tenant happened to panic.

use crate::allocator::uncounted;
use crate::runtime::library;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{panic, ptr, thread};

/// The address of the last hook that was installed from here, or 0 once that has been dropped.
/// Relaxed: std's lock on the hook orders it.
static OWN_HOOK: AtomicUsize = AtomicUsize::new(0);

struct ForgetAddress;

impl Drop for ForgetAddress {
    fn drop(&mut self) {
        OWN_HOOK.store(0, Relaxed);
    }
}

/// Makes all that the present panic hook allocates `uncounted`, unless that is so already.
pub(crate) fn wrap_hook() {
    /// Keeps two callers from each taking the hook.
    static TURN: Mutex<()> = Mutex::new(());

    // A thread that is panicking may not change the hook.
    if thread::panicking() {
        return;
    }
    library(|| {
        let _no_fork = crate::os::delay_fork();
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut hook = panic::take_hook();
        if ptr::from_ref(&*hook).addr() != OWN_HOOK.load(Relaxed) {
            let (inner, forget) = (hook, ForgetAddress);
            hook = Box::new(move |info| {
                let _owned = &forget;
                uncounted(|| inner(info));
            });
            OWN_HOOK.store(ptr::from_ref(&*hook).addr(), Relaxed);
        }
        panic::set_hook(hook);
    });
}
