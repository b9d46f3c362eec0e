//! The operator's routes. They show every tenant's name and figures, so keep them from clients.

use super::accounting::Refusal;
use axum::Router;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use heapzones::{Zone, report, snapshot};
use std::io;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Router {
    Router::new()
        .route("/metrics", serve(OPENMETRICS, |out| snapshot().write_openmetrics(out)))
        .route("/report.json", serve("application/json", |out| report().write_json(out)))
        .route("/profile.pb.gz", serve("application/gzip", |out| report().write_pprof(out)))
}

fn serve(content_type: &'static str, write: fn(&mut Vec<u8>) -> io::Result<()>) -> MethodRouter {
    let written = move || {
        let mut body = Vec::new();
        Zone::named("reports").run(|| write(&mut body)).map(|()| body)
    };
    get(async move || {
        // The first report with call stacks reads the program's debug information, which is slow.
        match tokio::task::spawn_blocking(written).await.unwrap_or_else(|error| Err(error.into())) {
            Ok(body) => ([("content-type", content_type)], body).into_response(),
            Err(error) => {
                Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()
            }
        }
    })
}
