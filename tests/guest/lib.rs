//! A library with heapzones as its allocator. `tests/hosts` loads it, and so does `run.mjs`.

use std::ffi::{CString, c_char};
use std::hint::black_box;

use heapzones::{Zone, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// Allocates and frees a block, and returns the root's total.
#[unsafe(no_mangle)]
pub extern "C" fn guest_touch(bytes: usize) -> u64 {
    drop(block(bytes));
    Zone::root().stats().total
}

/// Allocates and frees a block in the zone `churn`, and returns that zone's total.
#[unsafe(no_mangle)]
pub extern "C" fn guest_churn(bytes: usize) -> u64 {
    let zone = Zone::named("churn");
    zone.run(|| drop(block(bytes)));
    zone.stats().total
}

/// Runs a phase that keeps 100 bytes and peaks at 400. Returns its figures on one line, and then
/// the tables, as text that is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn guest_report() -> *const c_char {
    let phase = heapzones::phase("parse");
    let _kept = block(100);
    drop(block(300));
    let run = phase.finish();
    let text = format!(
        "current={} max={} total={} nanos={}\n{}\n{}",
        run.stats.current,
        run.stats.max,
        run.stats.total,
        run.time.as_nanos(),
        heapzones::snapshot(),
        ALLOC.footprint(),
    );
    CString::new(text).unwrap_or_default().into_raw()
}
