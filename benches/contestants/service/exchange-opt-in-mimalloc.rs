//! The in-memory service with all of heapzones in place, and the allocator switched off.

mod exchange;
mod protected;

use heapzones::ZoneAlloc;
use mimalloc::MiMalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<MiMalloc> = ZoneAlloc::new(MiMalloc).opt_in();

fn main() {
    protected::main();
}
