//! `every=`.

use std::time::Duration;
use std::{fs, thread};

use heapzones::{Ending, Zone};

use crate::child::eventually;
use crate::host::{Host, STATUS, warnings};
use crate::{block, work};

/// Counts in the zone `ticks` until it finds the file `stop`.
fn ticks(_: &str) {
    let _report = heapzones::report_on_exit();
    work();
    let _run = heapzones::phase("serve");
    while !fs::exists("stop").unwrap() {
        Zone::named("ticks").run(|| drop(block(100)));
        thread::sleep(Duration::from_millis(1));
    }
}

/// Waits until the file has changed three times. Each reading must be a whole report.
fn watch_it_change(host: &Host, name: &str) {
    let mut last = 0;
    for _ in 0..3 {
        let newer = || {
            let report = host.path(name).exists().then(|| host.report(name))?;
            assert_eq!(report.ended, Some(Ending::Running));
            Some(report.snapshot.get("/ticks")?.stats.total).filter(|&total| total > last)
        };
        last = eventually(newer).expect("the file stopped changing");
    }
}

#[test]
fn a_killed_program_leaves_whole_files() {
    let host = Host::of(ticks);
    let mut running = host.start("every=10ms,html=a.html,json=a.json", |_| {});
    watch_it_change(&host, "a.json");
    running.child.kill().unwrap();
    assert_eq!(running.end().stderr, "");
    let report = host.report("a.json");
    assert_eq!(report.ended, Some(Ending::Running));
    assert_eq!(report.snapshot.running[0].zone, "/serve");
    let page = host.text("a.html");
    assert!(page.contains("ticks") && page.trim_end().ends_with("</html>"));
}

#[test]
fn the_last_report_replaces_the_periodic_ones_and_is_a_streams_only_one() {
    let host = Host::of(ticks);
    fs::write(host.path("file"), "").unwrap();
    let running = host.start("off,every=10ms,json=a.json,folded=-,pprof=file/a", |_| {});
    watch_it_change(&host, "a.json");
    fs::write(host.path("stop"), "").unwrap();
    let outcome = running.end().with_status(STATUS);
    assert_eq!(host.report("a.json").ended, Some(Ending::Return));
    assert_eq!(outcome.stdout.matches("work 3145728").count(), 1, "{outcome}");
    // At the start, the first time that it fails, and at the end.
    assert_eq!(warnings(&outcome.stderr).len(), 3, "{outcome}");
    assert_eq!(host.files(), ["a.json", "file", "stop"]);
}

#[test]
fn a_long_period_writes_at_once_and_does_not_hold_the_exit_up() {
    let host = Host::of(ticks);
    let running = host.start("every=24h,json=a.json", |_| {});
    eventually(|| host.path("a.json").exists().then_some(())).unwrap();
    fs::write(host.path("stop"), "").unwrap();
    running.end().with_status(STATUS);
}

#[test]
fn the_holders_of_an_idle_process_add_up_to_its_peak() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        // The harness's own thread would make the peak approximate.
        heapzones::reset_peaks();
        let _inside = Zone::named("idle").enter();
        let _kept = block(600);
        loop {
            thread::park();
        }
    });
    let _running = host.start("every=5ms,json=a.json", |_| {});
    // The second report with the block was begun after the program had become idle.
    let mut first = None;
    let idle = || {
        let report = host.path("a.json").exists().then(|| host.report("a.json"))?;
        report.snapshot.get("/idle").filter(|zone| zone.stats.current == 600)?;
        let taken = report.process?.taken;
        (*first.get_or_insert(taken) != taken).then_some(report.snapshot)
    };
    let zones = eventually(idle).unwrap().zones;
    assert_eq!((zones[0].at_peak, zones[1].at_peak), (zones[0].stats.max, 600));
}
