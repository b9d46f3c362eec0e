use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::layout::{Layout, Sort};
use crate::analysis::figures::{
    ArenaReport, Failure, OpenRun, PhaseStats, Run, ScopeReport, ThreadReport,
};
use crate::analysis::report::{Ending, Report};
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::ledger::{Count, ScopeStats, Stats};

const KIB: u64 = 1024;

/// A zone that held `bytes` at the peak, `own` of them itself, and has since freed half.
fn zone(path: &str, bytes: u64, own: u64) -> ZoneReport {
    ZoneReport {
        path: path.to_owned(),
        name: path.rsplit('/').next().unwrap().to_owned(),
        depth: path.trim_end_matches('/').matches('/').count(),
        stats: Stats {
            current: bytes / 2,
            max: bytes,
            total: bytes,
            current_blocks: bytes / 64,
            total_blocks: bytes / 32,
        },
        own_current: own / 2,
        own_total: own,
        at_peak: bytes,
        own_at_peak: own,
        phase: None,
        requests: None,
        threads: 1,
    }
}

fn phase(zone: ZoneReport, millis: u64, label: &str) -> ZoneReport {
    let (time, max) = (Duration::from_millis(millis), zone.stats.max);
    let worst = Run {
        panicked: false,
        time,
        stats: ScopeStats::default(),
        absolute_max: max,
        label: Some(label.to_owned()),
        size: None,
    };
    let phase = PhaseStats {
        demand: max / 2,
        inputs: Vec::new(),
        inputs_left_out: 0,
        runs: 2,
        time,
        total: max,
        retained: max / 8,
        net: 0,
        max: max / 2,
        max_net: max / 4,
        absolute_max: max,
        worst: vec![worst],
    };
    ZoneReport { phase: Some(phase), ..zone }
}

fn snapshot(zones: Vec<ZoneReport>) -> Snapshot {
    Snapshot {
        zones,
        installed: true,
        exact: false,
        overhead: 2 * KIB,
        uncounted: 0,
        refused: 0,
        arenas: Vec::new(),
        running: Vec::new(),
        scopes: Vec::new(),
        threads: Vec::new(),
        failed: 0,
        failures: Vec::new(),
        requests: Vec::new(),
        scopes_left_out: 0,
        resident: None,
        governor_limit: None,
    }
}

fn laid_out(snapshot: Snapshot, layout: Layout) -> String {
    let report = Report {
        snapshot,
        census: None,
        stacks: None,
        peak_resident: None,
        ended: Some(Ending::Return),
        process: None,
    };
    super::with_layout(&report, layout).to_string()
}

#[track_caller]
pub(super) fn assert_fits(table: &str) {
    for line in table.split('\n') {
        assert!(line.width() <= 100, "too wide: {line}\n{table}");
        assert!(!line.contains(char::is_control), "{line:?}");
    }
}

#[test]
fn the_table_shows_the_tree_and_the_phases() {
    let label = "/home/someone/projects/compiler/src/syntax/expr.rs";
    let table = snapshot(vec![
        zone("/", 800 * KIB, 80 * KIB),
        phase(zone("/parse", 400 * KIB, 200 * KIB), 30, label),
        phase(zone("/parse/lex", 200 * KIB, 200 * KIB), 20, "a\n.rs"),
        phase(zone("/print", 320 * KIB, 320 * KIB), 10, "b.rs"),
    ]);
    let expected = r"
Peak heap 800.0 KiB, largest part in /print (40.0%).

zone            at peak  share                current        max      total  blocks
(process)     800.0 KiB   100%  ██████████  400.0 KiB  800.0 KiB  800.0 KiB  25,600
├─ parse      400.0 KiB  50.0%  █████       200.0 KiB  400.0 KiB  400.0 KiB  12,800
│  ├─ lex     200.0 KiB  25.0%  ██▌         100.0 KiB  200.0 KiB  200.0 KiB   6,400
│  └─ (own)   200.0 KiB  25.0%  ██▌         100.0 KiB          -  200.0 KiB   6,400
├─ print      320.0 KiB  40.0%  ████        160.0 KiB  320.0 KiB  320.0 KiB  10,240
└─ (no zone)   80.0 KiB  10.0%  █            40.0 KiB          -   80.0 KiB   2,560

phase   runs     time  % time    run max  avg. kept  worst input
/parse     2  30.0 ms   75.0%  200.0 KiB   25.0 KiB  …/someone/projects/compiler/src/syntax/expr.rs
└─ lex     2  20.0 ms   50.0%  100.0 KiB   12.5 KiB  a\n.rs
/print     2  10.0 ms   25.0%  160.0 KiB   20.0 KiB  b.rs

Not counted above: 2.0 KiB used by heapzones.";
    assert_eq!(table.to_string(), expected.trim_start());
}

#[test]
fn the_names_of_passes_stay_whole_and_the_last_columns_move_to_a_second_table() {
    let table = snapshot(vec![
        zone("/", 8 * KIB, 0),
        phase(zone("/compile", 8 * KIB, 0), 4, "a.rs"),
        phase(zone("/compile/Passes", 8 * KIB, 0), 2, "a.rs"),
        phase(
            zone("/compile/Passes/Remove blocks that nothing can reach", 8 * KIB, 0),
            1,
            "a_long_file_name.rs",
        ),
    ]);
    let expected = "
phase                                       runs    time  % time  run max  avg. kept
/compile                                       2  4.0 ms    100%  4.0 KiB      512 B
└─ Passes                                      2  2.0 ms   50.0%  4.0 KiB      512 B
   └─ Remove blocks that nothing can reach     2  1.0 ms   25.0%  4.0 KiB      512 B

phase                                       worst input
/compile                                    a.rs
└─ Passes                                   a.rs
   └─ Remove blocks that nothing can reach  a_long_file_name.rs
";
    assert!(table.to_string().contains(expected), "{table}");
}

#[test]
fn the_shares_of_phases_that_ran_in_parallel_add_up() {
    let table = snapshot(vec![
        zone("/", 8 * KIB, 0),
        phase(zone("/load", 8 * KIB, 0), 20, "a"),
        phase(zone("/count", 8 * KIB, 0), 45, "a"),
        phase(zone("/count/read", 8 * KIB, 0), 20, "a"),
        phase(zone("/count/parse", 8 * KIB, 0), 60, "a"),
    ]);
    let table = table.to_string();
    let rows = table.lines().filter(|line| line.contains(" ms "));
    let shares: Vec<_> =
        rows.filter_map(|row| row.split(' ').find(|it| it.ends_with('%'))).collect();
    assert_eq!(shares, ["20.0%", "80.0%", "20.0%", "60.0%"]);
}

#[test]
fn the_largest_children_come_first_and_the_others_are_added_up() {
    let mut zones = vec![zone("/", 10 * KIB, 0)];
    zones.extend(
        [("/a", 1), ("/b", 4), ("/c", 2), ("/d", 3)].map(|(it, n)| zone(it, n * KIB, n * KIB)),
    );
    zones[1].stats.total = 100 * KIB;
    let rows = |top, sort| {
        let table = laid_out(snapshot(zones.clone()), Layout { top, sort });
        let rows = table.lines().filter_map(|line| line.strip_prefix("├─ "));
        let words = rows.map(|row| row.split(" KiB").next().unwrap().split_whitespace());
        Vec::from_iter(words.flatten()).join(" ")
    };
    assert_eq!(rows(None, None), "a 1.0 b 4.0 c 2.0 d 3.0");
    assert_eq!(rows(None, Some(Sort::Total)), "a 1.0 b 4.0 d 3.0 c 2.0");
    assert_eq!(rows(Some(2), None), "b 4.0 d 3.0 (2 more) 3.0");
}

#[test]
fn bytes_in_no_zone_get_a_hint_only_if_other_threads_allocated_them() {
    for (on_main, hint) in [(6, "94.0% is in no zone"), (90, "HEAPZONES=stacks")] {
        let mut snapshot =
            snapshot(vec![zone("/", 100 * KIB, 94 * KIB), zone("/a", 6 * KIB, 6 * KIB)]);
        let allocated = Count { blocks: 1, bytes: on_main * KIB };
        snapshot.threads.push(ThreadReport { id: 1, name: None, allocated, freed: allocated });
        let table = laid_out(snapshot, Layout::default());
        assert!(table.lines().last().unwrap().contains(hint), "{table}");
        assert_fits(&table);
    }
}

#[test]
fn deep_trees_long_names_and_huge_figures_fit() {
    for name in ["z", "解析器", "\x1b[31m\n", "❤️", "a long name "] {
        for (repeat, bytes) in [(1, 100), (1, u64::MAX), (80, 1023 * KIB), (80, 319 << 30)] {
            let mut zones = vec![zone("/", bytes, 0)];
            let mut path = String::new();
            for _ in 0..65 {
                path = format!("{path}/{}", name.repeat(repeat));
                let label = format!("{path}/the_file_name_of_the_worst_input.rs");
                zones.push(phase(zone(&path, bytes, 0), bytes, &label));
            }
            let table = snapshot(zones).to_string();
            assert_fits(&table);
            assert!(table.contains("[65] "), "{table}");
            assert_eq!(table.matches("/the_file_name_of_the_worst_input.rs").count(), 65);
        }
    }
}

#[test]
fn siblings_that_differ_only_in_the_middle_stay_apart() {
    let path = |n| format!("/{0}{n}{0}", "x".repeat(80));
    let zones = vec![zone("/", 0, 0), zone(&path(1), 0, 0), zone(&path(2), 0, 0)];
    let table = snapshot(zones).to_string();
    let lines: Vec<_> = table.lines().collect();
    assert!(lines[4].starts_with("├─ x") && lines[5].starts_with("├─ x"), "{table}");
    assert_ne!(lines[4], lines[5]);
}

#[test]
fn zeros_are_not_shown_without_the_allocator() {
    let mut snapshot = snapshot(vec![zone("/", 0, 0)]);
    snapshot.installed = false;
    let table = snapshot.to_string();
    assert!(table.contains("not installed") && !table.contains("0 B"), "{table}");
}

#[test]
fn refusals_are_counted() {
    let mut snapshot = snapshot(vec![zone("/", 0, 0)]);
    assert!(!snapshot.to_string().contains("refused"));
    snapshot.refused = 9_999_999_999;
    assert!(snapshot.to_string().contains("refused 9,999,999,999 names"));
    assert_fits(&snapshot.to_string());
}

#[test]
fn a_filtered_snapshot_still_prints() {
    assert!(snapshot(vec![]).to_string().starts_with("zone"));
    let table = snapshot(vec![zone("/a/b/c", 64, 64), zone("/d", 32, 32)]).to_string();
    assert!(table.contains("\n/a/b/c ") && table.contains("\n/d "), "{table}");
}

#[test]
fn a_parent_has_a_row_of_its_own_from_a_hundredth_of_the_peak() {
    for (own, rows) in [(99, 0), (100, 1)] {
        let parent = zone("/a", 10_000, own);
        let child = zone("/a/(own)", 10_000 - own, 10_000 - own);
        let table = snapshot(vec![zone("/", 10_000, 0), parent, child]).to_string();
        assert_eq!(table.matches("─ (own)").count(), rows, "{table}");
    }
}

#[test]
fn a_report_opens_with_the_answer_and_how_the_program_ended() {
    let snapshot = snapshot(vec![zone("/", 4 * KIB, 3 * KIB), zone("/a", KIB, KIB)]);
    let answer = "Peak heap 4.0 KiB, largest part in no zone (75.0%). Peak resident size 2.0 MiB.";
    for (ended, line) in [
        (None, ""),
        (Some(Ending::Return), ""),
        (Some(Ending::Exit), "The program called `exit`."),
        (Some(Ending::Panic), "The program panicked."),
        (Some(Ending::Signal(15)), "The program got signal 15."),
        (Some(Ending::Running), "The program was still running."),
    ] {
        let (snapshot, peak_resident) = (snapshot.clone(), Some(2 << 20));
        let report =
            Report { snapshot, census: None, stacks: None, peak_resident, ended, process: None };
        assert_eq!(report.to_string().lines().take(2).collect::<Vec<_>>(), [answer, line]);
    }
}

#[test]
fn a_phase_shows_its_demand_and_its_panic() {
    let mut parse = phase(zone("/parse", 8 * KIB, 8 * KIB), 1, "a.js");
    let stats = parse.phase.as_mut().unwrap();
    (stats.demand, stats.worst[0].panicked) = (3 * KIB, true);
    let table = snapshot(vec![zone("/", 8 * KIB, 0), parse]).to_string();
    let expected = "
phase   runs    time  % time   demand  avg. kept  worst input
/parse     2  1.0 ms    100%  3.0 KiB      512 B  a.js (panicked)

A run of /parse panicked on a.js.
";
    assert!(table.contains(expected), "{table}");
}

/// A snapshot with `rows` of each list, all called `name`.
fn with_lists(name: &str, bytes: u64, rows: u64) -> Snapshot {
    let (path, label) = (format!("/{name}"), Some(format!("{name}.rs")));
    let half = bytes / 2;
    let stats = ScopeStats {
        current: half,
        max: bytes,
        total: bytes,
        total_blocks: bytes,
        arena_reserved: half,
        ..ScopeStats::default()
    };
    let mut snapshot = snapshot(vec![zone("/", 0, 0)]);
    for id in 1..=rows {
        let (zone, time) = (path.clone(), Duration::from_secs(2));
        snapshot.running.push(OpenRun { zone, label: label.clone(), time, stats });
        snapshot.arenas.push(ArenaReport {
            name: name.to_owned(),
            used: 0,
            max_used: half,
            total_used: bytes,
            reserved: half,
            max_reserved: bytes,
        });
        snapshot.scopes.push(ScopeReport { path: path.clone(), stats, budget: Some(bytes) });
        let (allocated, freed) = (Count { blocks: id, bytes }, Count { blocks: 1, bytes: half });
        let name = (id == 1).then(|| name.to_owned());
        snapshot.threads.push(ThreadReport { id, name, allocated, freed });
        let (zone, scope, budget) = (path.clone(), Some(path.clone()), (id == 1).then_some(half));
        snapshot.failures.push(Failure { size: bytes, zone, scope, label: label.clone(), budget });
    }
    Snapshot { failed: 1000, ..snapshot }
}

#[test]
fn open_runs_arenas_scopes_threads_and_failures_are_listed() {
    let expected = "
running   time  current      max   demand  input
/a       2.0 s  1.0 KiB  2.0 KiB  1.0 KiB  a.rs
/a       2.0 s  1.0 KiB  2.0 KiB  1.0 KiB  a.rs

arena  used  max used  reserved  max reserved  total used
a       0 B   1.0 KiB   1.0 KiB       2.0 KiB     2.0 KiB
a       0 B   1.0 KiB   1.0 KiB       2.0 KiB     2.0 KiB

scope  current      max    total  blocks   budget
/a     1.0 KiB  2.0 KiB  2.0 KiB   2,048  2.0 KiB
/a     1.0 KiB  2.0 KiB  2.0 KiB   2,048  2.0 KiB

thread  allocated  blocks    freed  blocks
a #1      2.0 KiB       1  1.0 KiB       1
#2        2.0 KiB       2  1.0 KiB       1

1,000 allocations failed. The last ones:
failed in     size         refused by  scope  input
/a         2.0 KiB  budget of 1.0 KiB  /a     a.rs
/a         2.0 KiB      the allocator  /a     a.rs
";
    let table = with_lists("a", 2 * KIB, 2).to_string();
    assert!(table.contains(expected), "{table}");
}

#[test]
fn long_lists_of_long_names_fit() {
    for name in ["z", "解析器", "\x1b[31m\n", "a/b "] {
        let table = with_lists(&name.repeat(80), u64::MAX, 25).to_string();
        assert_fits(&table);
        assert_eq!(table.matches("\nand 5 more\n").count(), 5, "{table}");
    }
}
