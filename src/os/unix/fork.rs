//! The fork handlers. The C library drops them again when this code is unloaded.
//!
//! The handlers that were registered first run closest to the fork, on both sides of it. Ours hold
//! the ledger's locks, so they are registered at load: the host's then run outside them, and may
//! use zones and scopes.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use crate::os::Hooks;

struct ForkHooks {
    before: fn(),
    after: fn(),
    in_child: fn(),
}

/// Null until the first thread is watched. Release and acquire publish the table.
static HOOKS: AtomicPtr<ForkHooks> = AtomicPtr::new(ptr::null_mut());

/// Set, with release, once the C library has the handlers.
static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The hooks that this thread's present `fork` has yet to run.
    static OWED: Cell<Option<&'static ForkHooks>> = const { Cell::new(None) };
}

// On ELF, 101 is the earliest priority that is not reserved.
// SAFETY: the sections hold pointers to C functions, which may ignore their arguments.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array.00101"))]
#[used]
static AT_LOAD: extern "C" fn() = register;

pub(super) fn watch<H: Hooks>() {
    let hooks: &'static ForkHooks = &const {
        ForkHooks { before: H::before_fork, after: H::after_fork, in_child: H::in_child }
    };
    HOOKS.store(ptr::from_ref(hooks).cast_mut(), Release);
    // An even earlier constructor may be the one that allocates.
    register();
}

/// Threads that race here each register the handlers, since a loser could neither wait for the
/// winner nor go on unprotected. `OWED` makes each hook run once all the same.
extern "C" fn register() {
    if IS_REGISTERED.load(Acquire) {
        return;
    }
    // SAFETY: the handlers take no arguments and may run on any thread.
    if unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0 {
        IS_REGISTERED.store(true, Release);
    }
}

extern "C" fn before() {
    // SAFETY: the pointer is null, or the `&'static` that `watch` stored.
    if let Some(hooks) = unsafe { HOOKS.load(Acquire).as_ref() }
        && OWED.replace(Some(hooks)).is_none()
    {
        (hooks.before)();
    }
}

extern "C" fn in_parent() {
    OWED.take().inspect(|hooks| (hooks.after)());
}

extern "C" fn in_child() {
    if let Some(hooks) = OWED.take() {
        (hooks.after)();
        (hooks.in_child)();
    }
}
