use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Barrier, mpsc};
use std::thread;

use heapzones::{Phase, Zone, ZoneContext, phase};

use crate::child::in_child;
use crate::{TAG_PAGES, alone, block, overhead, stats};

/// Unlike a scoped thread, this waits for the destructors too.
fn on_a_thread(f: impl FnOnce() + Send + 'static) {
    thread::spawn(f).join().unwrap();
}

#[test]
fn runs_of_all_threads_are_merged_while_they_run() {
    let _alone = alone();
    thread::scope(|threads| {
        for worker in 1..=8 {
            threads.spawn(move || {
                for size in 1..=200 {
                    phase("merged").run(|| block(1_000 * worker + size));
                    assert!(stats("merged").runs >= size as u64);
                }
            });
        }
    });
    let stats = stats("merged");
    assert_eq!(stats.runs, 1_600);
    assert_eq!(stats.total, 200 * 36_000 + 8 * 20_100);
    let worst: Vec<_> = stats.worst.iter().map(|run| run.stats.max).collect();
    assert_eq!(worst, [8_200, 8_199, 8_198, 8_197, 8_196]);
}

#[test]
fn an_estimate_uses_the_last_ten_runs_of_any_thread() {
    let _alone = alone();
    for _ in 0..100 {
        phase("recent").size(1).run(|| block(9_999));
    }
    for bytes in 1..=12 {
        on_a_thread(move || drop(phase("recent").size(1).run(|| block(bytes))));
    }
    // 3 + 4 + ... + 12
    assert_eq!(Zone::named("recent").estimate(10).unwrap().max, 75);
}

#[test]
fn memory_stays_flat_over_many_runs_and_threads() {
    let _alone = alone();
    let churn = |threads| {
        for _ in 0..threads {
            on_a_thread(|| (0..100).for_each(|n| drop(phase("flat").label(n))));
        }
        overhead()
    };
    let warm = churn(50);
    let later = churn(500);
    assert_eq!(stats("flat").runs, 55_000);
    assert!(later < warm + TAG_PAGES, "{warm} grew to {later}");
}

#[test]
fn phases_run_and_end_in_thread_local_destructors() {
    struct Teardown(Cell<Option<Phase>>);
    impl Drop for Teardown {
        fn drop(&mut self) {
            self.0.take();
            for _ in 0..100 {
                phase("teardown").run(|| block(10));
            }
        }
    }
    thread_local!(static TEARDOWN: Teardown = const { Teardown(Cell::new(None)) });

    let _alone = alone();
    for runs_before in [0, 1, 100] {
        on_a_thread(move || {
            TEARDOWN.with(|_| ());
            (0..runs_before).for_each(|_| drop(phase("before")));
            TEARDOWN.with(|teardown| teardown.0.set(Some(phase("held"))));
        });
    }
    let teardown = stats("teardown");
    assert_eq!((teardown.runs, teardown.total), (300, 3_000));
    assert_eq!(stats("held").runs, 3);
}

#[test]
fn a_job_that_is_run_while_another_waits_is_a_run_of_its_own() {
    let _alone = alone();
    let queue = ZoneContext::current();
    phase("job").label("waiting").run(|| {
        let own = ZoneContext::current();
        queue.run(|| {
            phase("job").label("stolen").run(|| {
                drop(block(500));
                // A part of the waiting job, which that job's run covers.
                own.run(|| phase("job").run(|| block(20)));
            });
        });
        // On another thread it is a run of its own as well.
        heapzones::uncounted(|| on_a_thread(move || drop(own.run(|| phase("job").label("far")))));
    });
    let inputs = stats("job").inputs;
    let labels: Vec<_> = inputs.iter().map(|input| (&*input.label, input.runs)).collect();
    assert_eq!(labels, [("stolen", 1), ("far", 1), ("waiting", 1)]);
    assert_eq!((inputs[0].total, inputs[2].total), (500, 20));
}

#[test]
#[cfg(feature = "rayon")]
fn no_run_is_lost_to_work_stealing() {
    use heapzones::ZoneParallelExt;
    use rayon::prelude::*;

    let _alone = alone();
    let bytes = |file| if file == 137 { 50_000_000 } else { 1000 };
    let compile = |file: usize| {
        let _run = phase("stealing").label(file);
        let _tree = block(bytes(file));
        let items = (0..16).into_par_iter().in_context(ZoneContext::current());
        items.for_each(|_| thread::sleep(std::time::Duration::from_micros(100)));
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    pool.install(|| (0..200).into_par_iter().in_context(ZoneContext::current()).for_each(compile));
    let stats = stats("stealing");
    assert_eq!((stats.runs, stats.inputs.len()), (200, 200));
    assert_eq!(stats.worst[0].label.as_deref(), Some("137"));
    assert!(stats.worst[1].stats.max < 1_000_000, "{stats:?}");
}

#[test]
fn a_producer_is_shown_no_higher_than_the_process_went() {
    in_child(|| {
        let (sender, receiver) = mpsc::sync_channel(8);
        let consumer = thread::spawn(move || receiver.into_iter().for_each(drop));
        phase("produce")
            .run(move || (0..20_000).for_each(|_| sender.send(block(64 << 10)).unwrap()));
        consumer.join().unwrap();

        let (stats, snapshot) = (stats("produce"), heapzones::snapshot());
        assert!(stats.max_net >= 20_000 * (64 << 10), "{stats:?}");
        let peak = snapshot.zones[0].stats.max;
        assert!(peak < 2 << 20 && stats.absolute_max <= peak + 3 * (64 << 10), "{snapshot:?}");
        let table = snapshot.to_string();
        let row = table.lines().find(|line| line.starts_with("/produce")).unwrap();
        assert!(!row.contains("GiB"), "{table}");
    });
}

#[test]
fn the_process_peak_has_what_another_thread_held_during_the_run() {
    const MIB: u64 = 1 << 20;
    in_child(|| {
        let elsewhere = |mib: usize| on_a_thread(move || drop(block(mib << 20)));
        // A higher peak before the run is not the run's.
        elsewhere(100);
        let outer = phase("outer");
        elsewhere(47);
        let first = phase("inner").finish();
        let second = phase("inner");
        // Small blocks, none of which is published by itself.
        on_a_thread(|| drop(Vec::from_iter((0..1024).map(|_| block(3 * 1024 - 24)))));
        let peaks = [outer.finish(), second.finish()].map(|run| run.absolute_max);
        for (peak, held) in peaks.into_iter().zip([47 * MIB, 3 * MIB]) {
            let expected = first.absolute_max + held;
            assert!(peak.abs_diff(expected) <= 2 * (64 << 10), "{peak} for {expected}");
        }
        assert!(first.absolute_max < MIB, "{first:?}");
    });
}

#[test]
fn a_run_that_has_not_ended_is_listed_as_running() {
    let _alone = alone();
    phase("long").label("earlier.rs").run(|| block(10));
    let step = Barrier::new(2);
    let snapshot = thread::scope(|threads| {
        threads.spawn(|| {
            let _file = phase("long").label("huge.rs");
            let _held = block(3000);
            let _pass = phase("pass");
            let _scratch = block(72);
            step.wait();
            step.wait();
        });
        step.wait();
        let snapshot = heapzones::snapshot();
        step.wait();
        snapshot
    });
    let running = snapshot.running.iter().map(|r| (&*r.zone, r.label.as_deref(), r.stats.current));
    let expected = [("/long", Some("huge.rs"), 3072), ("/long/pass", Some("huge.rs"), 72)];
    assert_eq!(Vec::from_iter(running), expected);
    let table = snapshot.to_string();
    assert!(
        table.lines().any(|row| row.starts_with("/long ") && row.ends_with("3.0 KiB  huge.rs"))
    );
    assert_eq!(heapzones::snapshot().running, []);
}

#[test]
fn a_snapshot_finds_each_run_either_open_or_finished() {
    let _alone = alone();
    let started = AtomicU64::new(0);
    let is_done = AtomicBool::new(false);
    let zone = Zone::named("racing");
    let lost = thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Relaxed) {
                phase("racing").run(|| started.fetch_add(1, Release));
            }
        });
        let is_lost = |_: &u32| {
            let (started, snapshot) = (started.load(Acquire), heapzones::snapshot());
            let finished = snapshot.get(&zone.path()).unwrap().phase.as_ref().map_or(0, |p| p.runs);
            finished + (snapshot.running.len() as u64) < started
        };
        let lost = (0..200).find(is_lost);
        is_done.store(true, Relaxed);
        lost
    });
    assert_eq!(lost, None);
}

#[test]
#[cfg(target_os = "linux")]
fn a_forked_child_keeps_only_its_own_open_run_and_may_start_more() {
    in_child(|| {
        let is_done = AtomicBool::new(false);
        let _own = phase("forking");
        let in_copy = || {
            let arena = heapzones::Arena::new("forked");
            phase("new").label("in the copy").run(|| arena.update(8, 8));
            let snapshot = heapzones::snapshot();
            let new = snapshot.get("/forking/new").and_then(|zone| zone.phase.as_ref());
            assert!(snapshot.running.iter().map(|run| &run.zone).eq(["/forking"]));
            assert_eq!(new.unwrap().inputs[0].demand, 8);
        };
        let failure = thread::scope(|threads| {
            threads.spawn(|| {
                let _long = phase("vanishing");
                // The process keeps 65,536 inputs, and the copy needs room for one.
                for round in (0..60_000).cycle().take_while(|_| !is_done.load(Relaxed)) {
                    phase("busy").label(round).run(|| heapzones::Arena::new("forked").update(1, 1));
                }
            });
            let failure =
                (0..50).map(|_| crate::child::forked(in_copy)).find(|status| *status != 0);
            is_done.store(true, Relaxed);
            failure
        });
        assert_eq!(failure, None);
    });
}
