//! The line for an allocation that fails.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use heapzones::{StatsScope, Zone};

use crate::host::{Host, rows, warnings};
use crate::{LARGEST_BLOCK, block};

fn fail(bytes: usize) {
    assert!(Vec::<u8>::new().try_reserve_exact(bytes).is_err());
}

fn query() -> Zone {
    let zone = Zone::named("query");
    zone.set_hard_budget(Some(1 << 20));
    zone
}

#[test]
fn a_budgets_refusal_says_whose_it_was_and_stays_in_the_report() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        query();
        let _scope = StatsScope::named("acme").enter();
        let _run = heapzones::phase("query").label("q7\n.sql");
        // The line itself must need no memory.
        LARGEST_BLOCK.store(0, Relaxed);
        fail(2_000_000);
        LARGEST_BLOCK.store(usize::MAX, Relaxed);
    });
    let line = "a budget of 1.0 MiB refused 2000000 bytes (1.9 MiB) in zone /query, scope /acme, \
                input q7\\n.sql";
    let stderr = host.stderr("");
    assert_eq!(warnings(&stderr), [line]);
    let is_its_row = |row: &String| row.starts_with("/query 1.9 MiB") && row.contains("/acme");
    assert!(rows(&stderr).iter().any(is_its_row), "{stderr}");
    assert_eq!(host.stderr("off"), "");
}

#[test]
fn the_line_comes_before_the_abort() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        LARGEST_BLOCK.store(998, Relaxed);
        drop(block(999));
    });
    let outcome = host.run("");
    assert!(!outcome.status.success());
    assert_eq!(warnings(&outcome.stderr), ["the allocator refused 999 bytes in no zone"]);
}

#[test]
fn there_is_at_most_one_line_a_second_and_none_without_the_guard() {
    let host = Host::of(|_| {
        let _zone = query().enter();
        fail(2 << 20);
        let (report, start) = (heapzones::report_on_exit(), Instant::now());
        (0..1000).for_each(|_| fail(3 << 20));
        heapzones::uncounted(|| println!("seconds: {}", start.elapsed().as_secs()));
        thread::sleep(Duration::from_millis(1100));
        fail(4 << 20);
        drop(report);
        thread::sleep(Duration::from_millis(1100));
        fail(5 << 20);
    });
    let outcome = host.run("");
    let seconds = outcome.stdout.split_once("seconds: ").unwrap().1.trim().parse().unwrap();
    let lines = |size| warnings(&outcome.stderr).iter().filter(|line| line.contains(size)).count();
    assert_eq!(["(2.0 MiB)", "(4.0 MiB)", "(5.0 MiB)"].map(lines), [0, 1, 0], "{outcome}");
    assert!((0..=seconds).contains(&(lines("(3.0 MiB)") - 1)), "{outcome}");
}
