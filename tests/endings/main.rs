//! The exit guard: `HEAPZONES`, its files, and each way in which a program ends.

#[path = "../hosts/child.rs"]
mod child;
mod exits;
mod failures;
#[cfg(feature = "reports")]
mod files;
#[cfg(all(feature = "stacks", target_os = "linux", not(heapzones_portable_stacks)))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod fork;
mod host;
mod items;
mod memory;
#[cfg(feature = "reports")]
mod owners;
#[cfg(feature = "reports")]
mod periodic;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod stall;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use heapzones::{Kind, Zone, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc<Capped> = ZoneAlloc::new(Capped);

/// The largest block that [`Capped`] gives.
static LARGEST_BLOCK: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Capped;

// SAFETY: each block is `System`'s.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        #[cfg(unix)]
        stall::wait_if_stalled(layout.size());
        if layout.size() > LARGEST_BLOCK.load(Relaxed) {
            return ptr::null_mut();
        }
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes of the one block that [`work`] makes.
const WORK: usize = 3 << 20;

fn work() {
    Zone::named("work").run(|| Kind::named("Page").run(|| drop(block(WORK))));
}

/// The plainest host.
fn works_and_returns(_: &str) {
    let _report = heapzones::report_on_exit();
    work();
}

/// Exactly `bytes` on the heap, which the optimiser can't remove.
fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}
