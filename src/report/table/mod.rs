//! The tables that `Display` prints.

mod census;
mod footprint;
mod phases;
#[cfg(test)]
mod tests;
mod zones;

use std::fmt;

use crate::analysis::figures::Census;
use crate::analysis::snapshot::Snapshot;
use crate::runtime::library;
use crate::text::units::{counted, size};

/// What a report for people says in place of zeros.
const NOT_INSTALLED: &str = "\
heapzones: not installed, so nothing was counted. Make it the global allocator:

    #[global_allocator]
    static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
";

/// Prints the tree of zones, then the phases if there are any, within 100 columns.
impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| write_snapshot(out, self))
    }
}

/// Prints each zone's size classes, kinds and ages, then the leak suspects, within 100 columns.
impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| census::write(out, self))
    }
}

/// Lays a table out in the library's own memory, and hands it over in one piece.
fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut String)) -> fmt::Result {
    let mut out = String::new();
    library(|| write(&mut out));
    f.write_str(out.trim_end())
}

fn write_snapshot(out: &mut String, snapshot: &Snapshot) {
    if snapshot.installed {
        zones::write(out, &snapshot.zones);
        phases::write(out, &snapshot.zones);
        *out += &format!("\nNot counted above: {} used by heapzones", size(snapshot.overhead));
        if snapshot.uncounted > 0 {
            *out += &format!(", {} allocated in `uncounted`", size(snapshot.uncounted));
        }
        *out += ".\n";
    } else {
        *out += NOT_INSTALLED;
    }
    if snapshot.refused > 0 {
        *out += &format!(
            "Past a limit: refused {} for a zone or kind. Their bytes are under (overflow).\n",
            counted(snapshot.refused, "request")
        );
    }
}
