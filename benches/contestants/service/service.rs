//! The service on loopback, under load from this process. Both service binaries include it.

use axum::http::StatusCode;
use axum::{Router, routing::post};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tracing::{Instrument, info_span};
use workloads::threads::pin;
use workloads::{Bench, client};

/// Each handler runs in a span.
pub fn router() -> Router {
    Router::new()
        .route("/orders", post(|body| price(body).instrument(info_span!("handler"))))
        .route("/empty", post(|| async {}.instrument(info_span!("handler"))))
}

/// Answers an order with what it costs in each department.
async fn price(body: String) -> Result<String, StatusCode> {
    let order = info_span!("parse").in_scope(|| body.parse::<Value>().ok());
    let answer = info_span!("price").in_scope(|| {
        let mut totals = BTreeMap::new();
        for item in order?["items"].as_array()? {
            let cents = item["count"].as_u64()? * item["cents"].as_u64()?;
            *totals.entry(item["department"].as_str()?.to_owned()).or_insert(0) += cents;
        }
        Some(json!({ "totals": totals }).to_string())
    });
    answer.ok_or(StatusCode::BAD_REQUEST)
}

/// One worker serves on a core of its own, and the client keeps it busy from another.
pub fn main(app: Router) {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(1).on_thread_start(|| pin(1)).enable_all().build();
    let runtime = runtime.expect("the runtime starts");
    pin(0);
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
    let listener = listener.expect("a loopback port is free");
    let address = listener.local_addr().expect("the listener is bound");
    runtime.spawn(async { axum::serve(listener, app).await });

    let bench = Bench::from_args();
    let (path, body) = match bench.workload() {
        "service" => ("/orders", orders::order()),
        "service-empty" => ("/empty", String::new()),
        other => panic!("the service has no workload named {other}"),
    };
    client::post::<16>(&bench, address, path, &body);
}
