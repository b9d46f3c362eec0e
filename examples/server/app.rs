//! The routes. They work under any global allocator, though only `ZoneAlloc` gives figures.

#[path = "../compile/nesting.rs"]
mod nesting;
#[path = "../compile/stages.rs"]
#[allow(dead_code, reason = "a formatter needs only some of the compiler's stages")]
mod stages;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use heapzones::{StatsScope, Zone, ZoneContext, ZoneFutureExt, check_budget, zone};
use std::sync::Arc;
use std::thread;
use tokio::sync::{Semaphore, oneshot};

/// A soft budget is only checked between stages, so this bounds how far one stage can pass it.
const MAX_BODY: usize = 256 << 10;

type Answer = Result<String, (StatusCode, String)>;

#[derive(Clone)]
struct Limits {
    budget: u64,
    workers: Arc<Semaphore>,
}

/// `POST /format`, where a request may hold `budget` bytes, and with "reports" `GET /metrics`.
pub fn router(budget: u64) -> Router {
    let workers = Arc::new(Semaphore::new(thread::available_parallelism().map_or(1, usize::from)));
    let router = Router::new().route("/format", post(handle));
    #[cfg(feature = "reports")]
    let router = router.route("/metrics", axum::routing::get(metrics));
    router.layer(DefaultBodyLimit::max(MAX_BODY)).with_state(Limits { budget, workers })
}

async fn handle(State(limits): State<Limits>, source: String) -> Response {
    let scope = StatsScope::detached();
    scope.set_soft_budget(Some(limits.budget));
    let work = format_on_a_worker(source, limits.workers);
    let answer = work.in_zone(Zone::named("request")).in_scope(&scope).await;
    ([("x-peak-bytes", scope.stats().max.to_string())], answer).into_response()
}

/// The parser recurses, so it gets a thread with a stack that fits the deepest code allowed. What
/// it keeps in thread-locals ends with that thread.
async fn format_on_a_worker(source: String, workers: Arc<Semaphore>) -> Answer {
    let permit = workers.acquire_owned().await;
    let context = ZoneContext::current();
    let (sender, receiver) = oneshot::channel();
    let work = move || {
        let _permit = permit;
        // The client may have gone away.
        let _ = sender.send(context.run(|| format(&source)));
    };
    let worker = thread::Builder::new().stack_size(nesting::STACK_BYTES);
    // Uncounted, since std keeps a little for good when it starts its first threads.
    heapzones::uncounted(|| worker.spawn(work))
        .map_err(|error| refusal(StatusCode::SERVICE_UNAVAILABLE, error))?;
    receiver
        .await
        .map_err(|_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "the formatter failed"))?
}

fn format(source: &str) -> Answer {
    let tokens = stage("lex", || stages::lex(source))?;
    let mut tree = stage("parse", || stages::parse(tokens))?;
    tree.shebang = stages::split_shebang(source).0.map(str::to_owned);
    stage("print", || stages::print(&tree))
}

fn stage<T>(
    name: &str,
    work: impl FnOnce() -> Result<T, String>,
) -> Result<T, (StatusCode, String)> {
    let _zone = zone(name);
    let output = work().map_err(|problem| refusal(StatusCode::BAD_REQUEST, problem))?;
    check_budget().map_err(|over| {
        refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format_args!("the request needs too much memory: {over}"),
        )
    })?;
    Ok(output)
}

fn refusal(status: StatusCode, reason: impl std::fmt::Display) -> (StatusCode, String) {
    (status, format!("{reason}\n"))
}

#[cfg(feature = "reports")]
async fn metrics() -> Response {
    const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let mut text = Vec::new();
    match heapzones::snapshot().write_openmetrics(&mut text) {
        Ok(()) => ([("content-type", OPENMETRICS)], text).into_response(),
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
    }
}
