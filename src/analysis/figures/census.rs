//! The figures of a census.

use crate::ledger::Count;

/// The blocks that were allocated while the census was on. `Display` prints the tables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Census {
    /// The present generation. The first is 0.
    pub generation: u64,
    /// A row for each zone and kind, in the order of a snapshot's zones. Rows stay when emptied.
    pub kinds: Vec<KindRow>,
    /// A row for each zone and size class, in the same order, smallest class first.
    pub sizes: Vec<SizeRow>,
}

/// One zone's own blocks of one kind.
///
/// A block's age is the number of generations ended since its allocation. It stops at 7.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KindRow {
    /// The zone's path.
    pub zone: String,
    /// The kind's name, or `None` for blocks allocated outside any kind.
    pub kind: Option<String>,
    /// Blocks still live.
    pub live: Count,
    /// Blocks ever allocated.
    pub total: Count,
    /// The live blocks, by age.
    pub live_by_age: [Count; 8],
    /// Blocks freed in the present generation, by their age then.
    pub freed_by_age: [Count; 8],
    /// A leak suspect: its bytes of age 7 rose across each of the last three generations, or a block
    /// keeps being replaced by a larger one, as in a `Vec` or a map that only grows.
    pub growing: bool,
}

/// One zone's own blocks of one size class.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SizeRow {
    /// The zone's path.
    pub zone: String,
    /// A power of two. The row covers sizes from this up to just below twice this.
    pub min_size: u64,
    /// Blocks still live.
    pub live: Count,
    /// Blocks ever allocated.
    pub total: Count,
}
