//! The service on bare mimalloc. It has the same spans, a middleware that only passes each request
//! on, and nothing of heapzones.

mod service;

use axum::middleware::{Next, from_fn};
use mimalloc::MiMalloc;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: MiMalloc = MiMalloc;

fn main() {
    tracing_subscriber::registry().init();
    service::main(service::router().route_layer(from_fn(|request, next: Next| next.run(request))));
}
