//! What a report must be beyond well-typed JSON.
//!
//! Figures are not checked against each other: a snapshot taken while threads allocate reads them
//! at different moments.

use std::collections::HashSet;

use crate::analysis::snapshot::ZoneReport;
use crate::handles::zone::child_path;
use crate::text::names::{printable, shorten};

const MAX_LEVELS: usize = 256;

/// Checks that the rows are one tree, depth first, whose paths, names and depths agree.
pub(super) fn tree(zones: &[ZoneReport]) -> Result<(), String> {
    let rest = match zones {
        [root, rest @ ..] if (&*root.path, &*root.name, root.depth) == ("/", "", 0) => rest,
        _ => return Err("its first zone is not the root, \"/\"".to_owned()),
    };
    let mut seen = HashSet::from(["/"]);
    // The paths of the last row and its ancestors.
    let mut open = vec!["/"];
    for zone in rest {
        let fault = |what: &str| {
            let path = shorten(&printable(&zone.path), 60);
            Err(format!("the zone \"{path}\" {what}"))
        };
        if !seen.insert(&zone.path) {
            return fault("appears twice");
        }
        if zone.depth > MAX_LEVELS {
            return fault(&format!("is more than {MAX_LEVELS} levels deep"));
        }
        if !(1..=open.len()).contains(&zone.depth) {
            return fault("does not follow its parent");
        }
        open.truncate(zone.depth);
        if zone.name.is_empty() || zone.path != child_path(open[zone.depth - 1], &zone.name) {
            return fault("does not match its name and its parent's path");
        }
        open.push(&zone.path);
    }
    Ok(())
}
