//! The plain numbers that a read returns.

/// The figures of a zone, with all its descendants.
///
/// Sizes are the bytes requested, without tag or padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes still live.
    pub current: u64,
    /// The highest that `current` has been.
    pub max: u64,
    /// Bytes ever charged. A `realloc` charges its whole new size.
    pub total: u64,
    /// Blocks still live.
    pub current_blocks: u64,
    /// Blocks ever charged. A `realloc` counts as one.
    pub total_blocks: u64,
}

/// The figures of a scope, with all its descendants.
///
/// The first five cover only blocks that were allocated inside the scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScopeStats {
    /// Bytes still live. It goes on falling after the scope was left.
    pub current: u64,
    /// The highest that `current` has been.
    pub max: u64,
    /// Bytes ever charged.
    pub total: u64,
    /// Blocks still live.
    pub current_blocks: u64,
    /// Blocks ever charged.
    pub total_blocks: u64,
    /// Bytes allocated minus bytes freed by threads inside the scope, whoever owned them.
    pub net: i64,
    /// The highest that `net` has been, at least 0: the headroom that the work needs.
    pub max_net: u64,
    /// The largest rise in the bytes used in arenas, from any low to a later high.
    pub arena_used: u64,
    /// The same for the bytes that arenas have reserved.
    pub arena_reserved: u64,
}

impl ScopeStats {
    /// What the work would have needed with an arena that fitted exactly: `max`, with the arenas'
    /// used bytes in the place of their chunks. Without arenas it equals `max`.
    ///
    /// It is too low if the heap peaked before the arena grew.
    pub fn demand(&self) -> u64 {
        self.max.saturating_sub(self.arena_reserved).saturating_add(self.arena_used)
    }
}

/// A number of blocks and their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// How many blocks.
    pub blocks: u64,
    /// Their sizes, added up.
    pub bytes: u64,
}

impl Count {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            blocks: self.blocks.wrapping_add(other.blocks),
            bytes: self.bytes.wrapping_add(other.bytes),
        }
    }
}
