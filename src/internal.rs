//! What the `heapzones` command shares with the library. It is no part of the API, and may change
//! in any release.

use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::analysis::snapshot::ZoneReport;

pub mod debug_file {
    pub use crate::analysis::debug_file::{DebugFile, Symbolizer};
}

pub mod grid {
    pub use crate::report::grid::*;
}

pub mod save {
    pub use crate::report::save::*;
}

pub mod sites {
    pub use crate::report::sites::*;
}

pub mod table {
    pub use crate::report::table::layout::{Layout, Sort};
    pub use crate::report::table::with_layout;
}

pub mod text {
    pub mod code {
        pub use crate::text::code::*;
    }

    pub mod names {
        pub use crate::text::names::*;
    }

    pub mod units {
        pub use crate::text::units::*;
    }
}

/// The most threads that have had counters in the zone at once, or 0 if the report doesn't say.
pub fn threads_in(zone: &ZoneReport) -> u64 {
    zone.threads
}

/// What reports call a stack that has only addresses, such as `(raw stack 3f2a91c07be4d518)`.
pub fn raw_name(row: &StackRow) -> Option<String> {
    row.raw_name()
}

/// A frame's file as reports show it, also if an old report holds the compiler's absolute path.
pub fn relative_file(frame: &Frame) -> Option<String> {
    frame.relative_file()
}

/// A frame's function, or its module and address if it has no name.
pub fn frame_name(frame: &Frame) -> Option<String> {
    frame.name()
}

/// The stacks of the last allocations that failed.
pub fn failed_rows(stacks: &mut Stacks) -> &mut Vec<StackRow> {
    &mut stacks.failed
}
