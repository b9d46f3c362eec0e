//! Requests to a service over an in-memory connection, on one thread, for counting instructions.
//!
//! The arguments are `empty` or `json`, the number of requests, and optionally `spans`.

use axum::{Router, routing::post};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tracing::{Instrument, info_span};

/// Whether each handler runs in a span.
pub fn has_spans() -> bool {
    std::env::args().nth(3).is_some_and(|word| word == "spans")
}

pub fn router() -> Router {
    if has_spans() {
        Router::new()
            .route("/json", post(|body| price(body).instrument(info_span!("handler"))))
            .route("/empty", post(|| async {}.instrument(info_span!("handler"))))
    } else {
        Router::new().route("/json", post(price)).route("/empty", post(async || {}))
    }
}

async fn price(body: String) -> String {
    orders::price(&body)
}

pub fn main(app: Router) {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().expect("empty or json");
    let requests: u32 =
        arguments.next().and_then(|it| it.parse().ok()).expect("a number of requests");
    let body = if path == "json" { orders::order() } else { String::new() };
    let request =
        format!("POST /{path} HTTP/1.1\r\nhost: a\r\ncontent-length: {}\r\n\r\n{body}", body.len());

    let runtime =
        tokio::runtime::Builder::new_current_thread().build().expect("the runtime starts");
    runtime.block_on(async {
        let (mut client, server) = tokio::io::duplex(1 << 16);
        let connection = hyper::server::conn::http1::Builder::new()
            .serve_connection(TokioIo::new(server), TowerToHyperService::new(app.with_state(())));
        tokio::spawn(connection);
        let mut answer = [0; 1 << 14];
        for _ in 0..requests {
            client.write_all(request.as_bytes()).await.expect("the server reads");
            let length = client.read(&mut answer).await.expect("the server answers");
            assert!(answer.starts_with(b"HTTP/1.1 200") && b"}\n".contains(&answer[length - 1]));
        }
    });
}
