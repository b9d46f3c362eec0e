//! The conditions that continuous profilers check, as their sources state them:
//!
//! - Parca: `ValidatePprofProfile`, `MetaFromPprof` and `CalculateBase`.
//! - Pyroscope: `ValidateProfile` with its default limits, `Normalize` and `deltaSamples`.
//! - Grafana Alloy, which scrapes for Pyroscope: `fastdelta`.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use prost::Message;

use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::FrameFields;
use crate::analysis::report::Report;
use crate::report::formats::pprof::messages::Profile;

fn fixture(json: &str) -> Report {
    Report::read_json(json.as_bytes()).unwrap()
}

fn raw() -> Report {
    fixture(include_str!("../../../../tests/fixtures/report-v1-raw.json"))
}

fn full() -> Report {
    fixture(include_str!("../../../../tests/fixtures/report-v1-full.json"))
}

/// Decodes the report's heap profile, and asserts all that a single profile must meet.
fn accepted(report: &Report) -> Profile {
    let (mut gzipped, mut bytes) = (Vec::new(), Vec::new());
    report.write_pprof_heap(&mut gzipped).unwrap();
    flate2::read::GzDecoder::new(&*gzipped).read_to_end(&mut bytes).unwrap();
    let profile = Profile::decode(&*bytes).unwrap();
    // An index that is out of range panics here.
    let text = |index: i64| profile.strings[index as usize].as_str();

    assert!(bytes.len() <= 4 << 20 && profile.samples.len() <= 16_000);
    assert_eq!(text(0), "");
    let types = profile.sample_types.iter().chain(&profile.period_type);
    let types: Vec<_> = types.map(|it| format!("{}/{}", text(it.name), text(it.unit))).collect();
    let go =
        "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes space/bytes";
    assert_eq!(types.join(" "), go);
    assert!(profile.time_nanos > 0 && profile.period > 0 && profile.default_sample_type == 0);

    for (mapping, id) in profile.mappings.iter().zip(1..) {
        assert_eq!((mapping.id, mapping.memory_limit), (id, u64::MAX));
        assert!(!text(mapping.filename).contains('/') && !text(mapping.build_id).contains('/'));
    }
    for (function, id) in profile.functions.iter().zip(1..) {
        assert_eq!(function.id, id);
        assert!(!text(function.name).is_empty() && !text(function.filename).starts_with("/rustc"));
    }
    for (location, id) in profile.locations.iter().zip(1..) {
        assert!(location.id == id && location.address > 0);
        assert!((1..=profile.mappings.len() as u64).contains(&location.mapping_id));
        let functions = 1..=profile.functions.len() as u64;
        assert!(location.lines.iter().all(|line| functions.contains(&line.function_id)));
    }
    for sample in &profile.samples {
        assert!(sample.values.len() == 4 && sample.values.iter().all(|&value| value >= 0));
        assert!((1..=1000).contains(&sample.location_ids.len()) && sample.labels.len() <= 100);
        let locations = 1..=profile.locations.len() as u64;
        assert!(sample.location_ids.iter().all(|id| locations.contains(id)));
        assert!(sample.labels.iter().all(|it| text(it.key) == "zone" && !text(it.text).is_empty()));
    }
    assert_eq!(by_addresses(&profile).len(), profile.samples.len());
    profile
}

/// Each sample's values, by what Alloy knows it by.
fn by_addresses(profile: &Profile) -> HashMap<Vec<u64>, &[i64]> {
    let address = |id: &u64| profile.locations[*id as usize - 1].address;
    let samples = profile.samples.iter();
    samples.map(|it| (it.location_ids.iter().map(address).collect(), &*it.values)).collect()
}

fn sums(profile: &Profile) -> [i64; 4] {
    std::array::from_fn(|at| profile.samples.iter().map(|sample| sample.values[at]).sum())
}

#[test]
fn without_stacks_all_four_figures_are_the_zones_own() {
    let report = Report { stacks: None, ..full() };
    assert_eq!(sums(&accepted(&report)), [1360, 1_250_000, 73, 123_000]);
}

#[test]
fn the_time_is_the_reports_and_a_raw_module_is_left_for_the_reader_to_symbolize() {
    let profile = accepted(&raw());
    assert_eq!(profile.time_nanos, 1_700_000_060_000_000_000);
    let text = |index: i64| profile.strings[index as usize].as_str();
    let mappings = profile.mappings.iter();
    let mappings: HashSet<_> =
        mappings.map(|it| (text(it.filename), text(it.build_id), it.has_functions)).collect();
    let expected = [
        ("server", "5e7f00d5", true),
        ("libplugin.so", "0ddba11a", false),
        ("[heapzones]", "", true),
    ];
    assert_eq!(mappings, expected.into());
    // An inlined function shares its caller's location.
    let call = profile.locations.iter().find(|location| location.address == 4300).unwrap();
    assert_eq!(Vec::from_iter(call.lines.iter().map(|line| line.line)), [600, 12]);
}

#[test]
fn no_stacks_allocations_fall_when_another_estimate_overshoots_its_zone() {
    let (before, mut after) = (full(), full());
    after.stacks.as_mut().unwrap().rows[0].total.bytes += 1 << 20;
    after.snapshot.zones[2].own_total += 1000;
    let (before, after) = (accepted(&before), accepted(&after));
    let later = by_addresses(&after);
    for (stack, values) in by_addresses(&before) {
        assert!(values[0] <= later[&stack][0] && values[1] <= later[&stack][1]);
    }
    assert_eq!(sums(&after)[2..], [73, 123_000]);
}

#[test]
fn too_many_stacks_or_too_long_names_lose_the_smallest_and_keep_the_heaps_size() {
    for (stacks, name) in [(20_000, 10), (600, 10_000)] {
        let mut report = raw();
        let rows = &mut report.stacks.as_mut().unwrap().rows;
        let model = rows[0].clone();
        *rows = Vec::from_iter((1..=stacks).map(|number| {
            let function = Some(format!("app::f{number:0name$}"));
            let fields =
                FrameFields { function, address: Some(number), ..(*model.frames[2]).clone() };
            let mut row = model.clone();
            (row.frames, row.live.bytes, row.total.bytes) = (vec![Frame::new(fields)], 1, number);
            row
        }));
        let profile = accepted(&report);
        assert_eq!(sums(&profile)[3], 100_000);
        let has = |number| profile.samples.iter().any(|sample| sample.values[1] == number as i64);
        assert!(has(stacks) && !has(1));
    }
}
