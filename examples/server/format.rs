//! `POST /format`: work on a thread, which never awaits and so checks its budgets itself.

#[path = "../compile/nesting.rs"]
mod nesting;
#[path = "../compile/stages.rs"]
#[allow(dead_code, reason = "a formatter needs only some of the compiler's stages")]
mod stages;

use super::Refusal;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use heapzones::{carry, check_budget, zone};
use std::sync::Arc;
use std::thread;
use tokio::sync::{Semaphore, oneshot};

pub fn routes() -> Router {
    let workers = Arc::new(Semaphore::new(thread::available_parallelism().map_or(1, usize::from)));
    Router::new().route("/format", post(format_on_a_worker)).with_state(workers)
}

/// The parser recurses, so it gets a thread with a stack that fits the deepest code allowed. What
/// it keeps in thread-locals ends with that thread.
async fn format_on_a_worker(
    State(workers): State<Arc<Semaphore>>,
    source: String,
) -> Result<String, Refusal> {
    let permit = workers.acquire_owned().await;
    let (sender, receiver) = oneshot::channel();
    let work = carry(move || {
        let _permit = permit;
        // The client may have gone away.
        let _ = sender.send(format(&source));
    });
    let worker = thread::Builder::new().stack_size(nesting::STACK_BYTES);
    // Uncounted, since std keeps a little for good when it starts its first threads.
    heapzones::uncounted(|| worker.spawn(work))
        .map_err(|error| Refusal(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
    let failed = |_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the formatter failed".to_owned());
    receiver.await.map_err(failed)?
}

fn format(source: &str) -> Result<String, Refusal> {
    let tokens = stage("lex", || stages::lex(source))?;
    let mut tree = stage("parse", || stages::parse(tokens))?;
    tree.shebang = stages::split_shebang(source).0.map(str::to_owned);
    stage("print", || stages::print(&tree))
}

fn stage<T>(name: &str, work: impl FnOnce() -> Result<T, String>) -> Result<T, Refusal> {
    let _zone = zone(name);
    let output = work().map_err(|problem| Refusal(StatusCode::BAD_REQUEST, problem))?;
    check_budget()?;
    Ok(output)
}
