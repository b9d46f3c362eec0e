//! heapzones with the feature `stacks`, over the system allocator.

use heapzones::ZoneAlloc;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

fn main() {
    contestants::main();
}
