//! Sampled call stacks through the public API. Sampling, the peak and the generations are the
//! process's, so each test runs in a child of its own.

#![cfg(feature = "stacks")]

#[cfg(target_os = "linux")]
#[path = "../hosts/busy.rs"]
mod busy;
#[path = "../hosts/child.rs"]
mod child;
mod estimates;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod foreign_frames;
#[cfg(target_os = "linux")]
mod hosts;
mod leaks;
#[cfg(feature = "reports")]
mod memory;
mod own_sites;
#[cfg(all(feature = "cli", target_os = "linux", not(heapzones_portable_stacks)))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod raw;
mod rows;

use heapzones::{Count, Sampling, StackRow, Stacks, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

fn sampled(sampling: Sampling, body: impl FnOnce()) {
    child::in_child(|| {
        // Rows are in the order of their bytes at the peak.
        child::wait_for_harness();
        heapzones::set_sampling(sampling);
        body();
    });
}

/// Allocates a block of a size, so that its site is the line of the call.
#[collapse_debuginfo(yes)]
macro_rules! block {
    ($size:expr) => {
        std::hint::black_box(Vec::<u8>::with_capacity($size))
    };
}
pub(crate) use block;

fn rows_of<'a>(stacks: &'a Stacks, zone: &str) -> Vec<&'a StackRow> {
    stacks.rows.iter().filter(|row| row.zone == zone).collect()
}

/// The blocks and the bytes of one figure, over some rows.
fn sum(rows: &[&StackRow], figure: fn(&StackRow) -> Count) -> (u64, u64) {
    let counts = rows.iter().map(|row| figure(row));
    counts.fold((0, 0), |(blocks, bytes), it| (blocks + it.blocks, bytes + it.bytes))
}

/// Whether the row has a frame at this line of this file.
fn passes(row: &StackRow, file: &str, line: u32) -> bool {
    let is_in_file = |path: &String| path.ends_with(file);
    row.frames.iter().any(|it| it.line == Some(line) && it.file.as_ref().is_some_and(is_in_file))
}

fn site_line(row: &StackRow) -> Option<u32> {
    row.site()?.line
}
