//! The in-memory service with a limit for each request under a tenant, and sampled call stacks.

use crate::exchange;
use heapzones::{MemoryLayer, Sampling, StatsScope, ZoneLayer};
use tracing_subscriber::prelude::*;

pub fn main() {
    heapzones::set_sampling(Sampling::Every(512 << 10));
    if exchange::has_spans() {
        tracing_subscriber::registry().with(ZoneLayer::new()).init();
    }
    let tenant = StatsScope::named("public");
    tenant.set_soft_budget(Some(256 << 20));
    let layer = MemoryLayer::new().limit(8 << 20).tenant(move |_| Some(tenant.clone()));
    exchange::main(exchange::router().layer(layer));
}
