//! `check --figures`, and the reports that can't be judged.

use serde_json::{Value, json};

use super::{CHECK, failures, v1_with};
use crate::command::Folder;
use crate::samples::v1;
use crate::support::words;
use crate::whole::full;

const PARSE: &str = "/zones/2";

fn full_with(place: &str, value: impl Into<Value>) -> Value {
    let mut report = full();
    report["stacks"] = Value::Null;
    *report.pointer_mut(place).unwrap() = value.into();
    report
}

/// A report whose phase ran once on each input, with this demand and total.
fn with_inputs(inputs: &[(&str, u64)], left_out: u64) -> Value {
    let row = |&(label, bytes): &(&str, u64)| json!({"label": label, "runs": 1, "demand": bytes, "total": bytes, "total_blocks": 1});
    let mut report = full_with("/zones/2/phase/inputs", Value::from_iter(inputs.iter().map(row)));
    report["zones"][2]["phase"]["inputs_left_out"] = left_out.into();
    report
}

#[test]
fn each_figure_is_judged_unless_the_list_leaves_it_out() {
    let places = [
        ("max", "stats/max"),
        ("demand", "phase/demand"),
        ("total", "stats/total"),
        ("current", "stats/current"),
        ("blocks", "stats/total_blocks"),
        ("runs", "phase/runs"),
        ("inputs", "phase/inputs/0/demand"),
    ];
    for (figure, place) in places {
        let place = format!("{PARSE}/{place}");
        let doubled = 2 * full().pointer(&place).unwrap().as_u64().unwrap();
        let folder = Folder::with(&full(), &full_with(&place, doubled));
        let count = |list: &str| failures(&folder.run(&format!("{CHECK} --figures {list}"))).len();
        let others: Vec<_> =
            places.iter().map(|row| row.0).filter(|name| *name != figure).collect();
        assert_eq!([count(figure), count("ALL"), count(&others.join(","))], [1, 1, 0], "{figure}");
        assert_eq!(failures(&folder.run(CHECK)).len(), 1, "{figure}");
    }
}

#[test]
fn counts_have_no_floor_and_runs_no_tolerance() {
    for (place, value, status) in [
        ("/zones/2/stats/total_blocks", 945, 0),
        ("/zones/2/stats/total_blocks", 946, 1),
        ("/zones/2/stats/total_blocks", 1, 0),
        ("/zones/2/phase/runs", 1, 1),
        ("/zones/0/stats/current", 129_150, 0),
        ("/zones/0/stats/current", 129_151, 1),
    ] {
        let folder = Folder::with(&full(), &full_with(place, value));
        assert_eq!(folder.run(&format!("{CHECK} --figures all")).status, status, "{place} {value}");
    }
    let runs = |runs| full_with("/zones/2/phase/runs", runs);
    let outcome = Folder::with(&runs(1000), &runs(1001)).run(&format!("{CHECK} --figures runs"));
    assert_eq!(failures(&outcome), ["/compile/parse: runs grew from 1,000 to 1,001 (+1, +0.10%)"]);
}

#[test]
fn a_max_that_fails_names_an_input_only_if_one_accounts_for_it() {
    let old = with_inputs(&[("a", 1000), ("b", 1000)], 0);
    for (demand, ending) in [(101_000, "%), most on b"), (2000, "%)")] {
        let mut new = with_inputs(&[("a", 1000), ("b", demand)], 0);
        new["zones"][2]["stats"]["max"] = 615_000.into();
        let outcome = Folder::with(&old, &new).run(&format!("{CHECK} --figures max"));
        assert!(failures(&outcome)[0].ends_with(ending), "{outcome:?}");
    }
}

#[test]
fn inputs_that_grew_or_are_missing_are_named() {
    let old = with_inputs(&[("big", 400_000), ("small", 10_240), ("gone", 1), ("a\nb", 1)], 0);
    let new = [("new", 9000), ("small", 15_360), ("big", 400_000)];
    let line = format!("{CHECK} --figures inputs");
    let grew =
        "/compile/parse: input small: demand grew from 10.0 KiB to 15.0 KiB (+5.0 KiB, +50.0%)";

    let outcome = Folder::with(&old, &with_inputs(&new, 0)).run(&line);
    assert_eq!(failures(&outcome), [grew, r"/compile/parse: 2 inputs missing: a\nb, gone"]);
    assert!(outcome.stdout.contains("that the baseline lacks: new\n"), "{outcome:?}");

    // They may be among those that found no room.
    let outcome = Folder::with(&old, &with_inputs(&new, 2)).run(&line);
    assert_eq!(failures(&outcome), [grew]);
    assert!(outcome.stdout.contains("past the limit: 2 runs of /compile/parse"), "{outcome:?}");
}

#[test]
fn many_inputs_that_grew_are_summed_up() {
    let labels: Vec<_> = (1..=100).map(|n| (format!("{n}.rs"), n * 2000)).collect();
    let report = |factor: u64| {
        with_inputs(&Vec::from_iter(labels.iter().map(|(label, n)| (&**label, n * factor))), 0)
    };
    let folder = Folder::with(&report(1), &report(2));
    let diff = folder.run("diff old.json new.json").stdout;
    assert_eq!(words(&diff).iter().filter(|row| row.starts_with("/compile/parse ")).count(), 30);
    assert!(diff.contains("70 more inputs changed less") && !diff.contains('#'), "{diff}");

    let outcome = folder.run(&format!("{CHECK} --figures all"));
    let failures = failures(&outcome);
    assert!(failures.len() == 1 && failures[0].contains("input 100.rs:"), "{outcome:?}");
    assert!(outcome.stdout.contains("99 more inputs grew: 99.rs, 98.rs"), "{outcome:?}");
}

#[test]
fn a_figure_that_a_report_lacks_is_noted() {
    let line = format!("{CHECK} --figures all");
    let no_runs = v1_with("/zones/2/phase", Value::Null);
    for (old, new, note) in [
        (v1(), full(), "inputs not judged, as a report is too old to list them: /compile/parse"),
        (full_with("/zones/2/phase/demand", 500_000), v1(), "inputs not judged"),
        (no_runs, v1(), "no runs in the baseline, so not judged as a phase: /compile/parse"),
    ] {
        let outcome = Folder::with(&old, &new).run(&line);
        assert!(outcome.status == 0 && outcome.stdout.contains(note), "{outcome:?}");
    }
}

#[test]
fn a_report_of_part_of_a_run_or_of_impossible_figures_is_not_judged() {
    let mut impossible = v1_with("/zones/1/stats/current", u64::MAX);
    impossible["zones"][1]["stats"]["max"] = 0.into();
    for (report, cause) in [
        (full_with("/ended", "panic"), "the program panicked"),
        (full_with("/ended", "signal 15"), "the program got signal 15"),
        (full_with("/ended", "running"), "the program was still running"),
        (impossible, "the report is damaged: the current of /compile is above its max"),
    ] {
        let folder = Folder::with(&full(), &report);
        let cause = format!("new.json: {cause}");
        for line in
            [CHECK, "check old.json --baseline new.json --figures all", "check new.json --max 1GB"]
        {
            folder.assert_error(line, &cause);
        }
        let diff = folder.run("diff old.json new.json");
        assert!(diff.status == 0 && diff.stderr.contains(&cause), "{diff:?}");
        assert_eq!(folder.run("show new.json").status, 0);
    }
    assert_eq!(Folder::with(&full(), &full_with("/ended", "exit")).run(CHECK).status, 0);
}
