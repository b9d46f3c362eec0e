//! The in-memory service with all of heapzones at work.

mod exchange;
mod protected;

use heapzones::ZoneAlloc;
use mimalloc::MiMalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc);

fn main() {
    protected::main();
}
