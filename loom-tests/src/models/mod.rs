//! A file for each protocol. In the models a run is 80 bytes and a batch 120.

mod admission;
mod counts;
mod generations;
mod peaks;
mod reclamation;
mod slots;

use crate::fake_thread::FakeThread;
use crate::ledger::{Ledger, Scope, ZoneRecord};
use std::cell::Cell;

/// A fresh ledger, with the zones `/parent`, `/parent/a` and `/parent/b`.
#[derive(Clone, Copy)]
struct Setting {
    ledger: &'static Ledger,
    parent: &'static ZoneRecord,
    a: &'static ZoneRecord,
    b: &'static ZoneRecord,
}

impl Setting {
    fn thread_in(self, zone: &'static ZoneRecord, scope: Option<&'static Scope>) -> FakeThread {
        let mut thread = FakeThread::start(self.ledger, false);
        thread.go(zone, 0, scope);
        thread
    }
}

std::thread_local! {
    /// Which side of a race starts. Loom's threads are all on one real thread.
    static IS_SWAPPED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `model` under every schedule with up to `preemptions` preemptions, or as many as
/// `LOOM_MAX_PREEMPTIONS` says, and with every stale value that the orderings allow.
///
/// It does so once with each side of the race starting. Loom remembers only the last access to an
/// atomic, so a writer's load of its own counter hides an earlier reader's from the store that
/// follows. If the reader always started, loom would find almost no other schedule to try.
fn explore(preemptions: usize, model: fn(Setting)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 20_000;
    for is_swapped in [false, true] {
        IS_SWAPPED.set(is_swapped);
        builder.check(move || {
            let ledger: &'static Ledger = Box::leak(Box::new(Ledger::new()));
            let parent = ledger.add_zone(ledger.root(), "parent").unwrap();
            let [a, b] = ["a", "b"].map(|name| ledger.add_zone(parent, name).unwrap());
            model(Setting { ledger, parent, a, b });
        });
    }
}

/// Runs two closures on two threads.
fn race<A: 'static, B: 'static>(
    first: impl FnOnce() -> A + 'static,
    second: impl FnOnce() -> B + 'static,
) -> (A, B) {
    if IS_SWAPPED.get() {
        let second = loom::thread::spawn(second);
        (first(), second.join().unwrap())
    } else {
        let (first, second) = (loom::thread::spawn(first), second());
        (first.join().unwrap(), second)
    }
}
