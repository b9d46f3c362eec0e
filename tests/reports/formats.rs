//! Folded stacks, OpenMetrics and pprof. `.ci/formats` opens them with their real readers.

use std::collections::HashSet;
use std::io::{self, Read};

use heapzones::Snapshot;
use prost::Message;
use serde_json::Value;

use crate::samples::{assert_inert, awkward, load, names, v1};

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
        r#"heapzones_allocated_bytes_total{zone="/"} 1250000"#,
        r#"heapzones_current_bytes{zone="/compile"} 30000"#,
        r#"heapzones_own_current_bytes{zone="/compile"} 10000"#,
        r#"heapzones_max_bytes{zone="/GET \\/索引"} 110000"#,
        r#"heapzones_phase_time_seconds_total{zone="/compile/parse"} 1.50000025"#,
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
        .filter_map(|series| series.strip_prefix("heapzones_max_bytes{zone=")?.strip_suffix('}'))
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

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    stack: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[test]
fn pprof_samples_hold_each_zones_own_figures() {
    let (mut file, mut bytes) = (Vec::new(), Vec::new());
    load(&v1()).write_pprof(&mut file).unwrap();
    flate2::read::GzDecoder::new(&file[..]).read_to_end(&mut bytes).unwrap();
    let profile = Profile::decode(&bytes[..]).unwrap();
    assert_eq!(profile.strings[0], "");
    let [root, compile, parse, _] = &profile.samples[..] else {
        panic!("{profile:?}");
    };
    assert_eq!(root.values, [1360 - 1100 - 210, 50_000, 73 - 30 - 33, 3000, 40_000]);
    assert_eq!(compile.values, [1100 - 900, 100_000, 30 - 20, 10_000, 45_000]);
    assert_eq!(parse.stack[1..], compile.stack);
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
