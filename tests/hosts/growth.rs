//! Tells a leak in the library from the growth of its table of tags.
//!
//! That table takes a page of 4 KiB, or up to three, whenever a large block starts in a new range of
//! addresses. When that happens is up to the inner allocator, so no single round of work is certain
//! to leave `overhead` as it was.

use crate::child::is_under_valgrind;
use crate::overhead;

pub const ROUNDS: u64 = 10;

/// Sixteen pages of tags, where the rounds' few large blocks need two or three.
const SLACK: u64 = 64 * 1024;

/// Runs `step` so many times in each of [`ROUNDS`] rounds, and returns `overhead` before and after.
///
/// Most rounds must add less than a byte a step, which a steady leak can't do. All of them together
/// may add only a constant, which catches a leak that takes its memory in large pieces.
pub fn assert_flat(steps: u64, mut step: impl FnMut()) -> (u64, u64) {
    let mut levels = [overhead(); ROUNDS as usize + 1];
    for level in &mut levels[1..] {
        (0..steps).for_each(|_| step());
        *level = overhead();
    }
    let flat = levels.windows(2).filter(|pair| pair[1] < pair[0] + steps).count() as u64;
    let is_bounded = levels.iter().all(|&level| level <= levels[0] + SLACK);
    // valgrind reuses no address until 20 MB more have been freed, so there the table keeps growing.
    let is_flat = flat > ROUNDS / 2 && is_bounded || is_under_valgrind();
    assert!(is_flat, "in rounds of {steps} steps it grew: {levels:?}");
    (levels[0], levels[ROUNDS as usize])
}
