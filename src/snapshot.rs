//! One reading of every zone.

use crate::{PhaseStats, Stats};

/// The figures of every zone. `Display` prints the table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// Every zone, depth first from the root, siblings in order of creation.
    pub zones: Vec<ZoneReport>,
    /// Whether a `ZoneAlloc` was the global allocator. If not, the zeros mean nothing.
    pub installed: bool,
    /// Whether that allocator was made with `exact()`.
    pub exact: bool,
    /// The library's own live bytes, without tags.
    pub overhead: u64,
    /// Live bytes that were allocated during `uncounted`.
    pub uncounted: u64,
    /// Requests for a zone or kind past a limit.
    pub refused: u64,
}

impl Snapshot {
    /// The row of the zone with this path, such as `"/"` or `"/compile/parse"`.
    pub fn get(&self, path: &str) -> Option<&ZoneReport> {
        self.zones.iter().find(|zone| zone.path == path)
    }
}

/// One zone's row in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ZoneReport {
    /// The names from the root down, with `/` and `\` inside a name written `\/` and `\\`.
    pub path: String,
    /// The zone's name, unescaped. The root's is empty.
    pub name: String,
    /// The number of ancestors: 0 for the root.
    pub depth: usize,
    /// The figures, with all descendants.
    pub stats: Stats,
    /// Live bytes, without descendants.
    pub own_current: u64,
    /// Bytes ever charged, without descendants.
    pub own_total: u64,
    /// Bytes held when the process was at its peak, with descendants.
    pub at_peak: u64,
    /// Bytes held when the process was at its peak, without descendants.
    pub own_at_peak: u64,
    /// The zone's runs as a phase, if it had any.
    pub phase: Option<PhaseStats>,
}
