use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use crate::analysis::figures::{PhaseStats, Run};
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::ledger::{ScopeStats, Stats};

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
        demand: max,
        inputs: Vec::new(),
        inputs_left_out: 0,
        runs: 3,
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
    }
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
zone            at peak  share                current        max      total  blocks
(process)     800.0 KiB   100%  ██████████  400.0 KiB  800.0 KiB  800.0 KiB  25,600
├─ parse      400.0 KiB  50.0%  █████       200.0 KiB  400.0 KiB  400.0 KiB  12,800
│  └─ lex     200.0 KiB  25.0%  ██▌         100.0 KiB  200.0 KiB  200.0 KiB   6,400
├─ print      320.0 KiB  40.0%  ████        160.0 KiB  320.0 KiB  320.0 KiB  10,240
└─ (no zone)   80.0 KiB  10.0%  █            40.0 KiB          -   80.0 KiB   2,560

phase       runs     time  share    run max   headroom   abs. max  retained  worst input
/parse         3  30.0 ms  75.0%  200.0 KiB  100.0 KiB  400.0 KiB  50.0 KiB  …/src/syntax/expr.rs
/parse/lex     3  20.0 ms  50.0%  100.0 KiB   50.0 KiB  200.0 KiB  25.0 KiB  a\n.rs
/print         3  10.0 ms  25.0%  160.0 KiB   80.0 KiB  320.0 KiB  40.0 KiB  b.rs

Not counted above: 2.0 KiB used by heapzones.";
    assert_eq!(table.to_string(), expected.trim_start());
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
    assert_ne!(lines[2], lines[3]);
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
    assert!(snapshot.to_string().contains("refused 9,999,999,999 requests"));
    assert_fits(&snapshot.to_string());
}

#[test]
fn a_filtered_snapshot_still_prints() {
    assert!(snapshot(vec![]).to_string().starts_with("zone"));
    let table = snapshot(vec![zone("/a/b/c", 64, 64), zone("/d", 32, 32)]).to_string();
    assert!(table.contains("─ c") && table.contains("─ d"), "{table}");
}
