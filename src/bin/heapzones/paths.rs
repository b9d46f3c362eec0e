//! Zones' paths as people type them, and lists of them in messages.

use heapzones::{Snapshot, ZoneReport};

use crate::Result;
use crate::text::names::{path_below, printable, shorten_path};

/// How many names a message lists.
const LISTED: usize = 10;

/// Whether `path` is that of `zone` or of a descendant.
pub fn is_within(path: &str, zone: &str) -> bool {
    path == zone || path_below(path, zone).is_some()
}

/// The zone with this path, given to `option` as it is or as reports print it. The first slash may
/// be left out. Spaces round the path, and a slash after it, count only if a zone has them.
pub fn find<'a>(report: &'a Snapshot, option: &str, typed: &str) -> Result<&'a ZoneReport> {
    let rooted = |path: &str| format!("/{}", path.strip_prefix('/').unwrap_or(path));
    let trimmed = typed.trim();
    let spellings = [typed, trimmed, trimmed.strip_suffix('/').unwrap_or(trimmed)].map(rooted);
    let zones = || report.zones.iter();
    let found = spellings.iter().find_map(|path| {
        report.get(path).or_else(|| zones().find(|zone| printable(&zone.path) == *path))
    });
    found.ok_or_else(|| {
        let [.., path] = &spellings;
        // A zone's name given without its ancestors is the likeliest slip.
        let mut known: Vec<&str> = zones().map(|zone| zone.path.as_str()).collect();
        known.sort_by_key(|known| !known.ends_with(path));
        format!("{option}: the report has no zone {}. It has {}", printable(path), list(&known))
    })
}

/// The first few of some paths or labels.
pub fn list(names: &[&str]) -> String {
    let listed = names.iter().take(LISTED).map(|name| shorten_path(&printable(name), 60));
    let listed = listed.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
