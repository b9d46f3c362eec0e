//! `ZoneLayer` takes a span's zone and scope from where the span was made.

#![cfg(feature = "tracing")]

use crate::child::in_child;
use crate::{MIB, block, elsewhere, runtime, spend, with_soft_budget};
use heapzones::{StatsScope, Zone, ZoneFutureExt, ZoneLayer, check_budget, measure};
use tracing::dispatcher::{DefaultGuard, set_default};
use tracing::{Instrument, Span, debug_span, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{registry, reload};

fn install() -> DefaultGuard {
    set_default(&registry().with(ZoneLayer::new()).into())
}

fn here() -> String {
    Zone::current().path()
}

#[test]
fn a_task_spawned_in_the_current_span_stays_under_its_requests_budget() {
    in_child(|| {
        registry().with(ZoneLayer::new()).init();
        let request = with_soft_budget(StatsScope::new(), 50 * MIB);
        let query = async {
            let _rows = block(80 * MIB);
            (here(), check_budget())
        };
        let handler = async { tokio::spawn(query.in_current_span()).await.unwrap() };
        let span = request.run(|| info_span!("query"));
        let (path, checked) = runtime().block_on(handler.instrument(span));
        assert_eq!((path.as_str(), checked.unwrap_err().limit), ("/query", 50 * MIB));
        // The rest is the task itself.
        assert_eq!(request.stats().max / MIB, 80);
    });
}

#[test]
fn a_span_is_under_its_parent_wherever_it_is_entered() {
    let _default = install();
    let parent = info_span!("parent");
    let contextual = parent.in_scope(|| info_span!("child"));
    let explicit = info_span!("stranger").in_scope(|| info_span!(parent: &parent, "adopted"));
    drop(parent);
    assert_eq!(elsewhere(|| contextual.in_scope(here)), "/parent/child");
    assert_eq!(Zone::named("other").run(|| explicit.in_scope(here)), "/parent/adopted");
    assert_eq!(here(), "/");
}

#[test]
fn a_zone_that_is_entered_between_two_spans_is_skipped() {
    let _default = install();
    let inner = || Zone::named("between").run(|| info_span!("late").in_scope(here));
    assert_eq!(info_span!("early").in_scope(inner), "/early/late");
}

#[test]
fn a_span_without_a_parent_is_under_the_zone_that_it_was_made_in() {
    let _default = install();
    let span = Zone::named("route").run(|| info_span!("first"));
    assert_eq!(span.in_scope(here), "/route/first");
    assert_eq!(span.in_scope(|| info_span!(parent: None, "job").in_scope(here)), "/job");
}

#[test]
fn another_functions_span_of_the_same_name_is_not_recursion() {
    let path = || {
        info_span!("run")
            .in_scope(|| info_span!("query").in_scope(|| info_span!("run").in_scope(here)))
    };
    assert_eq!((install(), path()).1, "/run/query/run");
}

#[test]
fn recursion_folds_however_deep() {
    let _default = install();
    let statement = |parent: &Span| info_span!(parent: parent, "statement");
    let expression = |parent: &Span| info_span!(parent: parent, "expression");
    let mut spans = vec![info_span!("file")];
    for _ in 0..1000 {
        spans.push(statement(spans.last().unwrap()));
        assert_eq!(spans.last().unwrap().in_scope(here), "/file/statement");
        spans.push(expression(spans.last().unwrap()));
        let leaf = info_span!(parent: spans.last().unwrap(), "leaf");
        assert_eq!(leaf.in_scope(here), "/file/statement/expression/leaf");
    }
    // The registry closes a chain of spans by recursion, unless the innermost goes first.
    while spans.pop().is_some() {}
}

#[test]
fn a_parent_that_the_filter_hides_is_skipped() {
    let wants_all = tracing_subscriber::layer::Identity::new().with_filter(LevelFilter::TRACE);
    let zones = ZoneLayer::new().with_filter(LevelFilter::INFO);
    let _default = set_default(&registry().with(wants_all).with(zones).into());
    let leaf =
        info_span!("shown").in_scope(|| debug_span!("hidden").in_scope(|| info_span!("leaf")));
    assert_eq!(leaf.in_scope(here), "/shown/leaf");
}

#[test]
fn a_spans_scope_is_entered_unless_it_has_none_or_the_thread_is_inside() {
    let _default = install();
    let (request, stranger) = (StatsScope::new(), StatsScope::new());
    let step = request.run(StatsScope::new);
    let without = info_span!("without");
    // The registry allocates at the first entry.
    without.in_scope(|| ());
    let span = request.run(|| heapzones::uncounted(|| info_span!("with")));

    span.in_scope(|| spend(1));
    stranger.run(|| span.in_scope(|| spend(10)));
    step.run(|| span.in_scope(|| spend(100)));
    stranger.run(|| without.in_scope(|| spend(1000)));
    spend(10_000);
    assert_eq!([&request, &step, &stranger].map(|scope| scope.stats().total), [111, 100, 1000]);
}

#[test]
fn an_instrumented_future_keeps_its_limit() {
    let _default = install();
    let run = || {
        let work = async { spend(MIB) }.instrument(info_span!("limited")).limited(100_000);
        runtime().block_on(work)
    };
    assert!(run().is_err());
    assert!(StatsScope::new().run(run).is_err());
}

#[test]
fn a_closed_span_lets_its_scope_go() {
    let _default = install();
    let is_listed = || heapzones::snapshot().scopes.iter().any(|scope| scope.path == "/in a span");
    let span = StatsScope::named("in a span").run(|| info_span!("holder"));
    assert!(is_listed());
    drop(span);
    assert!(!is_listed());
}

#[test]
fn a_span_that_is_older_than_the_layer_nests_as_it_is_entered() {
    let (layer, switch) = reload::Layer::new(ZoneLayer::new());
    let _default = set_default(&registry().with(layer).into());
    let old = info_span!("old");
    switch.reload(ZoneLayer::new()).unwrap();
    assert_eq!(old.in_scope(|| info_span!("new")).in_scope(here), "/old/new");
}

#[test]
fn what_the_layer_keeps_for_a_span_is_not_counted() {
    let cost = |dispatch: tracing::Dispatch| {
        let _default = set_default(&dispatch);
        let work = || info_span!("outer").in_scope(|| info_span!("inner").in_scope(|| ()));
        work();
        measure(work).1.total
    };
    assert_eq!(cost(registry().with(ZoneLayer::new()).into()), cost(registry().into()));
}
