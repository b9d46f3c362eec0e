//! A file for each protocol. In the models a window is 120 bytes, and a large block 64.

mod alerts;
mod base;
mod budgets;
mod catch_alls;
mod census;
mod holders;
mod parcels;
mod peaks;
mod recent_high;
mod reclamation;
mod resets;
#[cfg(feature = "stacks")]
mod samples;
mod scopes;
mod stops;
mod sums;
mod tasks;

use crate::fake_thread::{Block, FakeThread};
use crate::ledger::base::limits::WINDOW;
use crate::ledger::base::memory::Memory;
use crate::ledger::{Ledger, Scope, Stats, ZoneRecord};

/// The most that a racing read may be off, for each thread.
const BOUND: u64 = 2 * WINDOW as u64;

type Zone = &'static ZoneRecord;

/// Keeps a value until the execution ends.
fn keep<T>(value: T) -> &'static T {
    Memory::new().leak(value).unwrap()
}

/// A fresh ledger, with the zones `/parent`, `/parent/a` and `/parent/b`.
#[derive(Clone, Copy)]
struct World {
    ledger: &'static Ledger,
    root: Zone,
    parent: Zone,
    a: Zone,
    b: Zone,
}

/// [`crate::explore::explore`], with a fresh world for each execution.
fn explore(depth: usize, model: impl Fn(World) + Send + Sync + 'static) {
    crate::explore::explore(depth, move || {
        let ledger = keep(Ledger::new());
        let parent = ledger.add_zone(ledger.root(), "parent").unwrap();
        let [a, b] = ["a", "b"].map(|name| ledger.add_zone(parent, name).unwrap());
        model(World { ledger, root: ledger.root(), parent, a, b });
    });
}

impl World {
    fn thread_in(self, zone: Zone) -> &'static FakeThread {
        self.start(zone, false)
    }

    /// As with `ZoneAlloc::exact`.
    fn exact_thread_in(self, zone: Zone) -> &'static FakeThread {
        self.start(zone, true)
    }

    fn start(self, zone: Zone, exact: bool) -> &'static FakeThread {
        let thread = keep(FakeThread::start(self.ledger, exact));
        thread.go(zone, 0, None);
        // What a thread's first allocation does, which opens the fast path.
        self.ledger.note_allocator(exact);
        thread.writer().is_sampled(0, || i64::MAX);
        thread
    }

    fn stats(self, zone: Zone) -> Stats {
        self.ledger.zone_stats(zone)
    }

    /// Bytes and blocks.
    fn live(self, zone: Zone) -> (u64, u64) {
        let live = zone.sum().live;
        (live.bytes as u64, live.blocks as u64)
    }

    /// A scope in which `thread` has allocated a block, in `a`, and in which it is not even parked.
    fn scope_with_block(
        self,
        thread: &FakeThread,
        parent: Option<&'static Scope>,
        size: usize,
    ) -> (&'static Scope, Block) {
        let scope = thread.add_scope(parent);
        thread.go(self.a, 0, Some(scope));
        let block = thread.allocate(size);
        thread.go(self.a, 0, None);
        thread.writer().handle_alerts();
        (scope, block)
    }

    /// Ends the threads. All blocks and handles are gone, so each record must be spare, once.
    #[track_caller]
    fn assert_nothing_is_left(self, threads: &[&FakeThread]) {
        threads.iter().for_each(|thread| thread.finish());
        assert_eq!([self.root, self.a, self.b].map(|zone| self.live(zone)), [(0, 0); 3]);
        assert_eq!(self.ledger.slabs.in_use(), 0, "records in use");
    }
}

/// Bytes and blocks. One that is below zero comes out huge.
fn live(scope: &Scope) -> (u64, u64) {
    let live = scope.sum().live;
    (live.bytes as u64, live.blocks as u64)
}

#[track_caller]
fn assert_among<T: PartialEq + std::fmt::Debug>(found: T, allowed: &[T]) {
    assert!(allowed.contains(&found), "{found:?} is not among {allowed:?}");
}

#[track_caller]
fn assert_within(found: u64, range: std::ops::RangeInclusive<u64>) {
    assert!(range.contains(&found), "{found} is not in {range:?}");
}
