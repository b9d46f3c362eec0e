//! `MemoryLayer`, `routes` and the `Governor`, through the public interface.

#![cfg(feature = "axum")]

#[path = "../hosts/child.rs"]
mod child;

mod governor;
mod layer;
mod operator;
#[cfg(target_os = "linux")]
mod waves;
mod wire;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::response::Response;
use heapzones::ZoneAlloc;
use http_body_util::BodyExt;
use std::hint::black_box;
use tower_service::Service;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const MIB: u64 = 1 << 20;

/// One block of exactly this size.
fn block(size: u64) -> Vec<u8> {
    black_box(Vec::with_capacity(size as usize))
}

/// Takes 64 KiB more at each poll, for ever.
async fn run_away() {
    let mut rows = Vec::new();
    loop {
        rows.push(block(64 << 10));
        tokio::task::yield_now().await;
    }
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

/// Calls the router with a request such as `GET /path`, without a connection.
fn call(app: &Router, line: &str) -> impl Future<Output = Response> + use<> {
    let (method, path) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(path).body(Body::empty()).unwrap();
    let answer = app.clone().call(request);
    async { answer.await.unwrap() }
}

async fn text(response: Response) -> String {
    String::from_utf8(response.into_body().collect().await.unwrap().to_bytes().into()).unwrap()
}

/// Waits for what other tasks or threads bring about.
#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    assert!(child::eventually(|| is_so().then_some(())).is_some(), "it never came to that");
}
