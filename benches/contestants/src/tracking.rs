//! tracking-allocator, with a tracker that keeps `current`, `max` and `total` for each group.
//! A group stands in for a zone, and for a scope too.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracking_allocator::{
    AllocationGroupId as Id, AllocationGroupToken, AllocationRegistry, AllocationTracker,
};

#[repr(align(128))]
struct Group {
    current: AtomicUsize,
    max: AtomicUsize,
    total: AtomicUsize,
}

static GROUPS: [Group; 1024] = [const {
    Group { current: AtomicUsize::new(0), max: AtomicUsize::new(0), total: AtomicUsize::new(0) }
}; 1024];

/// Ids are never reused, so they go round the table.
fn group(id: Id) -> &'static Group {
    &GROUPS[id.as_usize().get() % GROUPS.len()]
}

struct Groups;

impl AllocationTracker for Groups {
    fn allocated(&self, _: usize, size: usize, _: usize, owner: Id) {
        let group = group(owner);
        let current = group.current.fetch_add(size, Relaxed) + size;
        group.max.fetch_max(current, Relaxed);
        group.total.fetch_add(size, Relaxed);
    }

    fn deallocated(&self, _: usize, size: usize, _: usize, owner: Id, _: Id) {
        group(owner).current.fetch_sub(size, Relaxed);
    }
}

impl workloads::Contestant for Groups {
    type Zone = AllocationGroupToken;
    type Scope = AllocationGroupToken;

    /// Only one thread at a time can enter a token, so two threads get a group each.
    fn zone(_: &str) -> AllocationGroupToken {
        AllocationGroupToken::register().expect("a group id is free")
    }

    #[inline(always)]
    fn run<R>(token: &mut AllocationGroupToken, work: impl FnOnce() -> R) -> R {
        let _guard = token.enter();
        work()
    }

    fn scope() -> AllocationGroupToken {
        Self::zone("scope")
    }

    #[inline(always)]
    fn run_in<R>(scope: &mut AllocationGroupToken, work: impl FnOnce() -> R) -> R {
        Self::run(scope, work)
    }
}

pub fn main() {
    AllocationRegistry::set_global_tracker(Groups).expect("no tracker is set");
    AllocationRegistry::enable_tracking();
    workloads::main::<Groups>();
    let mut groups = GROUPS.iter().skip(Id::ROOT.as_usize().get() + 1);
    assert!(groups.any(|group| group.total.load(Relaxed) > 0), "the work ran in a group");
}
