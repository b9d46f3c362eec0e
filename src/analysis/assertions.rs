//! Tests that fail when code starts to allocate, or to hold too much.

use crate::allocator::is_installed;
use crate::handles::scope::measure;
use crate::ledger::Count;
use crate::runtime::{self, library};
use crate::text::units::{count, counted, size};

/// Runs `f`, and then panics if it allocated or reallocated.
///
/// That covers the calling thread, whatever it enters, and other threads that `f` takes into its
/// scope with a [`ZoneContext`](crate::ZoneContext). Other tests that run meanwhile do not count,
/// and nor does anything in [`uncounted`](crate::uncounted).
///
/// # Panics
///
/// Also if no [`ZoneAlloc`](crate::ZoneAlloc) is the global allocator.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let mut numbers = vec![3, 1, 2];
/// heapzones::assert_no_alloc(|| numbers.sort_unstable());
/// # }
/// ```
#[track_caller]
pub fn assert_no_alloc<R>(f: impl FnOnce() -> R) -> R {
    let ((result, [here, _]), scope) = measure(|| runtime::allocations_during(f));
    require_allocator("assert_no_alloc");
    let in_scope = Count { blocks: scope.total_blocks, bytes: scope.total };
    if here.blocks > 0 || in_scope.blocks > 0 {
        let amount = |it: Count| format!("{} of {}", counted(it.blocks, "block"), bytes(it.bytes));
        fail(|| {
            let what = match (here.blocks, here == in_scope) {
                (_, true) => amount(here),
                (0, _) => format!("{} on other threads", amount(in_scope)),
                _ => {
                    format!("{} on this thread and {} in its scope", amount(here), amount(in_scope))
                }
            };
            format!("assert_no_alloc failed: allocated {what}, and the limit is 0")
        });
    }
    result
}

/// Runs `f` in a new scope, and then panics if the scope's `max` is above `limit`.
///
/// # Panics
///
/// Also if no [`ZoneAlloc`](crate::ZoneAlloc) is the global allocator.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let line = heapzones::assert_max_bytes(100, || "-".repeat(80));
/// # assert_eq!(line.len(), 80);
/// # }
/// ```
#[track_caller]
pub fn assert_max_bytes<R>(limit: u64, f: impl FnOnce() -> R) -> R {
    let (result, scope) = measure(f);
    require_allocator("assert_max_bytes");
    if scope.max > limit {
        fail(|| {
            format!(
                "assert_max_bytes failed: the peak was {}, and the limit is {}; allocated {} of {} in all",
                bytes(scope.max),
                bytes(limit),
                counted(scope.total_blocks, "block"),
                bytes(scope.total),
            )
        });
    }
    result
}

/// The exact number, and its rounded size if that is easier to read.
fn bytes(bytes: u64) -> String {
    match bytes {
        0..1024 => counted(bytes, "byte"),
        _ => format!("{} bytes ({})", count(bytes), size(bytes)),
    }
}

#[track_caller]
fn require_allocator(assertion: &str) {
    assert!(
        is_installed(),
        "{assertion} cannot see allocations: heapzones is not installed as the global allocator. \
         Add this to the test's crate:\n\n    #[global_allocator]\n    \
         static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();\n"
    );
}

/// The message is made as the library's own, since the caller may be at a hard budget.
#[cold]
#[track_caller]
fn fail(message: impl FnOnce() -> String) -> ! {
    panic!("{}", library(message));
}
