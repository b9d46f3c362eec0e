//! The programs whose reports `.ci/browser` opens. It runs each in a process of its own.

use std::fs::File;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use heapzones::{CycleTracer, Kind, Recorder, Zone, phase};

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

#[test]
#[ignore = "run by .ci/browser"]
fn absent() {
    let mut snapshot = heapzones::snapshot();
    snapshot.installed = false;
    snapshot.refused = 3;
    snapshot.write_html(create("absent.html")).unwrap();
}
