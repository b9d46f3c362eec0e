//! The figures of sampled call stacks.

mod frame;
#[cfg(any(feature = "stacks", feature = "cli"))]
pub(crate) mod merge;
mod origin;
pub(crate) mod source;

use std::hash::{DefaultHasher, Hasher};

use crate::ledger::Count;
#[cfg(any(feature = "stacks", feature = "reports"))]
pub(crate) use frame::hash;
pub use frame::{Frame, FrameFields};

/// Sampled call stacks, under the zones that they allocated in. `Display` prints each zone's
/// largest sites.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stacks {
    /// A row for each zone and stack: in the order of a snapshot's zones, and then largest at the
    /// peak first.
    pub rows: Vec<StackRow>,
    /// How many samples have been taken.
    pub samples: u64,
    /// Samples that lost their frames because there were too many distinct stacks.
    pub dropped: u64,
    /// Whether every sample was taken under `Sampling::All`, so that the rows are no estimates.
    pub exact: bool,
    /// The stacks of the last allocations that failed. Their `total` is what they asked for.
    pub(crate) failed: Vec<StackRow>,
}

/// The blocks that one call stack allocated in one zone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StackRow {
    /// The zone's path.
    pub zone: String,
    /// Innermost first, inlined ones too.
    pub frames: Vec<Frame>,
    /// Blocks still live.
    pub live: Count,
    /// Blocks that were live when the process was at its peak.
    pub at_peak: Count,
    /// Blocks ever allocated.
    pub total: Count,
    /// Blocks that were freed or reallocated before their thread allocated another.
    pub temporary: Count,
    /// Whether the row was a leak suspect at the last [`end_generation`](crate::end_generation).
    pub growing: bool,
}

impl Count {
    /// A sum of figures that may come from a file.
    pub(crate) fn saturating_plus(self, other: Self) -> Self {
        let (blocks, bytes) =
            (self.blocks.saturating_add(other.blocks), self.bytes.saturating_add(other.bytes));
        Self { blocks, bytes }
    }
}

impl StackRow {
    /// The line that allocated: the innermost frame outside std, alloc, core, hashbrown and
    /// heapzones. It passes over functions named `clone`. `None` if the stack has no names.
    pub fn site(&self) -> Option<&Frame> {
        site(&self.frames)
    }

    /// The line that a person would change: the innermost frame in the program's own crates, and
    /// not in std, a registry or a git dependency. It passes over functions named `clone`.
    ///
    /// It needs files and lines. Reports lead with it, or else with the [`site`](Self::site).
    pub fn own_site(&self) -> Option<&Frame> {
        own_site(&self.frames)
    }

    /// The frame that reports list the row under.
    pub(crate) fn lead(&self) -> Option<&Frame> {
        lead(&self.frames)
    }

    /// Whether the stack has only addresses where its site would be.
    pub(crate) fn is_raw(&self) -> bool {
        self.frames.first().is_some_and(Frame::is_raw)
    }

    /// What reports call a raw stack, which has no site to go by.
    pub(crate) fn raw_name(&self) -> Option<String> {
        self.is_raw().then(|| format!("(raw stack {:016x})", fingerprint(&self.frames)))
    }
}

/// The frames that may be a site. A stripped program can call itself through a library that has
/// names, which would take the blame, so a raw stack has none.
fn candidates(frames: &[Frame]) -> impl Iterator<Item = &Frame> {
    let frames = if frames.first().is_some_and(Frame::is_raw) { &[] } else { frames };
    frames.iter().filter(|frame| frame.is_hosts() && !frame.is_clone())
}

pub(crate) fn site(frames: &[Frame]) -> Option<&Frame> {
    candidates(frames).next()
}

fn own_site(frames: &[Frame]) -> Option<&Frame> {
    candidates(frames).find(|frame| frame.own)
}

/// A stack's own site, or else its site.
pub(crate) fn lead(frames: &[Frame]) -> Option<&Frame> {
    own_site(frames).or_else(|| site(frames))
}

/// A hash that stands for a stack's lines, or for its addresses where it has no lines.
pub(crate) fn fingerprint(frames: &[Frame]) -> u64 {
    let mut hasher = DefaultHasher::new();
    frames.iter().for_each(|frame| hasher.write_u64(frame.fingerprint()));
    hasher.finish()
}
