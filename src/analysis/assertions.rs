//! Tests that fail when code starts to allocate, or to hold too much.

use crate::allocator::is_installed;
#[cfg(feature = "stacks")]
use crate::analysis::{figures::Frame, stacks};
use crate::handles::scope::measure;
use crate::ledger::{Count, ScopeStats};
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
    let (result, scope) = measure(f);
    check_max("assert_max_bytes", &scope, Some(limit), None);
    result
}

/// Runs `f` in a new scope, and then panics if it allocated more than `limit` blocks in all.
///
/// A block counts even if it was freed again, and so does each reallocation.
///
/// # Panics
///
/// Also if no [`ZoneAlloc`](crate::ZoneAlloc) is the global allocator.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let line = heapzones::assert_max_blocks(1, || ["one", "two", "three"].join(" "));
/// # assert_eq!(line.len(), 13);
/// # }
/// ```
#[track_caller]
pub fn assert_max_blocks<R>(limit: u64, f: impl FnOnce() -> R) -> R {
    let (result, scope) = measure(f);
    check_max("assert_max_blocks", &scope, None, Some(limit));
    result
}

/// Panics if a scope's peak or its count of blocks is above the limit for it. The attribute
/// `assert_max` expands to a call of this.
#[track_caller]
pub fn check_max(
    assertion: &str,
    scope: &ScopeStats,
    max_bytes: Option<u64>,
    max_blocks: Option<u64>,
) {
    if cfg!(miri) {
        return;
    }
    require_allocator(assertion);
    let passed_bytes = max_bytes.filter(|&limit| scope.max > limit);
    let passed_blocks = max_blocks.filter(|&limit| scope.total_blocks > limit);
    if passed_bytes.is_none() && passed_blocks.is_none() {
        return;
    }
    fail(|| {
        let limit = |limit: Option<String>| {
            limit.map_or(String::new(), |limit| format!(", and the limit is {limit}"))
        };
        let peak = format!("the peak was {}{}", bytes(scope.max), limit(passed_bytes.map(bytes)));
        let total = format!(
            "allocated {} of {} in all{}",
            counted(scope.total_blocks, "block"),
            bytes(scope.total),
            limit(passed_blocks.map(|limit| counted(limit, "block"))),
        );
        let [first, second] = if passed_bytes.is_some() { [peak, total] } else { [total, peak] };
        format!("{assertion} failed: {first}; {second}")
    })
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
        !runtime::is_switched_off(),
        "{assertion} cannot see allocations: heapzones is not installed as the global allocator, \
         since it is switched off. Run the tests with HEAPZONES=on."
    );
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
