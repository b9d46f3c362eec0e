//! `heapzones check`.

mod figures;
mod sites;

use serde_json::Value;

use crate::command::Folder;
use crate::samples::{awkward, flat, v1};
use crate::support::Outcome;

const CHECK: &str = "check new.json --baseline old.json";

fn v1_with(place: &str, value: impl Into<Value>) -> Value {
    let mut report = v1();
    *report.pointer_mut(place).unwrap() = value.into();
    report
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
        (100_000, 1, "--tolerance 0%", 0),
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
fn each_regression_is_named() {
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
fn a_zone_with_phases_is_judged_by_its_highest_run() {
    let line = format!("{CHECK} --max /compile/parse=500k");
    let overlapped = v1_with("/zones/2/stats/max", 900_000);
    assert!(failures(&Folder::with(&v1(), &overlapped).run(&line)).is_empty());

    let outcome = Folder::with(&v1(), &v1_with("/zones/2/phase/max", 900_000)).run(&line);
    let failures = failures(&outcome);
    assert_eq!(failures.len(), 2);
    assert!(failures.iter().all(|line| line.starts_with("/compile/parse: run max")));

    // If only one report has phases, a run's max is not compared with a zone's.
    let plain = v1_with("/zones/2/phase", Value::Null);
    assert_eq!(Folder::with(&v1(), &plain).run(&format!("{CHECK} --tolerance 0")).status, 0);
}

#[test]
fn a_new_zone_is_judged_through_its_ancestors() {
    let old = flat([("before", 50_000)]);
    let renamed = Folder::with(&old, &flat([("after", 50_000)])).run(CHECK);
    assert!(failures(&renamed).is_empty());
    assert!(renamed.stdout.contains("/before") && renamed.stdout.contains("/after"));
    let added = Folder::with(&old, &flat([("before", 50_000), ("after", 9000)])).run(CHECK);
    assert_eq!(failures(&added).len(), 2);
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
