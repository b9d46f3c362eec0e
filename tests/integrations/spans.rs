#![cfg(feature = "tracing")]

use crate::{block, spend};
use heapzones::{Zone, ZoneLayer, measure};
use std::cell::RefCell;
use std::sync::{Arc, Barrier};
use std::thread;
use tracing::dispatcher::{Dispatch, set_default};
use tracing::{Instrument, Span, debug_span, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

fn subscriber() -> Dispatch {
    registry().with(ZoneLayer::new()).into()
}

fn here() -> String {
    Zone::current().path()
}

#[test]
fn nested_spans_are_nested_zones() {
    let _default = set_default(&subscriber());
    let outer = info_span!("outer");
    let inner = info_span!(parent: &outer, "inner");
    let _kept = outer.in_scope(|| (block(100), inner.in_scope(|| block(20))));
    assert_eq!(here(), "/");
    let zone = Zone::named("outer");
    assert_eq!((zone.stats().current, zone.child("inner").stats().current), (120, 20));
}

#[test]
fn spans_may_exit_out_of_order() {
    let _default = set_default(&subscriber());
    let (early, late) = (info_span!("early").entered(), info_span!("late").entered());
    drop(early);
    assert_eq!(here(), "/early/late");
    drop(late);
    assert_eq!(here(), "/");
}

#[test]
fn a_span_entered_twice_is_left_twice() {
    let _default = set_default(&subscriber());
    let (twice, between) = (info_span!("twice"), info_span!("between"));
    let (first, middle, second) = (twice.enter(), between.enter(), twice.enter());
    assert_eq!(here(), "/twice");
    drop(second);
    assert_eq!(here(), "/between");
    drop(middle);
    assert_eq!(here(), "/twice");
    drop(first);
    assert_eq!(here(), "/");
}

#[test]
fn many_spans_exit_in_any_order() {
    const SPANS: usize = 41;
    let _default = set_default(&subscriber());
    for stride in 1..SPANS {
        let make =
            |index: usize| Zone::named("deep").child(&index.to_string()).run(|| info_span!("span"));
        let spans: Vec<_> = (0..SPANS).map(make).collect();
        let mut entered: Vec<_> = spans.iter().map(|span| Some(span.enter())).collect();
        for step in 0..SPANS {
            let newest = entered.iter().rposition(Option::is_some).unwrap();
            assert_eq!(here(), format!("/deep/{newest}/span"));
            entered[step * stride % SPANS] = None;
        }
        assert_eq!(here(), "/");
    }
}

#[test]
fn one_span_is_entered_on_several_threads() {
    let _default = set_default(&subscriber());
    let (span, all_inside) = (info_span!("shared"), Barrier::new(4));
    let work = || {
        let kept = span.in_scope(|| (all_inside.wait(), block(100)));
        assert_eq!(here(), "/");
        kept
    };
    let _kept =
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()));
    assert_eq!(Zone::named("shared").stats().current, 400);
}

#[test]
fn an_exit_on_the_wrong_thread_leaves_that_thread_alone() {
    let dispatch = subscriber();
    let _default = set_default(&dispatch);
    let stray = info_span!("stray");
    let _own = info_span!("own").entered();
    dispatch.exit(&stray.id().unwrap());
    assert_eq!(here(), "/own");
}

#[test]
fn a_thread_that_ended_inside_a_span_does_not_disturb_the_next() {
    let _default = set_default(&subscriber());
    let span = info_span!("left open");
    let work = || {
        let _outer = heapzones::zone("successor");
        span.with_subscriber(|(id, dispatch)| dispatch.exit(id));
        assert_eq!(span.in_scope(here), "/left open");
        assert_eq!(here(), "/successor");
        std::mem::forget(span.enter());
    };
    for _ in 0..20 {
        // An exit may let go of the span, so each has a handle to spare.
        std::mem::forget(span.clone());
        thread::scope(|scope| scope.spawn(work).join().unwrap());
    }
}

#[test]
fn two_subscribers_with_the_same_ids_are_told_apart() {
    let _one = set_default(&subscriber());
    let first = info_span!("of one").entered();
    let _two = set_default(&subscriber());
    let second = info_span!("of two").entered();
    assert_eq!(first.id(), second.id());
    drop(first);
    assert_eq!(here(), "/of one/of two");
}

#[test]
fn instrumented_tasks_are_charged_across_workers() {
    let _default = set_default(&subscriber());
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
    let task = |span: Span, size: usize| {
        let work = async move {
            for _ in 0..50 {
                Zone::current().child("work").run(|| spend(size));
                tokio::task::yield_now().await;
            }
        };
        runtime.spawn(work.instrument(span))
    };
    let both = |_| [task(info_span!("reader"), 10), task(info_span!("writer"), 1000)];
    for handle in (0..20).flat_map(both).collect::<Vec<_>>() {
        runtime.block_on(handle).unwrap();
    }
    let total = |name| Zone::named(name).child("work").stats().total;
    assert_eq!((total("reader"), total("writer")), (20 * 50 * 10, 20 * 50 * 1000));
    assert_eq!(runtime.block_on(runtime.spawn(async { here() })).unwrap(), "/");
}

#[test]
fn a_span_that_the_layers_filter_hides_makes_no_zone() {
    let wants_all = tracing_subscriber::layer::Identity::new().with_filter(LevelFilter::TRACE);
    let zones = ZoneLayer::new().with_filter(LevelFilter::INFO);
    let _default = set_default(&registry().with(wants_all).with(zones).into());
    let _shown = info_span!("shown").entered();
    let hidden = debug_span!("hidden").entered();
    assert!(!hidden.is_disabled());
    assert_eq!(info_span!("leaf").in_scope(here), "/shown/leaf");
    drop(hidden);
    assert_eq!(here(), "/shown");
}

#[test]
fn the_layer_adds_nothing_to_what_the_registry_allocates() {
    fn descend(spans: &[Span]) {
        if let [span, rest @ ..] = spans {
            span.in_scope(|| descend(rest));
        }
    }
    let cost = |dispatch: Dispatch| {
        let on_a_new_thread = move || {
            let _default = set_default(&dispatch);
            // The registry's table of threads grows by the thread's number, which varies.
            info_span!("warm-up").in_scope(|| ());
            let spans: Vec<_> = (0..100).map(|_| info_span!("bookkeeping")).collect();
            measure(|| descend(&spans)).1.total
        };
        thread::spawn(on_a_new_thread).join().unwrap()
    };
    assert_eq!(cost(subscriber()), cost(registry().into()));
}

#[test]
fn spans_work_in_a_thread_locals_destructor() {
    struct Parting(Arc<Span>);

    impl Drop for Parting {
        fn drop(&mut self) {
            self.0.in_scope(|| spend(64));
            spend(1);
        }
    }

    thread_local!(static PARTING: RefCell<Option<Parting>> = const { RefCell::new(None) });

    let _default = set_default(&subscriber());
    let span = Arc::new(info_span!("parting"));
    for _ in 0..3 {
        let span = span.clone();
        // Destructors run newest first. The registry panics once its own thread-local is gone, so
        // that is set up before ours, and whatever the layer needs is set up after.
        let work = move || {
            let plain = set_default(&registry().into());
            info_span!("warm-up").in_scope(|| drop(plain));
            PARTING.set(Some(Parting(span.clone())));
            span.in_scope(|| spend(100));
        };
        thread::spawn(work).join().unwrap();
    }
    assert_eq!(Zone::named("parting").stats().total, 3 * 164);
}
