//! tracking-allocator over mimalloc.

#[path = "../tracking.rs"]
mod tracking;

use mimalloc::MiMalloc;
use tracking_allocator::Allocator;

#[global_allocator]
static ALLOC: Allocator<MiMalloc> = Allocator::from_allocator(MiMalloc);

fn main() {
    tracking::main();
}
