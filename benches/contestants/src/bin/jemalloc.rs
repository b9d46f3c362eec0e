//! Bare jemalloc.

use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOC: Jemalloc = Jemalloc;

fn main() {
    workloads::main::<workloads::NoZones>();
}
