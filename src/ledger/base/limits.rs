//! The sizes that the protocols turn on.

use crate::sync::sized;

/// The most by which a peak may be off, for each thread that took part in it.
pub(crate) const BOUND: u64 = 64 << 10;

/// How far, either way, one thread's unpublished balance in an account may go.
///
/// With N threads, a racing read is off by at most 2 × N windows, and the moment of the process's
/// peak by 2 × N + 1 windows and a [`MARGIN`]. Both must be within the bound of 64 KiB × N.
pub(crate) const WINDOW: i64 = sized(24 << 10, 120) as i64;

/// By how much at most a thread may pass the process's peak without saying so.
pub(crate) const MARGIN: i64 = WINDOW / 3;

static_assertions::const_assert!(5 * WINDOW + MARGIN <= 128 << 10);

/// Blocks of this size and more keep their tag in a table, and smaller ones behind their last byte.
pub(crate) const LARGE: usize = sized(1 << 10, 64);

/// Requests of this size and more reserve room under a hard budget before they are made.
pub(crate) const RESERVING: i64 = WINDOW / 3;

/// Under a hard budget that is far off, sizes below this take the fast path.
pub(crate) const UNCHECKED: i64 = if RESERVING > LARGE as i64 { RESERVING } else { LARGE as i64 };

/// A limit that is never reached, and with which sums cannot overflow.
pub(crate) const UNLIMITED: i64 = 1 << 61;
