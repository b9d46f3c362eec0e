//! The verdict comes first, then the worst finding, and each cause is told once.

use serde_json::Value;

use super::{CHECK, add_runs, failures, tree};
use crate::command::Folder;
use crate::samples::{assert_inert, awkward, flat, names};

const MIB: u64 = 1 << 20;
const PATHS: [&str; 4] = ["/", "/a", "/a/b", "/c"];

/// Each zone has 1 MiB in every figure, and what `more` adds to it or to a descendant.
fn with(more: &[(&str, [u64; 4])]) -> Value {
    tree(&PATHS.map(|path| {
        let below = || more.iter().filter(|(zone, _)| zone.starts_with(path));
        (path, std::array::from_fn(|at| MIB + below().map(|(_, more)| more[at]).sum::<u64>()))
    }))
}

/// The findings' texts up to their first number.
fn starts(old: &Value, new: &Value) -> Vec<String> {
    let outcome = Folder::with(old, new).run(CHECK);
    let start = |text: &&str| text.split(" from ").next().unwrap().to_owned();
    failures(&outcome).iter().map(start).collect()
}

#[test]
fn a_leak_is_told_once_at_its_own_zone() {
    let leak = [38 * MIB, 38 * MIB, 38 * MIB, 0];
    let outcome = Folder::with(&with(&[]), &with(&[("/a/b", leak)])).run(CHECK);
    let expected = "\
failed with 1 regression: checked 4 zones against the baseline, with a tolerance of 5%
FAIL /a/b: current grew from 1.0 MiB to 39.0 MiB (+38.0 MiB, +3800.0%)
  also max +38.0 MiB, total +38.0 MiB
note: a single report can't tell which figures vary, as those of threads do. Record a baseline \
with `heapzones baseline -- COMMAND`
";
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn separate_causes_are_all_told_worst_first() {
    let new = with(&[("/a/b", [0, 0, MIB, 0]), ("/a", [0, 0, 9 * MIB, 0]), ("/c", [0, 0, 0, MIB])]);
    assert_eq!(starts(&with(&[]), &new), ["/c: blocks grew", "/a: total grew", "/a/b: total grew"]);
    // A small leak doesn't lead a large rise in another figure.
    let new = with(&[("/c", [MIB, MIB, 90 * MIB, 0])]);
    assert_eq!(starts(&with(&[]), &new), ["/c: total grew"]);
}

#[test]
fn an_input_is_told_in_the_phase_where_it_grew() {
    let report = |small| {
        let mut report = with(&[]);
        (1..=2).for_each(|zone| add_runs(&mut report, zone, &[("big", MIB), ("small", small)]));
        report
    };
    assert_eq!(starts(&report(4000), &report(9000)), ["/a/b: input small: demand grew"]);
}

#[test]
fn a_change_in_work_is_told_once_at_the_highest_zone() {
    let report = |runs: usize| {
        let mut report = with(&[("/a/b", [0, 0, runs as u64 * MIB, 0])]);
        (1..=3).for_each(|zone| add_runs(&mut report, zone, &[("x", 1), ("y", 1)][..runs]));
        report
    };
    let idle = tree(&[("/", [0; 4])]);
    for figures in ["all", "max"] {
        let outcome = Folder::with(&report(2), &idle).run(&format!("{CHECK} --figures {figures}"));
        assert_eq!(failures(&outcome), ["/a: never ran, and had 2 runs in the baseline"]);
        let details = "  also less work in /c\n  less work is no pass: if this is intended, record";
        assert!(outcome.stdout.contains(details), "{outcome:?}");
    }
    assert_eq!(starts(&report(2), &report(1)), ["/a: runs fell"]);
    assert_eq!(starts(&report(1), &report(2)), ["/a: runs grew", "/c: runs grew"]);
    assert_eq!(starts(&with(&[]), &idle), ["/: total fell"]);
}

#[test]
fn a_long_list_of_findings_is_cut_short() {
    let report = |factor: u64| flat((1..=25).map(|n| (format!("z{n}"), n * factor * MIB)));
    let outcome = Folder::with(&report(1), &report(2)).run(CHECK);
    assert_eq!(failures(&outcome).len(), 20);
    assert!(outcome.stdout.contains("and 5 smaller regressions, in /z5, /z4,"), "{outcome:?}");
}

#[test]
fn markdown_has_the_verdict_and_the_changes() {
    let folder = Folder::with(&with(&[]), &with(&[("/c", [0, 0, MIB, 0])]));
    let outcome = folder.run(&format!("{CHECK} --format markdown"));
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(outcome.status, 1);
    assert!(lines[0].starts_with("**Memory check failed with 1 regression**"), "{outcome:?}");
    assert!(lines[1].starts_with("- FAIL `/c`: total grew"), "{outcome:?}");
    assert!(lines.contains(&"| `/c` | total | 1.0 MiB | 2.0 MiB | +1.0 MiB | +100.0% |"));
    let passed = folder.run("check old.json --baseline old.json -f md");
    assert!(passed.status == 0 && passed.stdout.starts_with("**Memory check ok**"), "{passed:?}");

    let folder = Folder::with(&flat(names().into_iter().map(|name| (name, 0))), &awkward());
    let markdown = folder.run(&format!("{CHECK} -f md")).stdout;
    assert_inert(&markdown);
    let findings = markdown.lines().filter_map(|line| line.strip_prefix("- FAIL "));
    assert!(findings.clone().count() > 5, "{markdown}");
    findings
        .for_each(|line| assert!(line.starts_with("`/") || line.starts_with("<code>/"), "{line}"));
}
