//! The programs whose reports `.ci/browser` opens. It runs each in a process of its own.

use std::fs::File;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use heapzones::{CycleTracer, Ending, Kind, Recorder, Report, Zone, phase};

use crate::{HOSTILE, block, recorder};

const MIB: usize = 1 << 20;

fn create(name: &str) -> File {
    let folder = std::env::var_os("REPORT_DIR").expect("REPORT_DIR names the folder to write to");
    File::create(PathBuf::from(folder).join(name)).unwrap()
}

fn save(name: &str, recorder: Recorder) {
    let timeline = recorder.finish();
    let file = |extension| create(&format!("{name}.{extension}"));
    timeline.write_html(file("html")).unwrap();
    timeline.write_trace(file("json")).unwrap();
}

/// At the peak, load holds 8 MiB, index 4, its sort 3, and leak 1.
#[test]
#[ignore = "run by .ci/browser"]
fn ordinary() {
    let step = || thread::sleep(Duration::from_millis(4));
    let recorder = Recorder::start(Duration::from_millis(1)).unwrap();
    heapzones::set_census(true);
    let leak = Zone::named("leak");
    let mut tracer = CycleTracer::new(leak);
    for _ in 0..16 {
        std::mem::forget(leak.run(|| Kind::named("Session").run(|| block(MIB / 16))));
        tracer.collect("sweep", step);
        heapzones::end_generation();
    }
    let load = move |(name, size)| {
        let _phase = phase("load").label(name).size(size);
        let data = block(size);
        step();
        data
    };
    let inputs = [("a.csv", MIB), ("big.csv", 5 * MIB), ("c.csv", 2 * MIB)];
    let loader = thread::Builder::new().name("loader".into());
    let data = loader.spawn(move || inputs.map(load)).unwrap().join();
    let _index = phase("index").run(|| {
        let index = block(4 * MIB);
        step();
        phase("sort").run(|| (block(3 * MIB), step()));
        index
    });
    drop(data);
    step();
    Zone::named("churn").run(|| (0..100).for_each(|_| drop(block(MIB))));
    save("ordinary", recorder);
    let plain = create("snapshot.html");
    heapzones::snapshot().write_html(plain).unwrap();
}

#[test]
#[ignore = "run by .ci/browser"]
fn hostile() {
    let recorder = recorder();
    heapzones::set_census(true);
    let hold = |name: &str| Kind::named(name).run(|| phase(name).label(name).run(|| block(MIB)));
    let _held = (HOSTILE.map(hold), hold(&"wide".repeat(250)));
    save("hostile", recorder);
}

/// 10,000 zones with a phase each, all but one of them siblings. The last is the largest.
#[test]
#[ignore = "run by .ci/browser"]
fn many() {
    let recorder = Recorder::start(Duration::from_millis(1)).unwrap();
    heapzones::set_census(true);
    let hold = |n| phase(&format!("tenant {n}")).run(|| block(n));
    let _held: Vec<_> = phase("tenants").run(|| (1..10_000).map(hold).collect());
    save("many", recorder);
}

/// Names as real programs have them, which differ only at their ends.
#[test]
#[ignore = "run by .ci/browser"]
fn names() {
    let recorder = recorder();
    heapzones::set_census(true);
    let hold = |(name, bytes)| {
        let zone = format!("my_company_query_engine::physical_plan::operators::hash::{name}");
        let kind = format!("alloc::vec::Vec<{}{name}>", "core::option::Option<".repeat(5));
        let label = format!(r"C:\Users\someone\Documents\projects\engine\tests\data\{name}.sql");
        Kind::named(&kind).run(|| phase(&zone).label(label).run(|| block(bytes)))
    };
    let _long = [("build", 3 * MIB), ("probe", 2 * MIB)].map(hold);
    let nested = Zone::named("GET /api/users").child("parse");
    let _route = nested.run(|| block(1_234_567));
    let deep = (0..12).fold(Zone::root(), |zone, n| zone.child(&format!("level {n}")));
    let _deep = deep.run(|| block(MIB));
    save("names", recorder);
}

/// Twelve holders at the peak, and before it three zones that each stood higher than any of them.
#[test]
#[ignore = "run by .ci/browser"]
fn holders() {
    let early = ["a", "b", "c"].map(|name| Zone::named(name).run(|| block(13 * MIB)));
    let recorder = recorder();
    drop(early);
    let hold = |n: usize| Zone::named(&format!("holder {n}")).run(|| block((13 - n) * MIB));
    let _held: Vec<_> = (1..=12).map(hold).collect();
    save("holders", recorder);
}

#[cfg(feature = "stacks")]
#[inline(never)]
fn read_rows() -> (Vec<u8>, Vec<u16>) {
    #[inline(always)]
    fn column<T>(rows: usize) -> Vec<T> {
        std::hint::black_box(Vec::with_capacity(rows))
    }
    (column(2 * MIB), column(2 * MIB))
}

/// A service in the middle of a request, with everything switched on.
#[cfg(feature = "stacks")]
#[test]
#[ignore = "run by .ci/browser"]
fn live() {
    use heapzones::{Arena, Sampling, StatsScope};

    let recorder = recorder();
    heapzones::set_sampling(Sampling::All);
    let serve = || {
        let (tenant, arena) = (StatsScope::named("acme"), Arena::new("plans"));
        tenant.set_hard_budget(Some(8 * MIB as u64));
        let _scope = tenant.enter();
        let _run = phase("query").label("q7.sql");
        let _rows = read_rows();
        arena.update(1000, 4096);
        assert!(Vec::<u8>::new().try_reserve_exact(3 * MIB).is_err());
        heapzones::uncounted(|| save("live", recorder));
    };
    thread::Builder::new().name("worker".into()).spawn(serve).unwrap().join().unwrap();
}

/// The saved report that has every field, and some changes of it.
#[test]
#[ignore = "run by .ci/browser"]
fn saved() {
    let read =
        || Report::read_json(&include_bytes!("../fixtures/report-v1-full.json")[..]).unwrap();
    let write = |name: &str, change: &dyn Fn(&mut Report)| {
        let mut report = read();
        change(&mut report);
        report.write_html(create(&format!("{name}.html"))).unwrap();
    };
    write("full", &|_| ());
    write("killed", &|report| {
        report.ended = Some(Ending::Signal(15));
        report.stacks.as_mut().unwrap().exact = true;
        // A producer: all that it ever sent.
        report.snapshot.zones[2].phase.as_mut().unwrap().max_net = 1 << 30;
    });
    write("no-lines", &|report| {
        let rows = report.stacks.as_mut().unwrap().rows.iter_mut();
        rows.flat_map(|row| &mut row.frames).for_each(|it| (it.file, it.line) = (None, None));
    });
    write("hostile-lists", &|report| {
        let text = || HOSTILE[..3].concat();
        let snapshot = &mut report.snapshot;
        snapshot.arenas[0].name = text();
        snapshot.running[0].label = Some(text());
        snapshot.scopes[0].path = Zone::named(&text()).path();
        snapshot.threads[0].name = Some(text());
        snapshot.failures[0].label = Some(text());
        snapshot.zones[2].phase.as_mut().unwrap().inputs[0].label = text();
        let frame = &mut report.stacks.as_mut().unwrap().rows[0].frames[1];
        (frame.function, frame.file) = (Some(text()), Some(text()));
    });
    // Several threads spent 1.5 s in the inner phase, within one second of the outer.
    write("parallel", &|report| {
        let mut outer = report.snapshot.zones[2].phase.clone().unwrap();
        outer.time = Duration::from_secs(1);
        report.snapshot.zones[1].phase = Some(outer);
    });
    write("exited", &|report| report.ended = Some(Ending::Exit));
    write("one-zone", &|report| {
        report.snapshot.zones.retain(|zone| zone.path.starts_with("/compile"));
        report.stacks.as_mut().unwrap().rows.retain(|row| row.zone.starts_with("/compile"));
    });
    // The line parse.rs:57 holds less than parse.rs:42 in each of three zones, but more in all.
    write("shared-line", &|report| {
        let zones = report.snapshot.zones[1..].iter().map(|zone| zone.path.clone());
        let rows = &mut report.stacks.as_mut().unwrap().rows;
        let mut model = rows.remove(1);
        model.at_peak.bytes = 150_000;
        for zone in zones {
            model.zone = zone;
            rows.push(model.clone());
        }
    });
    // The site calls a dependency, 60 calls below `main`.
    write("deep", &|report| {
        let frames = &mut report.stacks.as_mut().unwrap().rows[0].frames;
        let mut dependency = frames[1].clone();
        dependency.function = Some("<image::Image as core::convert::From<u8>>::from".into());
        dependency.file =
            Some("/home/me/.cargo/registry/src/index-0123/image-1.0.0/src/lib.rs".into());
        let callers = vec![frames[2].clone(); 59];
        frames.insert(1, dependency);
        frames.extend(callers);
    });
    // 20,000 stacks of 25 bytes, which fork in two at each of 15 calls and end in 30 more.
    write("many-stacks", &|report| {
        let rows = &mut report.stacks.as_mut().unwrap().rows;
        let model = rows[1].clone();
        let stack = |number: u32| {
            let mut row = model.clone();
            row.at_peak.bytes = 25;
            row.frames = vec![model.frames[0].clone(); 45];
            for (depth, frame) in row.frames.iter_mut().rev().take(15).enumerate() {
                frame.function = Some(format!("app::step_{depth}_{}", (number >> depth) & 1));
            }
            row
        };
        *rows = (0..20_000).map(stack).collect();
    });
}

/// A saved report with requests, own sites and raw stacks, and one with busier requests.
#[test]
#[ignore = "run by .ci/browser"]
fn service() {
    let mut report =
        Report::read_json(&include_bytes!("../fixtures/report-v1-raw.json")[..]).unwrap();
    report.write_html(create("service.html")).unwrap();

    let mut second = report.snapshot.requests[0].clone();
    (second.scope, second.limit) = (Some("/acme".to_owned()), None);
    (second.stats.current, second.stats.max) = (40_000, 50_000);
    report.snapshot.requests.push(second);
    // The fourth is past the last bound.
    report.snapshot.zones[1].requests.as_mut().unwrap().count = 4;
    report.write_html(create("busy.html")).unwrap();
}

/// 5,000 zones of 100 bytes, all from one function. One in a hundred has a sample, of 10,000 bytes.
#[test]
#[ignore = "run by .ci/browser"]
fn small_zones() {
    let mut report =
        Report::read_json(&include_bytes!("../fixtures/report-v1-full.json")[..]).unwrap();
    let (zones, rows) = (&mut report.snapshot.zones, &mut report.stacks.as_mut().unwrap().rows);
    let (mut zone, mut row) = (zones.pop().unwrap(), rows.swap_remove(1));
    zones.truncate(1);
    rows.clear();
    (zones[0].at_peak, zones[0].own_at_peak) = (500_000, 0);
    (zone.at_peak, zone.own_at_peak, row.at_peak.bytes) = (100, 100, 10_000);
    for number in 0..5000 {
        zone.path = format!("/tenant {number}");
        zones.push(zone.clone());
        if number % 100 == 0 {
            row.zone = zone.path.clone();
            rows.push(row.clone());
        }
    }
    report.write_html(create("small-zones.html")).unwrap();
}

#[test]
#[ignore = "run by .ci/browser"]
fn right_to_left() {
    let _held = ["ניתוח שאילתות ארוכות", "تحليل"].map(|name| Zone::named(name).run(|| block(MIB)));
    heapzones::snapshot().write_html(create("right-to-left.html")).unwrap();
}

#[test]
#[ignore = "run by .ci/browser"]
fn absent() {
    let mut snapshot = heapzones::snapshot();
    snapshot.installed = false;
    snapshot.refused = 3;
    snapshot.write_html(create("absent.html")).unwrap();
}
