//! The server example with heapzones installed.

mod server;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();

fn main() {
    server::main();
}
