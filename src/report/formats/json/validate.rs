//! What a report must be beyond well-typed JSON.
//!
//! Figures are not checked against each other: a snapshot taken while threads allocate reads them
//! at different moments.

use std::collections::HashSet;

use super::{CUT_OFF, FOREIGN};
use crate::analysis::snapshot::ZoneReport;
use crate::text::names::{printable, shorten};

const MAX_NESTING: usize = 64;
const MAX_LEVELS: usize = 256;

/// Checks that `text` opens an object and is not nested too deeply, even in unknown fields.
pub(super) fn outline(text: &str) -> Result<(), String> {
    match text.trim_start().chars().next() {
        None => return Err("the file is empty".to_owned()),
        Some('{') => {}
        Some(_) => return Err(format!("{FOREIGN}: it does not start with '{{'")),
    }
    let (mut nesting, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' if nesting == MAX_NESTING => {
                return Err(format!("nested more than {MAX_NESTING} deep, the limit for a report"));
            }
            b'{' | b'[' => nesting += 1,
            b'}' | b']' => nesting = nesting.saturating_sub(1),
            _ => {}
        }
    }
    // serde_json reports every other early end as one, but calls half a number invalid.
    if nesting > 0 && text.ends_with(['-', '+', '.', 'e', 'E']) {
        return Err(CUT_OFF.to_owned());
    }
    Ok(())
}

/// Checks that the rows are one tree, depth first, whose paths, names and depths agree.
pub(super) fn tree(zones: &[ZoneReport]) -> Result<(), String> {
    let rest = match zones {
        [root, rest @ ..] if (&*root.path, &*root.name, root.depth) == ("/", "", 0) => rest,
        _ => return Err("its first zone is not the root, \"/\"".to_owned()),
    };
    let mut seen = HashSet::from(["/"]);
    // The paths of the last row and its ancestors, as prefixes of their children's.
    let mut open = vec![""];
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
        let name = zone.name.replace('\\', r"\\").replace('/', r"\/");
        if name.is_empty() || zone.path != format!("{}/{name}", open[zone.depth - 1]) {
            return fault("does not match its name and its parent's path");
        }
        open.push(&zone.path);
    }
    Ok(())
}
