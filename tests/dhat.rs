//! The dhat crate as an oracle: it is shown every request that we get on the compile example's work.

#[path = "../examples/compile/nesting.rs"]
#[allow(dead_code, reason = "shared with the example")]
mod nesting;
#[path = "../examples/compile/stages.rs"]
mod stages;

use heapzones::{Zone, ZoneAlloc, uncounted};
use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Serves from `ZoneAlloc`, and repeats each request of a mirroring thread to dhat.
struct Mirror(ZoneAlloc);

#[global_allocator]
static ALLOC: Mirror = Mirror(ZoneAlloc::system());

thread_local!(static MIRRORING: Cell<bool> = const { Cell::new(false) });

/// The address of dhat's block for each of ours.
static TWINS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

fn mirror(f: impl FnOnce(&mut BTreeMap<usize, usize>)) {
    if MIRRORING.replace(false) {
        uncounted(|| f(&mut TWINS.lock().unwrap()));
        MIRRORING.set(true);
    }
}

// SAFETY: every call is passed on unchanged, and a twin always has the layout of its block.
unsafe impl GlobalAlloc for Mirror {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        unsafe {
            let block = self.0.alloc(layout);
            mirror(|twins| _ = twins.insert(block as usize, dhat::Alloc.alloc(layout) as usize));
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for the block, and its twin came from dhat.
        unsafe {
            mirror(|twins| {
                if let Some(twin) = twins.remove(&(block as usize)) {
                    dhat::Alloc.dealloc(twin as *mut u8, layout);
                }
            });
            self.0.dealloc(block, layout);
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the size, and its twin came from dhat.
        unsafe {
            let new = self.0.realloc(old, layout, size);
            mirror(|twins| {
                let twin = match twins.remove(&(old as usize)) {
                    Some(twin) => dhat::Alloc.realloc(twin as *mut u8, layout, size),
                    None => {
                        dhat::Alloc.alloc(Layout::from_size_align_unchecked(size, layout.align()))
                    }
                };
                twins.insert(new as usize, twin as usize);
            });
            new
        }
    }
}

fn compile(zone: Zone, source: &str) -> stages::Symbols {
    let tokens = zone.child("lex").run(|| stages::lex(source)).unwrap();
    let tree = zone.child("parse").run(|| stages::parse(tokens)).unwrap();
    let symbols = zone.child("visit").run(|| stages::visit(&tree));
    zone.child("print").run(|| stages::print(&tree)).unwrap();
    stages::forget_sources();
    symbols
}

#[test]
fn totals_blocks_and_peak_equal_dhats() {
    let sources =
        [include_str!("../src/handles/zone.rs"), include_str!("../src/analysis/snapshot.rs")];
    // Naming zones and kinds allocates, which dhat would count. So that is done beforehand.
    let zone = Zone::named("compile");
    for stage in ["lex", "parse", "visit", "print"] {
        zone.child(stage).run(|| compile(Zone::named("warm-up"), "fn a() {}"));
    }

    let _profiler = dhat::Profiler::builder().testing().trim_backtraces(Some(4)).build();
    MIRRORING.set(true);
    let _symbols = zone.run(|| sources.map(|source| compile(zone, source)));
    MIRRORING.set(false);

    let (ours, theirs) = (zone.stats(), dhat::HeapStats::get());
    assert!(ours.total_blocks > 5000);
    assert_eq!(
        [ours.total, ours.total_blocks, ours.max, ours.current, ours.current_blocks],
        [
            theirs.total_bytes,
            theirs.total_blocks,
            theirs.max_bytes as u64,
            theirs.curr_bytes as u64,
            theirs.curr_blocks as u64
        ]
    );
}
