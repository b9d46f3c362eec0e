//! The service under `MemoryLayer`, with a zone for each span, and sampled call stacks.

mod service;

use heapzones::{MemoryLayer, Sampling, StatsScope, ZoneAlloc, ZoneLayer};
use mimalloc::MiMalloc;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

fn main() {
    heapzones::set_sampling(Sampling::Every(512 << 10));
    tracing_subscriber::registry().with(ZoneLayer::new()).init();
    let tenant = StatsScope::named("public");
    tenant.set_soft_budget(Some(256 << 20));
    let of_tenant = tenant.clone();
    let layer = MemoryLayer::new().limit(8 << 20).tenant(move |_| Some(of_tenant.clone()));
    service::main(service::router().layer(layer));

    let snapshot = heapzones::snapshot();
    assert!(snapshot.zones.iter().any(|zone| zone.name == "handler"), "the spans were zones");
    assert!(tenant.stats().total > 0, "the requests ran in their tenant's scope");
}
