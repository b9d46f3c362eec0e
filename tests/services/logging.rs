//! `ZoneLayer` beside the host's own log. tracing keeps one verdict on each call site for the whole
//! process, so each test runs in a child.

#![cfg(feature = "tracing")]

use crate::child::in_child;
use heapzones::{Zone, ZoneLayer};
use std::io::{Read, Seek};
use std::sync::Arc;
use tracing::{Dispatch, Level, debug, debug_span, info, info_span, trace, warn};
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry, fmt, registry, reload};

type Log = Box<dyn Layer<Registry> + Send + Sync>;

#[derive(Debug, PartialEq)]
struct Outcome {
    log: String,
    /// The events and spans whose arguments were worked out.
    evaluated: Vec<&'static str>,
}

/// Runs a small host under the subscriber that `build` makes of its log. Also gives the path of the
/// zone in its innermost span.
fn run_host(build: impl FnOnce(Log) -> Dispatch) -> (Outcome, String) {
    let file = Arc::new(tempfile::tempfile().unwrap());
    let log = fmt::layer().without_time().with_writer(file.clone()).boxed();
    let mut evaluated = Vec::new();
    let mut note = |name| {
        evaluated.push(name);
        name
    };
    let path = tracing::dispatcher::with_default(&build(log), || {
        let _request = info_span!("request", field = note("info span")).entered();
        let _step = debug_span!("step", field = note("debug span")).entered();
        warn!("{}", note("warn"));
        info!("{}", note("info"));
        debug!("{}", note("debug"));
        trace!("{}", note("trace"));
        if tracing::enabled!(Level::DEBUG) {
            note("enabled!");
        }
        Zone::current().path()
    });
    let mut log = String::new();
    (&*file).rewind().unwrap();
    (&*file).read_to_string(&mut log).unwrap();
    (Outcome { log, evaluated }, path)
}

fn without_zones(level: LevelFilter) -> Outcome {
    run_host(|log| registry().with(log.with_filter(level)).into()).0
}

#[test]
fn under_the_logs_own_filter_the_layer_changes_nothing() {
    in_child(|| {
        let info = LevelFilter::INFO;
        let (outcome, path) = run_host(|log| {
            registry().with(log.and_then(ZoneLayer::new()).with_filter(info)).into()
        });
        assert_eq!(outcome.evaluated, ["info span", "warn", "info"]);
        assert_eq!(outcome.log.lines().count(), 2);
        assert_eq!((outcome, path.as_str()), (without_zones(info), "/request"));
    });
}

#[test]
fn under_a_global_filter_the_layer_changes_nothing() {
    in_child(|| {
        let info = LevelFilter::INFO;
        let (outcome, path) =
            run_host(|log| registry().with(log).with(info).with(ZoneLayer::new()).into());
        assert_eq!((outcome, path.as_str()), (without_zones(info), "/request"));
    });
}

#[test]
fn with_a_filter_for_spans_no_event_is_switched_on() {
    in_child(|| {
        let spans = filter_fn(|it| it.is_span() && *it.level() <= Level::DEBUG);
        let zones = ZoneLayer::new().with_filter(spans.with_max_level_hint(Level::DEBUG));
        let warn = LevelFilter::WARN;
        let (outcome, path) =
            run_host(|log| registry().with(log.with_filter(warn)).with(zones).into());
        assert_eq!(outcome.evaluated, ["info span", "debug span", "warn"]);
        assert_eq!((outcome.log, path.as_str()), (without_zones(warn).log, "/request/step"));
    });
}

#[test]
fn with_no_filter_at_all_the_layer_switches_everything_on() {
    in_child(|| {
        let info = LevelFilter::INFO;
        let (outcome, _) =
            run_host(|log| registry().with(log.with_filter(info)).with(ZoneLayer::new()).into());
        assert!(outcome.evaluated.contains(&"trace"));
    });
}

#[test]
fn a_thread_leaves_its_zone_when_the_layers_filter_was_switched_off_inside_the_span() {
    in_child(|| {
        let (filter, switch) = reload::Layer::new(LevelFilter::INFO);
        registry().with(ZoneLayer::new().with_filter(filter)).init();
        info_span!("before").in_scope(|| {
            switch.reload(LevelFilter::OFF).unwrap();
            assert_eq!(info_span!("after").in_scope(Zone::current).path(), "/before");
        });
        assert_eq!(Zone::current(), Zone::root());
    });
}

#[test]
fn a_thread_leaves_its_zone_when_the_layer_was_replaced_by_another_inside_the_span() {
    in_child(|| {
        let (layer, switch) = reload::Layer::new(ZoneLayer::new());
        registry().with(layer).init();
        info_span!("before").in_scope(|| {
            switch.reload(ZoneLayer::new()).unwrap();
            assert_eq!(Zone::current().path(), "/before");
        });
        assert_eq!(Zone::current(), Zone::root());
    });
}
