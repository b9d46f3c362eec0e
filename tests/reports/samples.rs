//! Reports with known figures.

use heapzones::Snapshot;
use serde_json::{Value, json};

/// Never edit this file: it stands for the reports that users have saved.
pub const V1: &str = include_str!("../fixtures/report-v1.json");

/// Names that one format or another could take for syntax, and names that an escape could turn
/// into each other.
pub const NAMES: &str = include_str!("../fixtures/awkward-names.json");

pub fn v1() -> Value {
    serde_json::from_str(V1).unwrap()
}

pub fn load(report: &Value) -> Snapshot {
    Snapshot::read_json(report.to_string().as_bytes()).unwrap()
}

pub fn names() -> Vec<String> {
    serde_json::from_str(NAMES).unwrap()
}

/// A report whose root holds nothing itself, with a child for each name and number of bytes.
pub fn flat(zones: impl IntoIterator<Item = (impl AsRef<str>, u64)>) -> Value {
    let row = |name: &str, bytes: u64, own: u64| {
        json!({
            "path": format!("/{}", name.replace('\\', r"\\").replace('/', r"\/")),
            "name": name,
            "depth": usize::from(!name.is_empty()),
            "stats": {"current": 0, "max": bytes, "total": bytes, "current_blocks": 0, "total_blocks": 0},
            "own_current": 0, "own_total": own, "at_peak": bytes, "own_at_peak": own,
        })
    };
    let zones: Vec<_> = zones.into_iter().collect();
    let root = row("", zones.iter().map(|(_, bytes)| bytes).sum(), 0);
    let children = zones.iter().map(|(name, bytes)| row(name.as_ref(), *bytes, *bytes));
    let mut report = v1();
    report["zones"] = [root].into_iter().chain(children).collect();
    report
}

pub fn awkward() -> Value {
    flat(names().into_iter().map(|name| (name, 2048)))
}

#[track_caller]
pub fn assert_inert(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
