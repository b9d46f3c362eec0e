//! Tests that fail when code starts to allocate, or to hold too much.

use crate::allocator::is_installed;
#[cfg(feature = "stacks")]
use crate::analysis::{figures::Frame, stacks};
use crate::handles::scope::measure;
use crate::ledger::Count;
use crate::runtime::{self, library};
use crate::text::units::{count, counted, size};

/// Runs `f`, and then panics if it allocated or reallocated.
///
/// That covers the calling thread, whatever it enters, and other threads that `f` takes into its
/// scope with a [`ZoneContext`](crate::ZoneContext). Other tests that run meanwhile do not count,
/// and nor does anything in [`uncounted`](crate::uncounted). With the feature `stacks`, the message
/// names the line that allocated first. Under Miri nothing is counted, so it always passes.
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
    forbid("assert_no_alloc", false, f)
}

/// As [`assert_no_alloc`], but `f` may not free a block either.
///
/// It is for code that must never wait for the allocator, such as an audio callback.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let (mut playing, next) = (vec![0.0f32; 256], vec![1.0; 256]);
/// // The old buffer is handed out, to be dropped elsewhere.
/// let old = heapzones::assert_no_heap(|| std::mem::replace(&mut playing, next));
/// drop(old);
/// # }
/// ```
#[track_caller]
pub fn assert_no_heap<R>(f: impl FnOnce() -> R) -> R {
    forbid("assert_no_heap", true, f)
}

#[track_caller]
fn forbid<R>(assertion: &str, forbids_frees: bool, f: impl FnOnce() -> R) -> R {
    if cfg!(miri) {
        return f();
    }
    #[cfg(feature = "stacks")]
    stacks::prepare_to_watch();
    let ((result, [allocated, freed]), scope) = measure(|| runtime::allocations_during(f));
    require_allocator(assertion);
    let in_scope = Count { blocks: scope.total_blocks, bytes: scope.total };
    let has_allocated = allocated.blocks > 0 || in_scope.blocks > 0;
    if !has_allocated && !(forbids_frees && (freed.blocks > 0 || scope.net < 0)) {
        return result;
    }
    fail(|| {
        let amount = |it: Count| format!("{} of {}", counted(it.blocks, "block"), bytes(it.bytes));
        let (verb, here) = if has_allocated { ("allocated", allocated) } else { ("freed", freed) };
        let what = match (has_allocated, here.blocks) {
            (true, 0) => format!("{} on other threads", amount(in_scope)),
            (false, 0) => format!("{} on other threads", bytes(scope.net.unsigned_abs())),
            (true, _) if here != in_scope => {
                format!("{} on this thread and {} in its scope", amount(here), amount(in_scope))
            }
            _ => amount(here),
        };
        let message = format!("{assertion} failed: {verb} {what}, and the limit is 0");
        #[cfg(feature = "stacks")]
        if here.blocks > 0
            && let Some(site) = stacks::watched_site(!has_allocated)
        {
            return format!("{message}\nThe first was {verb} {}", place(&site));
        }
        message
    })
}

/// `at src/voice.rs:41, in synth::retune`, or as much of that as is known.
#[cfg(feature = "stacks")]
fn place(site: &Frame) -> String {
    let line = site.line.map_or(String::new(), |line| format!(":{line}"));
    let file = site.file.iter().map(|file| format!("at {file}{line}"));
    file.chain(site.function.iter().map(|name| format!("in {name}"))).collect::<Vec<_>>().join(", ")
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
    if cfg!(miri) {
        return f();
    }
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
