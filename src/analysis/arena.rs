//! Arenas: how much of their chunks is in use.

use crate::analysis::figures::ArenaReport;

/// A row for each name. Call it as the library.
pub(crate) fn read_arenas() -> Vec<ArenaReport> {
    Vec::new()
}
