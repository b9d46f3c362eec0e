//! The adapters for other crates, with the allocator installed. Each test has its own zones.

#![cfg(any(feature = "rayon", feature = "tracing"))]

mod parallel;
mod spans;

use heapzones::ZoneAlloc;
use std::hint::black_box;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// One block of exactly this size.
fn block(size: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(size))
}

/// Adds this much to the totals of wherever the thread is.
fn spend(size: usize) {
    drop(block(size));
}
