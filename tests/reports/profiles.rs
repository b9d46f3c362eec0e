//! Zones and their call stacks in pprof and as folded stacks.

use std::io::Read;

use prost::Message;
use serde_json::{Value, json};

use crate::samples::{assert_inert, names, v1};
use crate::whole::{full, load_whole};

fn folded(report: &Value) -> String {
    let mut out = Vec::new();
    load_whole(report).write_folded(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn folded_stacks_share_out_each_zones_exact_bytes() {
    // The last zone held 100,000 bytes, and its two stacks are estimated at 90,000 and 30,000.
    let expected = "\
(no zone) 40000
compile 45000
compile;parse 15000
compile;parse;app::main;app::parse;alloc::raw_vec::finish_grow 400000
compile;parse;app::main;app::parse 100000
GET /索引;(unknown);app::remember 75000
GET /索引;(unknown);app::reply 25000
";
    assert_eq!(folded(&full()), expected);
}

#[test]
fn two_lines_of_one_function_are_one_folded_stack() {
    let mut report = full();
    report["stacks"]["rows"][0]["frames"] = json!([1, 2]);
    assert!(folded(&report).contains("\ncompile;parse;app::main;app::parse 500000\n"));
}

#[test]
fn any_function_and_figure_keeps_the_folded_total() {
    for name in names() {
        let mut report = full();
        report["stacks"]["frames"][3]["function"] = name.into();
        report["stacks"]["rows"][0]["at_peak"]["bytes"] = u64::MAX.into();
        report["stacks"]["rows"][1]["at_peak"]["bytes"] = (u64::MAX / 2).into();
        report["stacks"]["rows"][2]["zone"] = "/made after the snapshot".into();
        let text = folded(&report);
        assert_inert(&text);
        let bytes = text.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>());
        assert_eq!(bytes.sum::<Result<u64, _>>(), Ok(700_000));
        assert_eq!(text.lines().filter(|line| line.split(';').count() == 4).count(), 1, "{text}");
    }
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    stack: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, required, tag = "3")]
    label: Pair,
}

/// A label's key and text, or a line's function and number.
#[derive(Message)]
struct Pair(#[prost(uint64, tag = "1")] u64, #[prost(uint64, tag = "2")] u64);

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, required, tag = "4")]
    line: Pair,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

/// Each sample as its label and frames, and its values.
fn pprof(report: &Value) -> Vec<(String, Vec<i64>)> {
    let (mut file, mut bytes) = (Vec::new(), Vec::new());
    load_whole(report).write_pprof(&mut file).unwrap();
    flate2::read::GzDecoder::new(&file[..]).read_to_end(&mut bytes).unwrap();
    let Profile { samples, locations, functions, strings } = Profile::decode(&bytes[..]).unwrap();
    assert_eq!(strings[0], "");
    let text = |index: u64| &strings[index as usize];
    let frame = |id: &u64| {
        let line = &locations.iter().find(|location| location.id == *id).unwrap().line;
        let function = functions.iter().find(|function| function.id == line.0).unwrap();
        format!(", {} {}:{}", text(function.name), text(function.file), line.1)
    };
    let sample = |Sample { stack, values, label }| {
        let frames: String = stack.iter().map(frame).collect();
        (format!("{}={}{frames}", text(label.0), text(label.1)), values)
    };
    samples.into_iter().map(sample).collect()
}

#[test]
fn pprof_samples_hold_each_zones_own_figures() {
    let [root, compile, parse, _] = &pprof(&v1())[..] else { panic!() };
    assert_eq!(root.1, [1360 - 1100 - 210, 50_000, 73 - 30 - 33, 3000, 40_000]);
    assert_eq!(compile.1, [1100 - 900, 100_000, 30 - 20, 10_000, 45_000]);
    assert_eq!(parse.0, "zone=/compile/parse, parse /compile/parse:0, compile /compile:0");
}

#[test]
fn pprof_stacks_end_at_their_sites_and_the_zone_keeps_the_rest() {
    let zones = "parse /compile/parse:0, compile /compile:0";
    let below = |line| {
        format!(
            "zone=/compile/parse, app::parse src/parse.rs:{line}, app::main src/main.rs:7, {zones}"
        )
    };
    let expected = [
        (format!("zone=/compile/parse, {zones}"), vec![100, 100_000, 4, 4000, 15_000, 0, 0]),
        (below(42), vec![500, 500_000, 12, 12_000, 400_000, 0, 0]),
        (below(57), vec![300, 300_000, 4, 4000, 100_000, 150, 150_000]),
    ];
    assert_eq!(pprof(&full())[3..6], expected);
}
