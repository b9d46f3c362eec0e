//! The layer round a router that is called directly.

use crate::child::{in_child, is_child, this_test};
use crate::{MIB, block, call, run_away, runtime, text};
use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::response::Response;
use axum::routing::{any, get};
use axum::{Extension, Router};
use futures_util::stream;
use heapzones::{
    MemoryLayer, OverBudget, Reason, RequestStats, StatsScope, Zone, ZoneContext, check_budget,
    snapshot,
};
use http_body_util::BodyExt;
use std::convert::Infallible;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

fn ended(route: &str) -> RequestStats {
    snapshot().get(&Zone::named(route).path()).unwrap().requests.clone().unwrap()
}

fn refusal(response: &Response) -> (u16, Option<Reason>) {
    (response.status().as_u16(), response.extensions().get::<OverBudget>().map(|it| it.reason))
}

fn for_tenant(name: &str, budget: u64) -> (StatsScope, MemoryLayer) {
    let tenant = StatsScope::named(name);
    tenant.set_soft_budget(Some(budget));
    (tenant.clone(), MemoryLayer::new().tenant(move |_| Some(tenant.clone())))
}

#[tokio::test]
async fn a_route_is_a_zone_and_the_scope_is_in_the_extensions() {
    let handler = async |Extension(scope): Extension<StatsScope>| {
        let before = scope.stats().current;
        let _rows = block(5000);
        let grown = scope.stats().current - before;
        format!("{} {grown}", Zone::current().name())
    };
    let files = Router::new().route("/files/{name}", get(handler));
    let app = Router::new().nest("/v1", files).layer(MemoryLayer::new());
    assert_eq!(text(call(&app, "GET /v1/files/a").await).await, "GET /v1/files/{name} 5000");
    assert_eq!(ended("GET /v1/files/{name}").count, 1);
}

#[tokio::test]
async fn a_route_with_a_long_pattern_has_its_whole_name() {
    let pattern = format!("/{}", "ab".repeat(100));
    let handler = async || Zone::current().name().to_owned();
    let app = Router::new().route(&pattern, get(handler)).layer(MemoryLayer::new());
    assert_eq!(text(call(&app, &format!("GET {pattern}")).await).await, format!("GET {pattern}"));
}

#[test]
fn no_client_can_make_the_zones_grow() {
    in_child(|| {
        let app = Router::new().route("/a/{b}", any(async || ())).layer(MemoryLayer::new());
        for number in 0..100 {
            for line in ["GET /a/", "GET /missing/", "BREW /a/", "BREW /missing/"] {
                let line = line.replace("BREW", &format!("BREW{number}")) + &number.to_string();
                runtime().block_on(call(&app, &line));
            }
        }
        let names: Vec<_> = snapshot().zones.into_iter().map(|zone| zone.name).collect();
        assert_eq!(names, ["", "GET /a/{b}", "(unmatched)", "(unknown method)"]);
    });
}

#[tokio::test]
async fn past_its_limit_a_request_gets_413_even_with_an_answer_ready() {
    let app = Router::new()
        .route("/own/grows", get(run_away))
        .route("/own/{size}", get(async |Path(size): Path<u64>| block(size).capacity().to_string()))
        .layer(MemoryLayer::new().limit(MIB));
    assert_eq!(text(call(&app, "GET /own/1000000").await).await, "1000000");
    for line in ["GET /own/grows", "GET /own/2000000"] {
        let response = call(&app, line).await;
        assert_eq!(refusal(&response), (413, Some(Reason::Own)));
        assert_eq!(text(response).await, "This request needs too much memory.\n");
    }
    let sized = ended("GET /own/{size}");
    assert_eq!((sized.count, sized.stopped), (2, 1));
    assert_eq!(sized.peaks[9..12], [(MIB / 2, 0), (MIB, 1), (2 * MIB, 2)]);
}

#[tokio::test]
async fn a_tenants_largest_request_gets_429_and_the_others_go_on() {
    let (_tenant, layer) = for_tenant("crowd", 4 * MIB);
    let (holding, mut held) = mpsc::channel(1);
    let hog = async move || {
        let _rows = block(3 * MIB);
        holding.send(()).await.unwrap();
        pending::<()>().await
    };
    let modest = async || {
        let _rows = block(2 * MIB);
        let checked = check_budget().is_ok();
        tokio::task::yield_now().await;
        checked.to_string()
    };
    let app = Router::new().route("/hog", get(hog)).route("/modest", get(modest)).layer(layer);
    // The stopped request covers the excess for 100 ms only.
    loop {
        let hog = tokio::spawn(call(&app, "GET /hog"));
        held.recv().await;
        let start = Instant::now();
        let (modest, hog) = (text(call(&app, "GET /modest").await).await, hog.await.unwrap());
        assert_eq!(refusal(&hog), (429, Some(Reason::Shared)));
        assert!(!text(hog).await.contains("crowd"));
        if start.elapsed() < Duration::from_millis(100) {
            break assert_eq!(modest, "true");
        }
    }
}

#[tokio::test]
async fn a_tenant_that_is_already_over_gets_429_at_once() {
    let (tenant, layer) = for_tenant("full", MIB);
    let calls = Arc::new(Mutex::new(0));
    let counter = Arc::clone(&calls);
    let app =
        Router::new().route("/full", get(async move || *counter.lock().unwrap() += 1)).layer(layer);
    let cache = tenant.run(|| block(2 * MIB));
    assert_eq!(refusal(&call(&app, "GET /full").await), (429, Some(Reason::Shared)));
    drop(cache);
    assert_eq!(refusal(&call(&app, "GET /full").await), (200, None));
    assert_eq!((*calls.lock().unwrap(), ended("GET /full").stopped), (1, 1));
}

#[tokio::test]
async fn a_shared_budget_discards_an_answer_only_if_the_handler_saw_the_stop() {
    let (_tenant, layer) = for_tenant("answering", MIB);
    let checking = async || {
        let _rows = block(2 * MIB);
        check_budget().map_err(|_| "failed")
    };
    let app = Router::new()
        .route("/whole", get(async || "x".repeat(2 << 20)))
        .route("/checking", get(checking))
        .layer(layer);
    assert_eq!(text(call(&app, "GET /whole").await).await.len(), 2 << 20);
    assert_eq!(refusal(&call(&app, "GET /checking").await), (429, Some(Reason::Shared)));
}

/// A body of so many frames, which keeps a block of 100,000 bytes for each.
fn hoarding(frames: usize) -> Body {
    let mut kept = Vec::new();
    Body::from_stream(stream::iter((0..frames).map(move |_| {
        kept.push(block(100_000));
        Ok::<_, Infallible>(Bytes::from_static(b"."))
    })))
}

#[tokio::test]
async fn a_body_counts_and_ends_in_an_error_past_the_limit() {
    let handler = async |Path(frames): Path<usize>| hoarding(frames);
    let app =
        Router::new().route("/body/{frames}", get(handler)).layer(MemoryLayer::new().limit(MIB));
    assert_eq!(text(call(&app, "GET /body/10").await).await, "..........");
    assert_eq!(ended("GET /body/{frames}").peaks[9..11], [(MIB / 2, 0), (MIB, 1)]);

    let response = call(&app, "GET /body/11").await;
    assert_eq!(response.status(), 200);
    let mut body = response.into_body();
    for _ in 0..10 {
        body.frame().await.unwrap().unwrap();
    }
    for _ in 0..2 {
        let error = body.frame().await.unwrap().unwrap_err().into_inner();
        assert_eq!(error.downcast_ref::<OverBudget>().unwrap().reason, Reason::Own);
    }
    assert!(Zone::named("GET /body/{frames}").stats().current < 10_000);
    assert_eq!(ended("GET /body/{frames}").stopped, 1);
}

#[tokio::test]
async fn the_limit_ends_with_the_exchange_unless_the_client_hung_up() {
    let (contexts, mut received) = mpsc::unbounded_channel();
    let handler = async move |Path(frames): Path<usize>| {
        contexts.send(ZoneContext::current()).unwrap();
        ([("content-length", frames)], hoarding(frames))
    };
    let app =
        Router::new().route("/end/{frames}", get(handler)).layer(MemoryLayer::new().limit(MIB));
    // The request, how many frames the server takes, and whether that is all.
    for (line, frames, is_whole) in
        [("GET /end/2", 2, true), ("HEAD /end/2", 0, true), ("GET /end/2", 1, false)]
    {
        let mut body = call(&app, line).await.into_body();
        for _ in 0..frames {
            body.frame().await.unwrap().unwrap();
        }
        drop(body);
        let background = received.recv().await.unwrap();
        assert_eq!(
            background.run(|| (block(2 * MIB), check_budget()).1.is_ok()),
            is_whole,
            "{line}"
        );
    }
}

#[test]
#[should_panic = "limit(0) would stop every request"]
fn a_limit_of_nothing_is_refused() {
    let _ = MemoryLayer::new().limit(0);
}

#[test]
fn a_panics_backtrace_is_nobodys() {
    if !is_child() {
        let output = this_test().env("RUST_BACKTRACE", "1").output().unwrap();
        return assert!(output.status.success(), "{output:?}");
    }
    // Making layers again and again must not nest the hook.
    (0..100_000).for_each(|_| drop(MemoryLayer::new()));
    let (tenant, layer) = for_tenant("panicky", 100 * MIB);
    let app = Router::new().route("/", get(async || assert!(block(1).capacity() > 1))).layer(layer);
    let runtime = runtime();
    assert!(runtime.block_on(runtime.spawn(call(&app, "GET /"))).unwrap_err().is_panic());
    assert!(tenant.stats().max < 20_000, "{tenant:?}");
    assert!(snapshot().uncounted > 100_000 || !cfg!(target_os = "linux"));
}
