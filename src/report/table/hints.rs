//! The last line of a report: what to try next.

use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;
use crate::text::units::share;

pub(super) fn write(out: &mut String, report: &Report) {
    if let Some(part) = lost_on_other_threads(&report.snapshot) {
        *out += &format!(
            "Next: {part} is in no zone, where new threads start. Follow them with `all_threads` or `carry`."
        );
    } else if report.stacks.is_none() {
        *out += "Next: to see which lines allocate, use the feature \"stacks\" and run with HEAPZONES=stacks.";
    }
}

/// The share of all bytes that were allocated in no zone, if that is most of them, the program has
/// zones, and its first thread allocated too little to explain it.
fn lost_on_other_threads(snapshot: &Snapshot) -> Option<String> {
    let [root, _, ..] = &snapshot.zones[..] else { return None };
    let first = snapshot.threads.iter().min_by_key(|thread| thread.id)?;
    let (lost, total) = (root.own_total, root.stats.total);
    let on_other_threads = total.saturating_sub(first.allocated.bytes);
    let is_most = root.depth == 0 && lost > total / 2 && on_other_threads > lost / 2;
    is_most.then(|| share(lost as f64, total as f64))
}
