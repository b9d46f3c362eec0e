//! Every call works in a forked child, whatever the other threads were doing at the fork.

use std::cell::RefCell;
use std::hint::black_box;
use std::sync::{Mutex, MutexGuard};
use std::thread;

use heapzones::{Arena, Charge, CycleTracer, Kind, Parcel, StatsScope, Zone};

use crate::busy::fork_beside;
use crate::child::{in_child, is_native};

/// Large enough to pass an allocator's per-thread cache, and so to need its locks.
const BYTES: u64 = 70_000;

fn block() -> Vec<u8> {
    black_box(Vec::with_capacity(BYTES as usize))
}

/// Each uses one part of the library, and checks what is certain beside other threads.
const CALLS: &[fn()] = &[
    || {
        let phase = heapzones::phase("step").label("input").size(10);
        drop(block());
        assert_eq!(phase.finish().stats.total, BYTES);
        assert!(Zone::named("step").estimate(10).is_some());
    },
    || assert!(heapzones::report().to_string().contains("(process)")),
    || {
        let _kept = Zone::named("kinds").run(|| Kind::named("Block").run(block));
        let census = heapzones::end_generation();
        assert!(census.kinds.iter().any(|row| row.kind.as_deref() == Some("Block")));
    },
    || {
        let mut tracer = CycleTracer::new(Zone::named("cycles"));
        tracer.tick();
        assert!(crate::ALLOC.footprint().overhead > 0);
    },
    || {
        let scope = StatsScope::named("tenant");
        scope.set_hard_budget(Some(BYTES));
        let _kept = scope.run(block);
        assert!(scope.run(|| Vec::<u8>::new().try_reserve(1)).is_err());
        assert_eq!((scope.stats().current, scope.tripped().is_some()), (BYTES, true));
    },
    || {
        let (parcel, adopter) = (Parcel::new(), StatsScope::detached());
        let _kept = parcel.run(|| (block(), Charge::new(5)));
        adopter.run(|| parcel.adopt());
        assert_eq!(adopter.stats().current, BYTES + 5);
        heapzones::reset_peaks();
    },
    || {
        let arena = Arena::new("nodes");
        assert_eq!(heapzones::measure(|| arena.update(10, 20)).1.arena_used, 10);
    },
    #[cfg(feature = "reports")]
    || {
        // qemu and ThreadSanitizer can't start a thread after a fork.
        if !is_native() {
            return;
        }
        let recorder = match heapzones::Recorder::start(std::time::Duration::from_millis(1)) {
            // Now and then std's own lock keeps a copy's threads from starting.
            Err(error) if error.kind() == std::io::ErrorKind::TimedOut => return,
            started => started.unwrap(),
        };
        heapzones::phase("recorded").run(|| drop(block()));
        let mut trace = Vec::new();
        recorder.finish().write_trace(&mut trace).unwrap();
        assert!(String::from_utf8(trace).unwrap().contains("recorded"));
    },
];

/// A fork takes many times longer under a checker.
fn forks() -> usize {
    if is_native() { 40 } else { 5 }
}

fn switch_everything_on() {
    heapzones::set_census(true);
    #[cfg(feature = "stacks")]
    heapzones::set_sampling(heapzones::Sampling::Auto);
}

#[test]
fn every_call_works_in_a_child_while_other_threads_make_them() {
    in_child(|| {
        switch_everything_on();
        // Only in the parent: in a copy, std's own lock can keep a thread from starting.
        let short_thread: fn() =
            || thread::spawn(|| heapzones::phase("short").run(|| drop(block()))).join().unwrap();
        let others = [CALLS, &[short_thread]].concat();
        fork_beside(&others, forks().div_ceil(10), || CALLS.iter().for_each(|call| call()));
        // A copy's own samples have new addresses, and reading their names takes most of its time.
        // So the other copies sample last, and read their samples raw.
        fork_beside(&others, forks(), || {
            #[cfg(feature = "stacks")]
            heapzones::set_sampling(heapzones::Sampling::Off);
            CALLS.iter().for_each(|call| call());
            switch_everything_on();
            CALLS[0]();
            heapzones::raw_report();
        });
    });
}

#[test]
fn a_child_returns_with_the_exit_guard_while_a_thread_runs_phases() {
    in_child(|| {
        let mut guard = Some(heapzones::report_on_exit());
        fork_beside(&CALLS[..1], forks(), || drop(guard.take()));
    });
}

/// A host keeps its own lock across a fork, and calls us under it, in its threads and its handlers.
#[test]
fn a_hosts_fork_handlers_may_wait_for_a_thread_that_calls_us() {
    static LOCK: Mutex<()> = Mutex::new(());
    thread_local!(static HELD: RefCell<Option<MutexGuard<'static, ()>>> = const { RefCell::new(None) });

    extern "C" fn before() {
        HELD.set(Some(LOCK.lock().unwrap()));
        CALLS[..3].iter().for_each(|call| call());
    }

    extern "C" fn after() {
        CALLS[..3].iter().for_each(|call| call());
        HELD.set(None);
    }

    fn call_under_the_lock() {
        let held = LOCK.lock().unwrap();
        CALLS[0]();
        drop(held);
        thread::yield_now();
    }

    in_child(|| {
        heapzones::set_census(true);
        // SAFETY: the handlers take no arguments and may run on any thread.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
        fork_beside(&[call_under_the_lock, CALLS[1], CALLS[2]], forks(), call_under_the_lock);
    });
}
