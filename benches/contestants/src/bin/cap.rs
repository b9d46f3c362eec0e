//! cap: the process's total, under a limit that is never reached.

use cap::Cap;
use std::alloc::System;

#[global_allocator]
static ALLOC: Cap<System> = Cap::new(System, usize::MAX);

fn main() {
    workloads::main::<workloads::NoZones>();
}
