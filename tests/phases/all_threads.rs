//! `Phase::all_threads`. Each test has a process to itself, since the run takes any thread's blocks.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Barrier};
use std::thread;

use heapzones::{Charge, StatsScope, Zone, ZoneContext, check_budget, measure, phase, uncounted};

use crate::child::{eventually, in_child, wait_for_harness};
use crate::{TAG_PAGES, block, overhead};

type Job = Box<dyn FnOnce() + Send>;

/// A thread in no zone and no scope. Handing it a job allocates nothing that counts.
struct Worker(SyncSender<Job>);

impl Worker {
    fn start() -> Self {
        let (jobs, queue) = mpsc::sync_channel::<Job>(1);
        thread::spawn(move || {
            while let Ok(job) = uncounted(|| queue.recv()) {
                job();
            }
        });
        let worker = Self(jobs);
        worker.run(|| ());
        worker
    }

    fn run<R: Send + 'static>(&self, job: impl FnOnce() -> R + Send + 'static) -> R {
        uncounted(|| {
            let (result, receiver) = mpsc::sync_channel(1);
            let job = move || {
                let output = job();
                uncounted(|| result.send(output).unwrap());
            };
            self.0.send(Box::new(job)).unwrap();
            receiver.recv().unwrap()
        })
    }
}

/// As [`in_child`], once the test harness's own thread has gone to sleep.
fn in_quiet_child(body: impl FnOnce()) {
    in_child(|| {
        wait_for_harness();
        let total = || heapzones::snapshot().threads.first().map(|main| main.allocated);
        eventually(|| {
            let before = total();
            thread::sleep(std::time::Duration::from_millis(20));
            (total() == before).then_some(())
        });
        body();
    });
}

#[test]
fn a_plain_thread_counts_from_the_call_until_the_runs_end() {
    in_quiet_child(|| {
        let worker = Worker::start();
        let run = phase("build");
        let before = worker.run(|| block(1));
        let run = run.all_threads().all_threads();
        let kept = worker.run(|| (drop(block(20)), block(300), Charge::new(4000)));
        let own = block(50_000);
        worker.run(|| drop(before));
        let stats = run.finish().stats;
        let _after = worker.run(|| block(600_000));
        assert_eq!((stats.total, stats.total_blocks, stats.current), (54_320, 4, 54_300));
        assert_eq!(stats.net, 54_300 - 1);

        let zone = Zone::named("build");
        assert_eq!((zone.stats().total, zone.stats().current), (54_320, 54_300));
        worker.run(|| drop((kept, own)));
        assert_eq!(zone.stats().current, 0);
    });
}

/// Checks that no block of `work` is left in no zone, and that the run has at least those planted.
fn assert_takes_everything(least: u64, work: impl FnOnce()) {
    let root = || Zone::root().stats().total;
    let run = phase("pool").all_threads();
    let outside = root() - Zone::named("pool").stats().total;
    work();
    let snapshot = heapzones::snapshot();
    let total = run.finish().stats.total;
    assert_eq!(snapshot.zones[0].own_total, outside, "blocks were left in no zone");
    assert!((least..least + 100_000).contains(&total), "{total}");
}

#[test]
fn rayons_workers_count() {
    use rayon::prelude::*;

    in_quiet_child(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.broadcast(|_| ());
        assert_takes_everything(4 * 70_000 + 1000 * 1001 / 2 * 10, || {
            pool.broadcast(|_| drop(block(70_000)));
            pool.install(|| (1..=1000).into_par_iter().for_each(|n| drop(block(10 * n))));
        });
    });
}

#[test]
fn tokios_workers_and_blocking_threads_count() {
    in_quiet_child(|| {
        // The runtime starts and ends inside the run, so that none of its threads races with either.
        assert_takes_everything(20 * 300_000 + 500_000, || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build();
            let runtime = runtime.unwrap();
            let task = || async {
                drop(block(100_000));
                tokio::task::yield_now().await;
                drop(block(200_000));
            };
            let mut tasks = Vec::from_iter((0..20).map(|_| runtime.spawn(task())));
            tasks.push(runtime.spawn_blocking(|| drop(block(500_000))));
            tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
        });
    });
}

#[test]
fn the_peak_has_what_threads_hold_together() {
    in_quiet_child(|| {
        let run = phase("together").all_threads();
        let all_hold = Arc::new(Barrier::new(4));
        let hold = |all_hold: Arc<Barrier>| move || drop((block(1 << 20), all_hold.wait()));
        let threads = [(); 4].map(|()| thread::spawn(hold(all_hold.clone())));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        let max = run.finish().stats.max;
        assert!(max.abs_diff(4 << 20) <= 5 * (64 << 10), "{max}");
    });
}

#[test]
fn a_thread_keeps_its_own_zone_or_scope_and_inherits_nothing() {
    in_quiet_child(|| {
        let worker = Worker::start();
        let run = phase("outer").label("input").all_threads();
        let context = worker.run(|| {
            let early = block(1);
            Zone::named("own").run(|| drop(block(20)));
            // This free comes straight after a guard, and counts in the run's `net` all the same.
            drop(early);
            assert_eq!(measure(|| drop(block(300))).1.total, 300);
            assert_eq!(phase("inner").finish().label, None);
            assert_eq!(Zone::current(), Zone::root());
            (ZoneContext::current(), StatsScope::new())
        });
        drop(context.0.run(|| block(4000)));
        drop(context.1.run(|| Zone::root().run(|| block(4000))));
        worker.run(|| drop(block(50_000)));
        let stats = run.finish().stats;
        assert_eq!((stats.total, stats.net), (50_001, -8000));
        assert_eq!(Zone::named("own").stats().total, 20);
        assert!(Zone::named("inner").phase_stats().is_some());
    });
}

#[test]
fn the_newest_run_decides_in_whatever_order_they_end() {
    in_quiet_child(|| {
        let worker = Worker::start();
        let allocate = |bytes| worker.run(move || drop(block(bytes)));
        let start = |name| StatsScope::detached().run(|| phase(name).all_threads());
        let [first, second, third] = ["first", "second", "third"].map(start);
        allocate(1);
        let second = second.finish();
        allocate(20);
        let third = third.finish();
        allocate(300);
        assert_eq!([first.finish(), second, third].map(|run| run.stats.total), [300, 0, 21]);
    });
}

#[test]
fn the_runs_budgets_bind_only_its_own_thread() {
    in_quiet_child(|| {
        let (worker, request) = (Worker::start(), StatsScope::new());
        request.set_hard_budget(Some(1000));
        Zone::named("limited").set_hard_budget(Some(1000));
        let _request = request.enter();
        let _run = phase("limited").all_threads();
        let (_held, is_within) = worker.run(|| ([10, 100_000].map(block), check_budget().is_ok()));
        let is_refused = Vec::<u8>::new().try_reserve(1).is_err();
        assert!(is_within && is_refused && check_budget().is_err());
    });
}

#[test]
fn memory_stays_flat_over_many_runs() {
    in_quiet_child(|| {
        let (busy, _sleeping) = (Worker::start(), Worker::start());
        let churn = |runs| {
            (0..runs)
                .for_each(|_| phase("again").all_threads().run(|| busy.run(|| drop(block(9)))));
            overhead()
        };
        let (warm, later) = (churn(100), churn(2000));
        assert_eq!(crate::stats("again").total, 9 * 2100);
        assert!(later < warm + TAG_PAGES, "{warm} grew to {later}");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_forked_child_is_not_charged_to_the_run_of_a_vanished_thread() {
    in_quiet_child(|| {
        let step = Barrier::new(2);
        let status = thread::scope(|threads| {
            threads.spawn(|| phase("vanishing").all_threads().run(|| (step.wait(), step.wait())));
            step.wait();
            drop(block(1));
            let status = crate::child::forked(|| {
                let before = Zone::named("vanishing").stats().total;
                drop(block(1000));
                assert_eq!(Zone::named("vanishing").stats().total, before);
            });
            step.wait();
            status
        });
        assert_eq!(status, 0);
    });
}
