//! The in-memory service on bare mimalloc, under a layer that does nothing.

mod exchange;

use mimalloc::MiMalloc;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOC: MiMalloc = MiMalloc;

fn main() {
    if exchange::has_spans() {
        tracing_subscriber::registry().init();
    }
    exchange::main(exchange::router().layer(tower_layer::Identity::new()));
}
