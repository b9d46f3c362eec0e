use std::cell::Cell;
use std::thread;

use heapzones::{Phase, Zone, phase};

use crate::{alone, block, stats};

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
        heapzones::snapshot().overhead
    };
    let warm = churn(50);
    let later = churn(500);
    assert_eq!(stats("flat").runs, 55_000);
    assert!(later < warm + 16_384, "{warm} grew to {later}");
}

#[test]
fn phases_run_and_end_in_thread_local_destructors() {
    struct Teardown(Cell<Option<Phase>>);
    impl Drop for Teardown {
        fn drop(&mut self) {
            self.0.take();
            // Enough to reach the point where the thread claims a buffer.
            for _ in 0..100 {
                phase("teardown").run(|| block(10));
            }
        }
    }
    thread_local!(static TEARDOWN: Teardown = const { Teardown(Cell::new(None)) });
    static HOSTS_OWN: thread_local::ThreadLocal<u8> = thread_local::ThreadLocal::new();

    let _alone = alone();
    for runs_before in [0, 1, 100] {
        on_a_thread(move || {
            TEARDOWN.with(|_| ());
            // Registered later, so that crate's destructor runs before `Teardown`'s.
            HOSTS_OWN.get_or_default();
            (0..runs_before).for_each(|_| drop(phase("before")));
            TEARDOWN.with(|teardown| teardown.0.set(Some(phase("held"))));
        });
    }
    let teardown = stats("teardown");
    assert_eq!((teardown.runs, teardown.total), (300, 3_000));
    assert_eq!(stats("held").runs, 3);
}
