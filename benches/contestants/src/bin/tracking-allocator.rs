//! tracking-allocator, with a tracker that keeps `current`, `max` and `total` for each group.

use std::alloc::System;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracking_allocator::{
    AllocationGroupId as Id, AllocationGroupToken, AllocationRegistry, AllocationTracker, Allocator,
};

#[global_allocator]
static ALLOC: Allocator<System> = Allocator::system();

#[repr(align(128))]
struct Group {
    current: AtomicUsize,
    max: AtomicUsize,
    total: AtomicUsize,
}

static GROUPS: [Group; 16] = [const {
    Group { current: AtomicUsize::new(0), max: AtomicUsize::new(0), total: AtomicUsize::new(0) }
}; 16];

struct Groups;

impl AllocationTracker for Groups {
    fn allocated(&self, _: usize, size: usize, _: usize, owner: Id) {
        let group = &GROUPS[owner.as_usize().get()];
        let current = group.current.fetch_add(size, Relaxed) + size;
        group.max.fetch_max(current, Relaxed);
        group.total.fetch_add(size, Relaxed);
    }

    fn deallocated(&self, _: usize, size: usize, _: usize, owner: Id, _: Id) {
        GROUPS[owner.as_usize().get()].current.fetch_sub(size, Relaxed);
    }
}

impl workloads::Contestant for Groups {
    type Zone = AllocationGroupToken;

    /// Only one thread at a time can enter a token, so two threads get a group each.
    fn zone(_: &str) -> AllocationGroupToken {
        AllocationGroupToken::register().expect("a group id is free")
    }

    #[inline(always)]
    fn run<R>(token: &mut AllocationGroupToken, work: impl FnOnce() -> R) -> R {
        let _guard = token.enter();
        work()
    }
}

fn main() {
    AllocationRegistry::set_global_tracker(Groups).expect("no tracker is set");
    AllocationRegistry::enable_tracking();
    workloads::main::<Groups>();
    let first = &GROUPS[Id::ROOT.as_usize().get() + 1];
    assert!(first.total.load(Relaxed) > 0, "the work ran in a group");
}
