use std::time::Duration;

use heapzones::{CycleTracer, Zone};

use crate::{alone, block};

#[test]
fn a_tracer_follows_its_zone_and_descendants() {
    let _alone = alone();
    let zone = Zone::named("traced");
    let _older = zone.run(|| block(50));
    let mut tracer = CycleTracer::new(zone);

    let garbage = zone.child("young").run(|| block(1_000));
    let _elsewhere = block(7);
    let tick = tracer.tick();
    assert_eq!((tick.index, tick.reason.as_str()), (1, "tick"));
    assert_eq!((tick.allocated, tick.before), (1_000, 1_050));
    assert_eq!(tick.pause, Duration::ZERO);
    assert_eq!(tracer.time_until(1_050), Some(Duration::ZERO));
    assert_eq!(tracer.survival(), None);

    let (_copy, full) = tracer.collect("full", || {
        drop(garbage);
        zone.run(|| block(160))
    });
    assert_eq!((full.allocated, full.before, full.after), (0, 1_050, 210));
    assert_eq!(tracer.survival(), Some(0.2));

    let next = tracer.tick();
    assert_eq!((next.index, next.allocated), (3, 0));
    let seconds = (tick.mutator + full.mutator + next.mutator).as_secs_f64();
    assert!((next.throughput.unwrap() * seconds - 1_000.0).abs() < 1e-6);
    assert_eq!(tracer.window().bytes_per_second(), next.throughput);
    assert!(tracer.throughput(Duration::MAX) <= next.throughput);
}

#[test]
fn a_tracer_does_not_count_itself() {
    let _alone = alone();
    let zone = Zone::named("self-traced");
    let _inside = zone.enter();
    let mut tracer = CycleTracer::new(zone);
    let _cycles = (tracer.tick(), tracer.collect("nothing", || ()));
    assert_eq!(zone.stats().total, 0);
}
