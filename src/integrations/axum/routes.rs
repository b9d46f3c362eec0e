//! The operator's routes.

use crate::analysis::report::report;
use crate::analysis::snapshot::snapshot;
use crate::os::purge::release_free_pages;
use crate::runtime::library;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use std::io;
use tokio::sync::Mutex;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Lets one report be made at a time, so that many scrapers take no more memory than one.
static TURN: Mutex<()> = Mutex::const_new(());

/// After a report of more bytes than this, the pages that making it took are given back. That stalls
/// other threads' allocations for a moment, which is not worth it for each small report.
const LARGE_REPORT: usize = 1 << 20;

type Write = fn(&mut Vec<u8>) -> io::Result<()>;

/// Routes that serve the process's figures. Needs the feature `axum`, and a tokio runtime.
///
/// | Path | Serves |
/// |---|---|
/// | `/` | The page |
/// | `/metrics` | OpenMetrics, for Prometheus |
/// | `/report.json` | The JSON report, for `heapzones top`, `show` and `diff` |
/// | `/debug/pprof/heap`, `/debug/pprof/allocs` | A heap profile, for `go tool pprof`, Parca and Pyroscope |
///
/// They show every tenant's name and check no password, so serve them on a port of their own:
///
/// ```no_run
/// # async fn serve() -> std::io::Result<()> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:9090").await?;
/// axum::serve(listener, heapzones::routes()).await
/// # }
/// ```
///
/// Reports are made one at a time, on the runtime's blocking pool.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let profile = serve("application/octet-stream", |out| report().write_pprof_heap(out));
    Router::new()
        .route("/", serve("text/html; charset=utf-8", |out| report().write_html(out)))
        .route("/metrics", serve(OPENMETRICS, |out| snapshot().write_openmetrics(out)))
        .route("/report.json", serve("application/json", |out| report().write_json(out)))
        .route("/debug/pprof/heap", profile.clone())
        .route("/debug/pprof/allocs", profile)
}

fn serve<S: Clone + Send + Sync + 'static>(
    content_type: &'static str,
    write: Write,
) -> MethodRouter<S> {
    get(move || respond(content_type, write))
}

async fn respond(content_type: &'static str, write: Write) -> Response {
    let turn = TURN.lock().await;
    let make = move || -> io::Result<Vec<u8>> {
        // The turn lasts until the report is made, even if its client has hung up.
        let _turn = turn;
        let mut body = Vec::new();
        library(|| write(&mut body))?;
        if body.len() > LARGE_REPORT {
            release_free_pages();
        }
        Ok(body)
    };
    match tokio::task::spawn_blocking(make).await.unwrap_or_else(|error| Err(error.into())) {
        Ok(body) => {
            ([(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")], body).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
    }
}
