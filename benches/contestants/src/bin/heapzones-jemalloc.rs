//! heapzones over jemalloc.

use heapzones::ZoneAlloc;
use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<Jemalloc> = ZoneAlloc::new(Jemalloc);

fn main() {
    contestants::main();
}
