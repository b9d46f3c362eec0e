//! Zones' paths as people type them.

use heapzones::{Snapshot, ZoneReport};

use crate::Result;
use crate::markup::Format;
use crate::text::names::{path_below, printable};

/// Whether `path` is that of `zone` or of a descendant.
pub fn is_within(path: &str, zone: &str) -> bool {
    path == zone || path_below(path, zone).is_some()
}

/// The zone of a report that was named to `option`. See [`position`].
pub fn find<'a>(report: &'a Snapshot, option: &str, typed: &str) -> Result<&'a ZoneReport> {
    let known: Vec<_> = report.zones.iter().map(|zone| zone.path.as_str()).collect();
    Ok(&report.zones[position(&known, option, typed)?])
}

/// Which of the `known` paths was given to `option`, as it is or as reports print it. The first
/// slash may be left out. Spaces round the path, and a slash after it, count only if a zone has them.
pub fn position(known: &[&str], option: &str, typed: &str) -> Result<usize> {
    let rooted = |path: &str| format!("/{}", path.strip_prefix('/').unwrap_or(path));
    let trimmed = typed.trim();
    let spellings = [typed, trimmed, trimmed.strip_suffix('/').unwrap_or(trimmed)].map(rooted);
    let found = spellings.iter().find_map(|path| {
        let exact = known.iter().position(|known| known == path);
        exact.or_else(|| known.iter().position(|known| printable(known) == *path))
    });
    found.ok_or_else(|| {
        let [.., path] = &spellings;
        // A zone's name given without its ancestors is the likeliest slip.
        let mut known = known.to_vec();
        known.sort_by_key(|known| !known.ends_with(path));
        let (path, known) = (printable(path), Format::Text.list(&known));
        format!("{option}: the report has no zone {path}. It has {known}")
    })
}
