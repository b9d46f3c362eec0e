//! The service with the server example's middleware, a zone for each span, and sampled call stacks.

#[path = "../../../examples/server/accounting.rs"]
mod accounting;
mod service;

use accounting::{Tenants, account};
use axum::middleware::from_fn_with_state;
use heapzones::{Sampling, ZoneAlloc, ZoneLayer};
use mimalloc::MiMalloc;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

fn main() {
    heapzones::set_sampling(Sampling::Every(512 << 10));
    tracing_subscriber::registry().with(ZoneLayer::new()).init();
    let tenants = Tenants::new(8 << 20, 256 << 20);
    service::main(service::router().route_layer(from_fn_with_state(tenants.clone(), account)));

    let snapshot = heapzones::snapshot();
    assert!(snapshot.zones.iter().any(|zone| zone.name == "handler"), "the spans were zones");
    assert!(snapshot.scopes[0].stats.total > 0, "the requests ran in their tenant's scope");
}
