//! Sampled call stacks: which line holds the memory.

use crate::analysis::figures::Stacks;
use std::sync::atomic::{AtomicBool, Ordering};

/// Which blocks have their call stack taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sampling {
    /// None. It is so at first.
    Off,
    /// About a thousand at the peak, whatever its size, and at least one in 512 KiB.
    Auto,
    /// One in this many bytes on average, at random.
    Every(u64),
    /// Every block.
    All,
}

static HAS_BEEN_ON: AtomicBool = AtomicBool::new(false);

/// Says which blocks to sample from now on, on all threads. The allocator takes none yet.
pub fn set_sampling(sampling: Sampling) {
    HAS_BEEN_ON.fetch_or(sampling != Sampling::Off, Ordering::Relaxed);
}

/// Reads the sampled call stacks.
pub fn stacks() -> Stacks {
    Stacks { rows: Vec::new(), samples: 0, dropped: 0, exact: true }
}

/// Whether sampling has ever been on.
pub(crate) fn has_been_on() -> bool {
    HAS_BEEN_ON.load(Ordering::Relaxed)
}

/// The stacks, if sampling has ever been on.
#[allow(dead_code)]
pub(crate) fn read_if_sampled() -> Option<Stacks> {
    has_been_on().then(stacks)
}

pub(crate) fn end_generation(_generation: u64) {}
