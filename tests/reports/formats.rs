//! Folded zones and OpenMetrics. `.ci/formats` opens them with their real readers.

use std::collections::HashSet;
use std::io;

use heapzones::Snapshot;
use serde_json::Value;

use crate::samples::{assert_inert, awkward, load, names, v1};
use crate::whole::full;

fn folded(report: &Value) -> String {
    let mut out = Vec::new();
    load(report).write_folded(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn metrics(report: &Value) -> String {
    let mut out = Vec::new();
    load(report).write_openmetrics(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn samples(metrics: &str) -> Vec<&str> {
    metrics.lines().filter(|line| !line.starts_with('#')).collect()
}

#[test]
fn folded_stacks_hold_each_zones_own_bytes_at_the_peak() {
    let expected = "(no zone) 40000\ncompile 45000\ncompile;parse 515000\nGET /索引 100000\n";
    assert_eq!(folded(&v1()), expected);
}

#[test]
fn any_name_is_one_folded_frame_of_its_own() {
    let text = folded(&awkward());
    assert_inert(&text);
    let frames: HashSet<_> = text.lines().map(|line| line.strip_suffix(" 2048").unwrap()).collect();
    assert_eq!(frames.len(), names().len());
    for frame in frames {
        let last_word = frame.rsplit_once(char::is_whitespace).map(|(_, word)| word);
        assert!(last_word.is_none_or(|word| word.parse::<f64>().is_err()), "{frame}");
        assert!(
            !frame.contains(';') && !frame.starts_with('#') && frame == frame.trim(),
            "{frame}"
        );
        assert!(frame != "(no zone)" && !frame.ends_with("_[k]"), "{frame}");
    }
}

#[test]
fn metrics_carry_the_figures() {
    let text = metrics(&v1());
    for line in [
        "heapzones_installed 1",
        "heapzones_overhead_bytes 65536",
        "# TYPE heapzones_allocated_bytes counter",
        "# UNIT heapzones_allocated_bytes bytes",
        r#"heapzones_allocated_bytes_total{heap_zone="/"} 1250000"#,
        r#"heapzones_current_bytes{heap_zone="/compile"} 30000"#,
        r#"heapzones_own_current_bytes{heap_zone="/compile"} 10000"#,
        r#"heapzones_max_bytes{heap_zone="/GET \\/索引"} 110000"#,
        r#"heapzones_phase_time_seconds_total{heap_zone="/compile/parse"} 1.50000025"#,
    ] {
        assert!(text.lines().any(|found| found == line), "no {line} in\n{text}");
    }
    assert!(text.ends_with("\n# EOF\n"));
}

#[test]
fn any_name_is_a_series_of_its_own() {
    let text = metrics(&awkward());
    assert_inert(&text);
    let mut seen = HashSet::new();
    for sample in samples(&text) {
        let (series, _) = sample.rsplit_once(' ').unwrap();
        assert!(series.starts_with("heapzones_") && seen.insert(series), "{series}");
    }
    // The format's three escapes are also JSON's.
    let labels: Vec<String> = seen
        .iter()
        .filter_map(|series| {
            series.strip_prefix("heapzones_max_bytes{heap_zone=")?.strip_suffix('}')
        })
        .map(|label| serde_json::from_str(label).unwrap())
        .collect();
    assert_eq!(labels.len(), names().len() + 1);
    assert!(["/a\nb", "/\"} 1", "/a "].iter().all(|path| labels.iter().any(|label| label == path)));
}

#[test]
fn metrics_show_no_zeros_without_the_allocator() {
    let mut report = v1();
    report["installed"] = false.into();
    assert_eq!(samples(&metrics(&report)), ["heapzones_installed 0"]);
}

#[test]
fn metrics_carry_arenas_and_one_series_for_each_path_of_scopes() {
    let mut report = full();
    let text = metrics(&report);
    for line in [
        "heapzones_failed_allocations_total 2",
        r#"heapzones_phase_demand_bytes{heap_zone="/compile/parse"} 450000"#,
        r#"heapzones_arena_used_bytes{arena="syntax"} 1000"#,
        r#"heapzones_arena_max_used_bytes{arena="syntax"} 150000"#,
        r#"heapzones_arena_allocated_bytes_total{arena="syntax"} 160000"#,
        r#"heapzones_arena_reserved_bytes{arena="syntax"} 16384"#,
        r#"heapzones_arena_max_reserved_bytes{arena="syntax"} 200000"#,
        r#"heapzones_scope_current_bytes{scope="/acme"} 80000"#,
        r#"heapzones_scope_instances{scope="/acme/query"} 2"#,
        r#"heapzones_scope_current_bytes{scope="/acme/query"} 40000"#,
        r#"heapzones_scope_current_blocks{scope="/acme/query"} 13"#,
        r#"heapzones_scope_total_bytes{scope="/acme/query"} 110000"#,
        r#"heapzones_scope_max_bytes{scope="/acme/query"} 45000"#,
        r#"heapzones_scope_budget_bytes{scope="/acme/query"} 131072"#,
    ] {
        assert!(text.lines().any(|found| found == line), "no {line} in\n{text}");
    }
    report["scopes"][1]["budget"] = Value::Null;
    assert_eq!(metrics(&report).matches("scope_budget_bytes{").count(), 1);
}

#[test]
fn any_name_of_an_arena_is_a_series_of_its_own() {
    let mut report = full();
    let arena = |name: String| {
        let mut arena = full()["arenas"][0].take();
        arena["name"] = name.into();
        arena
    };
    report["arenas"] = names().into_iter().map(arena).collect();
    let text = metrics(&report);
    assert_inert(&text);
    let used = samples(&text).into_iter().filter(|line| line.contains("arena_used_bytes{"));
    assert_eq!(used.collect::<HashSet<_>>().len(), names().len());
}

#[test]
fn a_full_writer_is_an_error_even_behind_a_buffer() {
    type Writer = fn(&Snapshot, &mut dyn io::Write) -> io::Result<()>;
    let writers: [Writer; 4] = [
        |snapshot, out| snapshot.write_json(out),
        |snapshot, out| snapshot.write_folded(out),
        |snapshot, out| snapshot.write_openmetrics(out),
        |snapshot, out| snapshot.write_pprof(out),
    ];
    for write in writers {
        let mut room = [0; 10];
        let error = write(&load(&v1()), &mut io::BufWriter::new(&mut room[..])).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WriteZero);
    }
}
