//! The room that figures get if they varied, or if several threads made them.

use super::{add_runs, failures, tree};
use crate::command::Folder;

const MB: u64 = 1_000_000;

/// A baseline of five runs, whose only zone has these keys.
fn baseline(keys: &str) -> String {
    format!("version = 1\nruns = 5\n[programs.app.zones.'/']\ncurrent = 0\nblocks = 1\n{keys}")
}

fn fails(baseline: &str, report: &serde_json::Value) -> bool {
    let folder = Folder::with(report, report);
    folder.write("base.toml", baseline);
    !failures(&folder.run("check new.json --baseline base.toml")).is_empty()
}

#[test]
fn each_kind_of_figure_passes_up_to_its_limit() {
    const THREADS: u64 = 2 * 65_536;
    for (keys, max, total) in [
        // Steady: the tolerance.
        ("max = 10_000_000\ntotal = 20_000_000", 10_500_000, 21 * MB),
        // Varied: three spreads more.
        ("max = [9_000_000, 10_000_000]\ntotal = [19_900_000, 20_000_000]", 13_500_000, 21_300_000),
        // On threads a peak gets half as much again, and the counters' error. A sum stays steady.
        ("max = 10_000_000\ntotal = 20_000_000\nthreaded = true", 15_500_000 + THREADS, 21 * MB),
        (
            "max = [6_000_000, 10_000_000]\ntotal = 20_000_000\nthreaded = true",
            22_500_000 + THREADS,
            21 * MB,
        ),
    ] {
        let fails = |max, total| fails(&baseline(keys), &tree(&[("/", [0, max, total, 1])]));
        let found = [fails(max, total), fails(max + 1, total), fails(max, total + 1)];
        assert_eq!(found, [false, true, true], "{keys}");
    }
}

#[test]
fn a_total_that_varied_must_fall_further_to_be_less_work() {
    let baseline = baseline("max = 1\ntotal = [4_000_000, 8_000_000]");
    let fails = |total| fails(&baseline, &tree(&[("/", [0, 1, total, 1])]));
    assert_eq!([fails(MB), fails(MB - 1)], [false, true]);
}

#[test]
fn on_threads_a_one_time_cost_may_move_to_another_input() {
    let fails = |threaded: bool, a, b| {
        let keys = format!(
            "max = 1\ntotal = 1\ndemand = 900_000\nruns = 2\nthreaded = {threaded}
             inputs.a = {{ blocks = 1, demand = 900_000, total = 60_000 }}
             inputs.b = {{ blocks = 1, demand = 900_000, total = 10_000 }}"
        );
        let mut report = tree(&[("/", [0, 1, 1, 1])]);
        add_runs(&mut report, 0, &[("a", a), ("b", b)]);
        fails(&baseline(&keys), &report)
    };
    assert!(!fails(true, 10_000, 60_000));
    assert!(fails(true, 60_000, 15_000), "no other input fell");
    assert!(fails(false, 10_000, 60_000), "one thread takes its inputs in one order");
}
