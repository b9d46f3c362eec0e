//! The figures of sampled call stacks.

mod origin;

use crate::ledger::Count;
use crate::text::names::from_package;
use origin::Origin;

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
        self.frames.iter().find(|frame| frame.is_hosts())
    }
}

impl Frame {
    /// Whether the frame is known to be outside std, alloc, core, hashbrown and heapzones.
    pub(crate) fn is_hosts(&self) -> bool {
        Origin::of(self) == Origin::Host
    }

    /// Whether it is `__rust_alloc` or one of its kin.
    #[cfg(feature = "stacks")]
    pub(crate) fn is_shim(&self) -> bool {
        Origin::of(self) == Origin::Shim
    }

    /// Whether it is in heapzones.
    #[cfg(feature = "stacks")]
    pub(crate) fn is_own(&self) -> bool {
        Origin::of(self) == Origin::Own
    }

    /// The file from its package's folder on, such as `syn-2.0.1/src/expr.rs`, if it is in one.
    pub(crate) fn file_from_package(&self) -> Option<&str> {
        self.file.as_deref().map(from_package)
    }

    /// What makes two frames one site: the line, or the function if there is no line.
    ///
    /// The instances of a generic function have different names, and are one line to a person.
    pub(crate) fn place(&self) -> (Option<&str>, Option<u32>, Option<&str>) {
        let function = self.function.as_deref().filter(|_| self.line.is_none());
        (self.file.as_deref(), self.line, function)
    }
}
