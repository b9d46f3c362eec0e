//! `POST /audit` has a leak, on purpose, to try the reports on: its log is never trimmed.

use axum::Router;
use axum::extract::State;
use axum::routing::post;
use std::sync::{Arc, Mutex};

type Log = Arc<Mutex<Vec<String>>>;

pub fn routes() -> Router {
    Router::new().route("/audit", post(record)).with_state(Log::default())
}

async fn record(State(log): State<Log>, event: String) {
    // The log is the server's, and not the memory of the request or its tenant.
    heapzones::unscoped(|| {
        let entry = event.to_uppercase(); // The leak.
        log.lock().unwrap().push(entry);
    });
}
