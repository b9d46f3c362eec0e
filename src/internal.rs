//! What the `heapzones` command shares with the library. It is no part of the API, and may change
//! in any release.

use crate::analysis::snapshot::ZoneReport;

pub mod grid {
    pub use crate::report::grid::*;
}

pub mod save {
    pub use crate::report::save::*;
}

pub mod text {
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
