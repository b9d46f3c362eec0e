//! The bare system allocator.

use std::alloc::System;

#[global_allocator]
static ALLOC: System = System;

fn main() {
    workloads::main::<workloads::NoZones>();
}
