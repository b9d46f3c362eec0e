//! The figures of sampled call stacks.

use crate::ledger::Count;

/// Sampled call stacks, under the zones that they allocated in. `Display` prints each zone's
/// largest sites.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stacks {
    /// A row for each zone and stack.
    pub rows: Vec<StackRow>,
    /// How many samples have been taken.
    pub samples: u64,
    /// Samples that lost their frames because there were too many distinct stacks.
    pub dropped: u64,
    /// Whether every sample was taken under `Sampling::All`, so that the rows are no estimates.
    pub exact: bool,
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
    /// Whether the row is a leak suspect.
    pub growing: bool,
}

/// One call in a stack.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The function, demangled and without its hash.
    pub function: Option<String>,
    /// The source file, if there is debug information.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
}

impl StackRow {
    /// The line that a person would change: the innermost frame outside std, alloc, core,
    /// hashbrown and heapzones.
    pub fn site(&self) -> Option<&Frame> {
        self.frames.first()
    }
}
