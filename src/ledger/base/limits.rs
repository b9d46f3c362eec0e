//! The sizes that the protocols depend on. Where there are two, the second is for the loom models.

use crate::sync::sized;

/// The most by which a peak may be off, for each thread that took part in it.
pub(crate) const BOUND: u64 = 64 << 10;

/// How many bytes, either way, one thread may leave unpublished in an account.
///
/// With N threads, a racing read is off by at most 2 × N windows. The moment of the process's peak
/// is exact with one thread, and otherwise off by 2 × N + 1 windows and a [`MARGIN`]. Both must be
/// within the bound of 64 KiB × N, which is tightest at N = 2.
pub(crate) const WINDOW: i64 = sized(24 << 10, 120) as i64;

/// The most by which a thread may exceed the process's peak without reporting a new one.
pub(crate) const MARGIN: i64 = WINDOW / 3;

static_assertions::const_assert!(5 * WINDOW + MARGIN <= 128 << 10);

/// Blocks of this size and more keep their tag in a table, and smaller ones behind their last byte.
pub(crate) const LARGE: usize = sized(1 << 10, 64);

/// Under a hard budget, allocations of this size and more reserve their bytes beforehand.
pub(crate) const RESERVING: i64 = WINDOW / 3;

/// Under a hard budget that is far off, sizes below this take the fast path.
pub(crate) const UNCHECKED: i64 = if RESERVING > LARGE as i64 { RESERVING } else { LARGE as i64 };

/// A limit that is never reached, and with which sums cannot overflow.
pub(crate) const UNLIMITED: i64 = 1 << 61;
