//! `heapzones check`.

mod baseline;
mod causes;
#[cfg(unix)]
mod commands;
mod figures;
mod room;
mod sites;

use serde_json::{Value, json};

use crate::command::Folder;
use crate::samples::{awkward, flat, v1};
use crate::support::Outcome;
use crate::whole::full;

const CHECK: &str = "check new.json --baseline old.json";

fn v1_with(place: &str, value: impl Into<Value>) -> Value {
    let mut report = v1();
    *report.pointer_mut(place).unwrap() = value.into();
    report
}

/// A zone of a made-up report: its path, then its current, max, total and blocks.
type Figures<'a> = (&'a str, [u64; 4]);

/// A report of the program `app`. The zones are in tree order, from the root.
fn tree(zones: &[Figures]) -> Value {
    let row = |&(path, [current, max, total, blocks]): &Figures| {
        json!({
            "path": path, "name": path.rsplit('/').next(),
            "depth": if path == "/" { 0 } else { path.matches('/').count() },
            "stats": {"current": current, "max": max, "total": total, "current_blocks": 0, "total_blocks": blocks},
            "own_current": 0, "own_total": 0, "at_peak": 0, "own_at_peak": 0, "threads": 1,
        })
    };
    let mut report = v1();
    report["zones"] = zones.iter().map(row).collect();
    report["process"] = json!({
        "id": 1, "program": "app", "target": "x86_64-unknown-linux-gnu", "forked": false,
        "started_ns": 0, "taken_ns": 0,
    });
    report
}

/// Makes a zone a phase with one run for each input, which allocated these bytes in one block.
fn add_runs(report: &mut Value, zone: usize, inputs: &[(&str, u64)]) {
    let row = |&(label, bytes): &(&str, u64)| json!({"label": label, "runs": 1, "demand": bytes, "total": bytes, "total_blocks": 1});
    let mut phase = full()["zones"][2]["phase"].take();
    phase["runs"] = inputs.len().into();
    phase["demand"] = inputs.iter().map(|input| input.1).max().into();
    phase["inputs"] = inputs.iter().map(row).collect();
    (phase["worst"], phase["inputs_left_out"]) = (json!([]), json!(0));
    report["zones"][zone]["phase"] = phase;
}

fn failures(outcome: &Outcome) -> Vec<&str> {
    let failures: Vec<_> =
        outcome.stdout.lines().filter_map(|line| line.strip_prefix("FAIL ")).collect();
    assert_eq!(outcome.status, i32::from(!failures.is_empty()), "{outcome:?}");
    failures
}

#[test]
fn growth_fails_only_past_the_tolerance_and_from_a_kibibyte() {
    for (old, new, options, status) in [
        (100_000, 105_000, "", 0),
        (100_000, 105_001, "", 1),
        (100_000, 50_000, "--tolerance 0%", 0),
        (100_000, 49_999, "--figures max", 1),
        (1000, 0, "", 0),
        (100_000, 107_000, "--tolerance 7", 0),
        (1_000_000, 1_002_900, "--tolerance 0.29%", 0),
        (1_000_000, 1_002_901, "--tolerance 0.29%", 1),
        (0, 1023, "", 0),
        (0, 1024, "--tolerance 1000%", 1),
        (u64::MAX / 2, u64::MAX, "--tolerance 101%", 0),
    ] {
        let folder = Folder::with(&flat([("a", old)]), &flat([("a", new)]));
        let outcome = folder.run(&format!("{CHECK} {options}"));
        assert_eq!(outcome.status, status, "{old} to {new}: {outcome:?}");
    }
}

#[test]
fn each_regression_is_named_worst_first() {
    let mut new = v1_with("/zones/1/stats/total", 2_000_000);
    new["zones"][3]["stats"]["max"] = 165_000.into();
    let outcome = Folder::with(&v1(), &new).run(&format!("{CHECK} --max /=699000"));
    let expected = [
        "/compile: total grew from 976.6 KiB to 1.9 MiB (+976.6 KiB, +100.0%)",
        r"/GET \/索引: max grew from 107.4 KiB to 161.1 KiB (+53.7 KiB, +50.0%)",
        "/: max is 683.6 KiB, which is 1000 B over the limit of 682.6 KiB",
    ];
    assert_eq!(failures(&outcome), expected);
}

#[test]
fn a_limit_is_on_the_max_of_a_phase_too() {
    // The zone's max is 515,000, and the highest demand of a run 450,000.
    let folder = Folder::with(&full(), &full());
    for figures in ["", "--figures total"] {
        let check =
            |size| folder.run(&format!("check new.json --max /compile/parse={size} {figures}"));
        assert!(failures(&check("515k")).is_empty());
        assert!(failures(&check("500k"))[0].ends_with("the limit of 488.3 KiB"));
        assert!(failures(&check("449k"))[0].ends_with("438.5 KiB, on src/größe.rs"));
    }
}

#[test]
fn a_new_zone_is_judged_through_its_ancestors() {
    let old = flat([("before", 50_000)]);
    let renamed = Folder::with(&old, &flat([("after", 50_000)])).run(CHECK);
    assert!(failures(&renamed).is_empty());
    assert!(renamed.stdout.contains("/before") && renamed.stdout.contains("/after"));
    let added = Folder::with(&old, &flat([("before", 50_000), ("after", 9000)])).run(CHECK);
    let expected =
        "/: max grew from 48.8 KiB to 57.6 KiB (+8.8 KiB, +18.0%), most in the new zone /after";
    assert_eq!(failures(&added), [expected]);
}

#[test]
fn sizes_are_read_as_people_type_them() {
    for (size, bytes) in [
        ("10MB", 10_000_000),
        ("1.5 GiB", 3 << 29),
        ("64k", 64_000),
        ("64kib", 65_536),
        (" 1_000_000 ", 1_000_000),
    ] {
        let folder = Folder::with(&flat([("a=b", bytes)]), &flat([("a=b", bytes + 1)]));
        for (line, status) in [("check old.json --max", 0), ("check new.json --max", 1)] {
            let found = folder.command(line).arg(format!("/a=b={size}")).output().unwrap();
            assert_eq!(found.status.code(), Some(status), "{size}: {found:?}");
        }
    }
}

#[test]
fn a_path_may_be_given_as_it_is_printed() {
    let outcome = Folder::with(&v1(), &awkward()).run(r"check new.json --max /a\nb=1 --max a=1");
    assert_eq!(failures(&outcome).len(), 2);
}

#[test]
fn a_limit_is_read_as_people_type_it() {
    let folder = Folder::with(&v1(), &flat([("compile", 1_000_001), ("a ", 5), ("a", 7)]));
    for (limit, expected) in [
        ("/compile = 1MB", "/compile: max"),
        (" /compile/=1MB", "/compile: max"),
        ("compile/ =1mb", "/compile: max"),
        ("1MB", "/: max"),
        ("1 MB", "/: max"),
        ("/a =1", r"/a\u{20}: max is 5 B"),
    ] {
        let outcome = folder.command("check new.json --max").arg(limit).output().unwrap().into();
        let failures = failures(&outcome);
        assert!(failures.len() == 1 && failures[0].starts_with(expected), "{limit}: {outcome:?}");
    }
    assert_eq!(folder.run("check new.json --max 10MB").status, 0);
}

#[test]
fn a_check_that_could_not_fail_is_an_error() {
    let folder = Folder::with(&v1_with("/installed", false), &v1());
    folder.assert_error(CHECK, "old.json: the allocator was not installed");
    folder.assert_error("check old.json --max /=1MB", "not installed");
    folder.assert_error("check new.json", "--baseline");
    folder.assert_error("check new.json --max /parse=1MB", "no zone /parse. It has /compile/parse");
    for (options, cause) in [
        ("--max /compile", "ZONE_PATH=SIZE"),
        ("--max =1MB", "ZONE_PATH=SIZE"),
        ("--max /=1 --figures max,peak", "expected all, or some of max, demand"),
        ("--max /=1 --figures ,", "expected all"),
        ("--max /=lots", "expected a size"),
        ("--max /=1,5GB", "expected a size"),
        ("--max /=99EB", "too large"),
        ("--max /=1 --tolerance inf", "expected a percentage"),
        ("--max /=1 --tolerance 0.05", "write it with %"),
    ] {
        folder.assert_error(&format!("check new.json {options}"), cause);
    }
}
