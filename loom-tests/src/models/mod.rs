//! A file for each protocol. In the models a run is 80 bytes and a batch 120.

mod admission;
mod counts;
mod generations;
mod peaks;
mod reclamation;
mod slots;

use crate::fake_thread::FakeThread;
use crate::ledger::{Ledger, Scope, ZoneRecord};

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

/// Runs `model` under every schedule with up to `preemptions` preemptions, or as many as
/// `LOOM_MAX_PREEMPTIONS` says, and with every stale value that the orderings allow.
fn explore(preemptions: usize, model: fn(Setting)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 20_000;
    builder.check(move || {
        let ledger: &'static Ledger = Box::leak(Box::new(Ledger::new()));
        let parent = ledger.add_zone(ledger.root(), "parent").unwrap();
        let [a, b] = ["a", "b"].map(|name| ledger.add_zone(parent, name).unwrap());
        model(Setting {
            ledger,
            parent,
            a,
            b,
        });
    });
}

/// Runs two closures on two threads.
fn race<A: 'static, B>(first: impl FnOnce() -> A + 'static, second: impl FnOnce() -> B) -> (A, B) {
    let first = loom::thread::spawn(first);
    let second = second();
    (first.join().unwrap(), second)
}
