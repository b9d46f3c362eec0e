//! The attributes, on each sort of function. `macros/tests` has the errors of wrong uses.

#![cfg(feature = "macros")]

mod assertions;
#[path = "../hosts/child.rs"]
mod child;
mod phases;
mod zones;

use heapzones::Zone;
use std::hint::black_box;

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

fn here() -> String {
    Zone::current().path()
}

/// Its attribute installs the allocator for all of these tests.
#[heapzones::main(allocator = Pool::new())]
#[tokio::main(worker_threads = 1)]
#[heapzones::phase("whole program")]
async fn program() -> Result<(), std::num::ParseIntError> {
    /// A runtime drops its tasks as it shuts down.
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            Zone::named("at shutdown").run(|| block(5 << 20));
        }
    }

    let late = Late;
    tokio::spawn(async move {
        let _late = late;
        std::future::pending::<()>().await;
    });
    "no number".parse::<u8>()?;
    Ok(())
}

struct Pool;

impl Pool {
    const fn new() -> Self {
        Self
    }
}

// SAFETY: it passes each call on.
unsafe impl std::alloc::GlobalAlloc for Pool {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe { std::alloc::System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: std::alloc::Layout) {
        // SAFETY: passed on from the caller.
        unsafe { std::alloc::System.dealloc(block, layout) }
    }
}

#[test]
fn main_reports_after_its_runtime_and_its_phase_have_ended() {
    if child::is_child() {
        return assert!(program().is_err());
    }
    let output = child::this_test().env_remove("HEAPZONES").output().unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{report}");
    let has_row =
        |words: [&str; 2]| report.lines().any(|row| words.iter().all(|it| row.contains(it)));
    assert!(has_row(["at shutdown", "5.0 MiB"]), "{report}");
    assert!(report.contains("whole program") && !report.contains("running"), "{report}");
}
