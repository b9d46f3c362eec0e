//! The service with a zone for each span, a limited scope for each request under its tenant's, and
//! sampled call stacks.

mod service;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use heapzones::{Sampling, StatsScope, Zone, ZoneAlloc, ZoneFutureExt, ZoneLayer};
use mimalloc::MiMalloc;
use std::collections::HashMap;
use std::sync::LazyLock;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

static TENANTS: LazyLock<HashMap<&str, StatsScope>> =
    LazyLock::new(|| ["acme", "other"].map(|name| (name, StatsScope::named(name))).into());

async fn accounted(request: Request, next: Next) -> Result<Response, StatusCode> {
    let name = request.headers().get("x-tenant").and_then(|name| name.to_str().ok());
    let tenant = name.and_then(|name| TENANTS.get(name)).ok_or(StatusCode::FORBIDDEN)?;
    let answer = tenant.run(|| service::traced(request, next).limited(64 << 20));
    answer.await.map_err(|_| StatusCode::INSUFFICIENT_STORAGE)
}

fn main() {
    heapzones::set_sampling(Sampling::Every(512 << 10));
    tracing_subscriber::registry().with(ZoneLayer::new().follow_parents()).init();
    service::main(service::router().layer(from_fn(accounted)));
    assert!(Zone::named("request").stats().total > 0, "the spans were zones");
    assert!(TENANTS["acme"].stats().total > 0, "the requests ran in their tenant's scope");
}
