use std::time::Duration;
use std::{io, thread};

use heapzones::{CycleTracer, Kind, Recorder, Zone, phase};
use serde_json::json;

use crate::{HOSTILE, Trace, alone, block, recorder};

#[test]
fn there_is_always_a_first_and_a_last_sample() {
    let _alone = alone();
    let zone = Zone::named("ends");
    let _before = zone.run(|| block(100));
    let recorder = recorder();
    let _during = zone.child("new").run(|| block(900));
    let trace = Trace::of(&recorder.finish());

    assert_eq!(trace.args("live /ends", "bytes"), [100, 1_000]);
    assert_eq!(trace.args("live /ends/new", "bytes"), [0, 900]);
    let rates = trace.named("rate /ends");
    let seconds = rates[1]["ts"].as_f64().unwrap() / 1e6;
    let rate = rates[0]["args"]["bytes/s"].as_f64().unwrap();
    assert!((rate - 900.0 / seconds).abs() <= 1.0);
}

#[test]
fn a_run_is_a_slice_on_its_named_thread() {
    let _alone = alone();
    drop(phase("slice").label("too early"));
    let recorder = recorder();
    let name = "a worker with a long name";
    let work = || {
        let phase = phase("slice").label("a.rs").size(3);
        drop(block(500));
        phase.finish();
    };
    let worker = thread::Builder::new().name(name.into()).spawn(work);
    worker.unwrap().join().unwrap();
    let trace = Trace::of(&recorder.finish());

    let [slice] = trace.named("slice")[..] else {
        panic!("there was one run while recording");
    };
    assert_eq!(slice["ph"], "X");
    assert_eq!(trace.thread_of(slice), name);
    let args = ["label", "size", "max", "retained"].map(|key| &slice["args"][key]);
    assert_eq!(json!(args), json!(["a.rs", 3, 500, 0]));
}

#[test]
fn runs_that_do_not_nest_are_asynchronous_pairs() {
    let _alone = alone();
    let recorder = recorder();
    let pause = || thread::sleep(Duration::from_micros(10));
    let early = phase("early");
    pause();
    let late = phase("late");
    pause();
    drop(early);
    pause();
    drop(late);
    let trace = Trace::of(&recorder.finish());
    assert_eq!(trace.named("early")[0]["ph"], "X");
    let pair: Vec<_> = trace.named("late").iter().map(|e| &e["ph"]).collect();
    assert_eq!(pair, ["b", "e"]);
}

#[test]
fn cycles_and_generations_are_events_of_their_thread() {
    let _alone = alone();
    let zone = Zone::named("heap");
    let recorder = recorder();
    let mut tracer = CycleTracer::new(zone);
    heapzones::set_census(true);
    let nodes = || (block(30), block(70_000));
    let (_kept, garbage) = zone.run(|| Kind::named("node").run(nodes));
    heapzones::set_census(false);
    tracer.tick();
    tracer.collect("sweep", || drop(garbage));
    heapzones::end_generation();
    let trace = Trace::of(&recorder.finish());

    assert_eq!(trace.args("tick", "allocated"), [70_030]);
    assert_eq!(trace.args("sweep", "after"), [30]);
    let expected = json!({
        "zone": "/heap",
        "kind": "node",
        "survivors": {"blocks": 1, "bytes": 30},
        "freed": {"blocks": 1, "bytes": 70_000},
        "growing": false,
    });
    assert_eq!(trace.args("generation", "largest")[0][0], expected);
    for name in ["tick", "sweep", "generation"] {
        let thread = trace.thread_of(trace.named(name)[0]).as_str().unwrap();
        assert!(thread::current().name().unwrap().starts_with(thread));
    }
}

#[test]
fn a_flood_is_thinned_keeps_its_peak_and_says_so() {
    let _alone = alone();
    let recorder = recorder();
    CycleTracer::new(Zone::root()).collect("rare", || ());
    for number in 0..70_000 {
        let bytes = if number == 77 { 5_000 } else { 8 };
        phase("flood").size(number).run(|| block(bytes));
    }
    let trace = Trace::of(&recorder.finish());

    let kept = trace.args("flood", "size");
    assert!(kept.len() <= 32_768);
    assert!(kept.contains(&json!(77)) && kept.contains(&json!(69_999)));
    assert_eq!(trace.named("rare").len(), 1);
    let other = &trace.0["otherData"];
    assert_eq!(other["dropped_events"], 70_000 - kept.len());
    assert!(other["notes"][0].as_str().unwrap().contains("thinned"));
}

#[test]
fn recorders_overlap_and_may_be_dropped() {
    let _alone = alone();
    let (dropped, first) = (recorder(), recorder());
    drop(phase("overlap").size(1));
    drop(dropped);
    let second = recorder();
    drop(phase("overlap").size(2));
    let first = first.finish();
    drop(phase("overlap").size(3));
    assert_eq!(Trace::of(&first).args("overlap", "size"), [1, 2]);
    assert_eq!(Trace::of(&second.finish()).args("overlap", "size"), [2, 3]);
}

#[test]
fn recording_and_writing_are_in_no_scope() {
    let _alone = alone();
    let ((), seen) = heapzones::measure(|| {
        let recorder = Recorder::start(Duration::ZERO).unwrap();
        drop(phase("unseen").label("input"));
        let timeline = recorder.finish();
        timeline.write_trace(io::sink()).unwrap();
        timeline.write_html(io::sink()).unwrap();
        heapzones::snapshot().write_html(io::sink()).unwrap();
    });
    assert_eq!((seen.total, seen.net), (0, 0));
}

#[test]
fn what_a_writer_allocates_is_the_callers() {
    /// Keeps a block of 1,000 bytes from its first write on.
    struct Allocating(Option<Vec<u8>>);
    impl io::Write for Allocating {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.get_or_insert_with(|| block(1_000));
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let _alone = alone();
    let (timeline, report) = (recorder().finish(), heapzones::report());
    let writes: [&dyn Fn(Allocating) -> io::Result<()>; 4] = [
        &|out| timeline.write_trace(out),
        &|out| timeline.write_html(out),
        &|out| report.write_html(out),
        &|out| report.snapshot.write_html(out),
    ];
    for write in writes {
        let ((), seen) = heapzones::measure(|| write(Allocating(None)).unwrap());
        assert_eq!(seen.total, 1_000);
    }
}

#[test]
fn users_text_stays_text() {
    let _alone = alone();
    let recorder = recorder();
    let _held = HOSTILE.map(|name| phase(name).label(name).run(|| block(1)));
    phase("long").label("é".repeat(9_000) + "/end.rs").finish();
    let timeline = recorder.finish();

    let trace = Trace::of(&timeline);
    for name in HOSTILE {
        assert_eq!(trace.args(name, "label"), [name]);
        let track = format!("live {}", Zone::named(name).path());
        assert_eq!(trace.args(&track, "bytes"), [0, 1]);
    }
    let label = trace.args("long", "label")[0].to_string();
    assert!(label.len() < 600 && label.ends_with("é/end.rs\""));

    let mut page = Vec::new();
    timeline.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert_eq!(page.matches("<script").count(), 2);
    assert_eq!(page.matches("</script").count(), 2);
    assert!(!page.contains("<img") && !page.contains("<!--"));
}

#[test]
fn a_failed_write_is_an_error() {
    let _alone = alone();
    let timeline = recorder().finish();
    assert!(timeline.write_trace(&mut [0; 100][..]).is_err());
    assert!(timeline.write_html(&mut [0; 100][..]).is_err());
}
