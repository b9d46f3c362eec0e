//! Writing and reading JSON.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use heapzones::{Ending, Report, Snapshot};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::samples::{V1, assert_inert, awkward, flat, load, v1};
use crate::whole::{FULL, RAW, full, load_whole};

fn written(snapshot: &Snapshot) -> Vec<u8> {
    let mut json = Vec::new();
    snapshot.write_json(&mut json).unwrap();
    json
}

fn written_whole(report: &Report) -> Value {
    let mut json = Vec::new();
    report.write_json(&mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}

#[track_caller]
fn assert_refused(input: impl Read, cause: &str) {
    let error = Snapshot::read_json(input).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert!(error.to_string().contains(cause), "{cause:?} is not in {error:?}");
    assert_inert(&error.to_string());
}

/// UTF-8, UTF-16 and UTF-32, the last two in both byte orders.
fn encode(text: &str) -> [Vec<u8>; 5] {
    [
        text.into(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        text.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
    ]
}

/// The encodings that are read.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    [&encode(text)[..1], &encode(&format!("\u{feff}{text}"))[..3]].concat()
}

#[test]
fn other_encodings_are_refused_by_name() {
    for bytes in [&encode(V1)[1..], &encode(&format!("\u{feff}{V1}"))[3..]].concat() {
        assert_refused(
            &*bytes,
            "UTF-32 does, or UTF-16 without a byte-order mark: save it as UTF-8",
        );
    }
}

#[test]
fn version_1_is_read() {
    let snapshot = Snapshot::read_json(V1.as_bytes()).unwrap();
    assert!(snapshot.installed && !snapshot.exact);
    assert_eq!((snapshot.overhead, snapshot.uncounted), (65_536, 512));
    let zone = snapshot.get(r"/GET \/索引").unwrap();
    assert_eq!((zone.name.as_str(), zone.depth), ("GET /索引", 1));
    assert_eq!((zone.stats.current, zone.stats.max, zone.at_peak), (90_000, 110_000, 100_000));
    let phase = snapshot.get("/compile/parse").unwrap().phase.as_ref().unwrap();
    assert_eq!((phase.time, phase.net), (Duration::new(1, 500_000_250), -4000));
    assert_eq!(phase.worst[0].label.as_deref(), Some("src/größe.rs"));
    assert_eq!((phase.worst[0].size, phase.worst[1].size), (Some(12_000), None));
}

#[test]
fn what_an_early_file_lacks_is_empty_and_its_demand_is_its_max() {
    let Report { snapshot, census, stacks, peak_resident, ended, .. } = load_whole(&v1());
    assert_eq!((census, stacks, peak_resident, ended), (None, None, None, None));
    assert!(snapshot.arenas.is_empty() && snapshot.scopes.is_empty() && snapshot.failed == 0);
    let phase = snapshot.zones[2].phase.as_ref().unwrap();
    assert_eq!((phase.demand, phase.inputs.len(), phase.inputs_left_out), (500_000, 0, 0));
    assert_eq!((phase.worst[0].panicked, phase.worst[0].stats.demand()), (false, 500_000));
}

#[test]
fn every_field_is_read() {
    let report = Report::read_json(FULL.as_bytes()).unwrap();
    assert_eq!((report.ended, report.peak_resident), (Some(Ending::Return), Some(4 << 20)));
    let snapshot = &report.snapshot;
    let phase = snapshot.zones[2].phase.as_ref().unwrap();
    assert_eq!((phase.demand, phase.inputs[0].total_blocks), (450_000, 600));
    assert_eq!((phase.worst[0].stats.demand(), phase.worst[1].panicked), (450_000, true));
    assert_eq!(snapshot.arenas[0].max_reserved, 200_000);
    assert_eq!(snapshot.running[0].time, Duration::from_millis(2500));
    assert_eq!((snapshot.scopes[0].budget, snapshot.scopes[3].budget), (Some(1 << 20), None));
    assert_eq!(snapshot.threads[1].freed.bytes, 110_000);
    assert_eq!((snapshot.failed, snapshot.failures[1].size), (2, 1 << 40));
    assert_eq!(report.census.unwrap().kinds[1].live_by_age[7].bytes, 81_000);
    let rows = report.stacks.unwrap().rows;
    let lines: Vec<_> = rows[1].frames.iter().map(|frame| frame.line).collect();
    assert_eq!((lines, rows[2].growing), (vec![Some(57), Some(7)], true));
}

#[test]
fn every_field_is_written_with_each_frame_once_and_a_line_for_each_row() {
    let mut json = Vec::new();
    Report::read_json(RAW.as_bytes()).unwrap().write_json(&mut json).unwrap();
    let json = String::from_utf8(json).unwrap();
    assert_eq!(Vec::from_iter(json.lines()), Vec::from_iter(RAW.lines()));
}

/// Removes from `new` every key that `old` doesn't have in the same place.
fn keep_keys_of(old: &Value, new: &mut Value) {
    match new {
        Value::Object(fields) => {
            fields.retain(|key, _| old.get(key).is_some());
            fields.iter_mut().for_each(|(key, field)| keep_keys_of(&old[key], field));
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| keep_keys_of(&old[at], item));
        }
        _ => {}
    }
}

#[test]
fn earlier_readers_find_all_of_their_fields_unchanged() {
    for old in [v1(), full()] {
        let mut json = written_whole(&load_whole(&full()));
        keep_keys_of(&old, &mut json);
        assert_eq!(json, old);
    }
}

#[test]
fn endings_are_spelled_out_and_only_a_whole_report_has_one() {
    for (ending, text) in [
        (Ending::Return, "return"),
        (Ending::Exit, "exit"),
        (Ending::Panic, "panic"),
        (Ending::Signal(15), "signal 15"),
        (Ending::Running, "running"),
    ] {
        let mut report = load_whole(&v1());
        report.ended = Some(ending);
        let json = written_whole(&report);
        assert_eq!((json["ended"].as_str(), load_whole(&json).ended), (Some(text), Some(ending)));
    }
    assert_eq!(written_whole(&load_whole(&v1())).get("ended"), None);
    let of_snapshot: Value = serde_json::from_slice(&written(&load(&full()))).unwrap();
    assert_eq!((of_snapshot.get("ended"), &of_snapshot["scopes"]), (None, &full()["scopes"]));
}

#[test]
fn any_name_and_figure_is_read_back_equal() {
    for snapshot in [load(&awkward()), load(&flat([("a", u64::MAX)]))] {
        assert_eq!(Snapshot::read_json(&written(&snapshot)[..]).unwrap(), snapshot);
    }
}

#[test]
fn encoding_layout_and_order_make_no_difference() {
    // `Value` sorts the keys, which puts "version" after "refused" and "zones" last.
    let sorted = v1().to_string();
    let windows = format!("\r\n {}", V1.replace('\n', "\r\n"));
    for bytes in [encodings(&sorted), encodings(&windows)].concat() {
        // A pipe may hand over the first byte alone.
        let input = bytes[..1].chain(&bytes[1..]);
        assert_eq!(Snapshot::read_json(input).unwrap(), load(&v1()));
    }
}

#[test]
fn unknown_fields_are_ignored() {
    let mut report = v1();
    for place in ["", "/zones/1", "/zones/1/stats", "/zones/2/phase", "/zones/2/phase/worst/0"] {
        report.pointer_mut(place).unwrap()["later"] = json!({"a": [1.5, "[{\"".repeat(99)]});
    }
    assert_eq!(load(&report), load(&v1()));
}

#[test]
fn a_newer_version_is_refused_by_name_whatever_else_it_changed() {
    let newer = r#"{"zones": 7, "version": 2, "format": "heapzones"}"#;
    assert_refused(newer.as_bytes(), "version 2");
}

#[test]
fn a_report_that_stops_early_is_called_cut_off() {
    for bytes in encodings(&v1().to_string()) {
        for length in (8..bytes.len()).step_by(13) {
            assert_refused(&bytes[..length], "cut off");
        }
    }
}

#[test]
fn other_files_are_told_apart() {
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"<!doctype html>", "not a heapzones"),
        (b"[]", "not a heapzones"),
        (br#"{"traceEvents": [], "version": "2"}"#, "not a heapzones"),
        (b"{\"a\": \"gr\xf6\xdfe\"}", "not valid UTF-8 at byte 9"),
        (b"{a}", "line 1 column 2"),
    ] {
        assert_refused(bytes, cause);
    }
    assert_refused(V1.repeat(2).as_bytes(), "trailing characters");
    assert_refused(io::repeat(b'x'), "not a heapzones");
}

#[test]
fn size_and_depth_are_limited() {
    assert_refused(b"{\"a\"".chain(io::repeat(b' ')), "256 MiB");
    let nested = |n| V1.replacen('{', &format!("{{\"a\":{}{},", "[".repeat(n), "]".repeat(n)), 1);
    assert_eq!(Snapshot::read_json(nested(1_000_000).as_bytes()).unwrap(), load(&v1()));
    assert_refused(format!("{{\"version\":{}", "[".repeat(1_000_000)).as_bytes(), "recursion");

    let mut report = flat(vec![("z", 0); 257]);
    for depth in 1..=257 {
        report["zones"][depth]["depth"] = depth.into();
        report["zones"][depth]["path"] = "/z".repeat(depth).into();
    }
    assert_refused(report.to_string().as_bytes(), "more than 256 levels");
}

#[test]
fn damage_is_named() {
    for (place, value, cause) in [
        ("/version", json!(0), "\"version\""),
        ("/zones", json!([]), "not the root"),
        ("/zones/3", v1()["zones"][1].take(), "\"/compile\" appears twice"),
        ("/zones/1/depth", json!(2), "does not follow its parent"),
        ("/zones/1/depth", json!(0), "does not follow its parent"),
        ("/zones/2/path", json!("/\x1b/parse"), "does not match"),
        ("/zones/2/stats", json!({}), "missing field `current`"),
        ("/zones/2/stats/max", json!(-1), "invalid value"),
        ("/zones/2/stats/max", json!("\x1b[2J"), "invalid type"),
        ("/ended", json!("signal"), "\"ended\" must be"),
        ("/stacks/rows/0/frames/1", json!(7), "names frame 7"),
        ("/census/kinds/0/live_by_age", json!([]), "length 8"),
    ] {
        let mut report = full();
        *report.pointer_mut(place).unwrap() = value;
        assert_refused(report.to_string().as_bytes(), cause);
    }
}

/// Replaces a byte, a span or the next number.
fn mutate(bytes: &mut Vec<u8>, (at, how, byte): (Index, Index, u8)) {
    const PIECES: &[&str] = &[
        "",
        "0",
        "1",
        "2",
        "-1",
        "1e9",
        "null",
        "[]",
        "{}",
        "\"",
        "\\",
        "\\u001b",
        "\\ud800",
        "9223372036854775807",
        "18446744073709551615",
        "18446744073709551616",
    ];
    let at = at.index(bytes.len());
    let span = match byte % 8 {
        0 => return bytes[at] = byte ^ how.index(256) as u8,
        1 => at..bytes.len().min(at + usize::from(byte)),
        _ => {
            let start = at + bytes[at..].iter().take_while(|b| !b.is_ascii_digit()).count();
            start..start + bytes[start..].iter().take_while(|b| b.is_ascii_digit()).count()
        }
    };
    bytes.splice(span, how.get(PIECES).bytes());
}

proptest! {
    // PROPTEST_CASES and PROPTEST_RNG_SEED turn this into a longer fuzzing run.
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn a_mutated_report_is_refused_or_fully_usable(
        mutations in prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)
    ) {
        let mut bytes = FULL.as_bytes().to_vec();
        mutations.into_iter().for_each(|mutation| mutate(&mut bytes, mutation));
        match Report::read_json(&bytes[..]) {
            Ok(report) => {
                prop_assert_eq!(&load_whole(&written_whole(&report)), &report);
                assert_inert(&report.snapshot.to_string());
                report.write_folded(io::sink())?;
                report.snapshot.write_openmetrics(io::sink())?;
                report.write_pprof(io::sink())?;
            }
            Err(error) => {
                prop_assert_eq!(error.kind(), ErrorKind::InvalidData);
                assert_inert(&error.to_string());
            }
        }
    }
}
