//! heapzones with peaks that are exact on any number of threads.

use heapzones::ZoneAlloc;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system().exact();

fn main() {
    contestants::main();
}
