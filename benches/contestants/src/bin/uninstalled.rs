//! heapzones' guards in a program that has not installed it.

use std::alloc::System;

#[global_allocator]
static ALLOC: System = System;

fn main() {
    contestants::main();
}
