//! The service on bare mimalloc. It has the same spans, and nothing of heapzones.

mod service;

use axum::middleware::from_fn;
use mimalloc::MiMalloc;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: MiMalloc = MiMalloc;

fn main() {
    tracing_subscriber::registry().init();
    service::main(service::router().layer(from_fn(service::traced)));
}
