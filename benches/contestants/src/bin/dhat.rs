//! dhat: a backtrace for each block.

#[global_allocator]
static ALLOC: dhat::Alloc = dhat::Alloc;

fn main() {
    // In testing mode it writes no file.
    let _profiler = dhat::Profiler::builder().testing().build();
    workloads::main::<workloads::NoZones>();
}
