//! heapzones over mimalloc.

use heapzones::ZoneAlloc;
use mimalloc::MiMalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

fn main() {
    contestants::main();
}
