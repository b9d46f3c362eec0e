//! The last line of a report: what to try next.

use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;
use crate::text::units::share;

pub(super) fn for_snapshot(snapshot: &Snapshot) -> Option<String> {
    let part = lost_on_other_threads(snapshot)?;
    Some(format!(
        "Next: {part} is in no zone, where new threads start. Follow them with `all_threads` or `carry`."
    ))
}

pub(super) fn for_report(report: &Report) -> Option<String> {
    // Only the exit guard reads the variable, and only its reports have an ending.
    let could_have_stacks = report.stacks.is_none() && report.ended.is_some();
    let stacks = "Next: to see which lines allocate, use the feature \"stacks\" and run with HEAPZONES=stacks.";
    for_snapshot(&report.snapshot).or_else(|| could_have_stacks.then(|| stacks.to_owned()))
}

/// The share of all bytes that were allocated in no zone, if that is most of them, the program has
/// zones, and its first thread allocated too little to explain it.
fn lost_on_other_threads(snapshot: &Snapshot) -> Option<String> {
    let [root, _, ..] = &snapshot.zones[..] else { return None };
    // In a service, what is in no zone is the server's own: its connections and their buffers.
    if snapshot.zones.iter().any(|zone| zone.requests.is_some()) {
        return None;
    }
    let first = snapshot.threads.iter().min_by_key(|thread| thread.id)?;
    let (lost, total) = (root.own_total, root.stats.total);
    let on_other_threads = total.saturating_sub(first.allocated.bytes);
    let is_most = root.depth == 0 && lost > total / 2 && on_other_threads > lost / 2;
    is_most.then(|| share(lost as f64, total as f64))
}
