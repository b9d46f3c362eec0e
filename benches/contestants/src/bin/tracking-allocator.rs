//! tracking-allocator over the system allocator.

#[path = "../tracking.rs"]
mod tracking;

use std::alloc::System;
use tracking_allocator::Allocator;

#[global_allocator]
static ALLOC: Allocator<System> = Allocator::system();

fn main() {
    tracking::main();
}
