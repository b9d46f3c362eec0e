//! Bare mimalloc.

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOC: MiMalloc = MiMalloc;

fn main() {
    workloads::main::<workloads::NoZones>();
}
