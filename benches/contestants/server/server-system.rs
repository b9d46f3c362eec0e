//! The server example on the bare system allocator, with its guards left in.

mod server;

#[global_allocator]
static ALLOC: std::alloc::System = std::alloc::System;

fn main() {
    server::main();
}
