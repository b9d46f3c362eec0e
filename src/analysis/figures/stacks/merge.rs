//! From stacks as they were captured to the rows of a report.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::origin::Origin;
use super::{Frame, StackRow, fingerprint};

/// The calls that a stack keeps outside the allocator.
pub(crate) const CALLS: usize = 128;

/// The frames of a stack that was captured inside the allocator, from the first outside it. Without
/// names the allocator's frames can't be told apart, so a raw stack stays whole.
pub(crate) fn outside_allocator(frames: &[Frame]) -> &[Frame] {
    if frames.first().is_none_or(Frame::is_raw) {
        return frames;
    }
    let is_shim = |frame: &Frame| frame.origin() == Origin::Shim;
    let start = match frames.iter().position(is_shim) {
        Some(first) => first + frames[first..].iter().take_while(|frame| is_shim(frame)).count(),
        // A shim that ends in a jump leaves no frame.
        None => {
            let libraries = frames.iter().take_while(|frame| !frame.is_hosts()).count();
            let is_ours = |frame: &Frame| frame.origin() == Origin::Heapzones;
            frames[..libraries].iter().rposition(is_ours).map_or(0, |last| last + 1)
        }
    };
    // The allocator's paths differ in depth, which must not move the place where a stack is cut.
    let frames = &frames[start..];
    let mut calls = frames.iter().enumerate().filter(|(_, frame)| !frame.inlined);
    calls.nth(CALLS - 1).map_or(frames, |(last, _)| &frames[..=last])
}

/// Adds up the rows that have the same zone and the same lines. Different addresses can be the same
/// lines: in an unrolled loop, or inside the allocator.
///
/// The rows come zone by zone. That order stays, and each zone's rows go largest first.
pub(crate) fn merge(rows: impl ExactSizeIterator<Item = StackRow>) -> Vec<StackRow> {
    let mut merged = Vec::<StackRow>::with_capacity(rows.len());
    let mut in_zone = HashMap::new();
    for row in rows {
        if merged.last().is_some_and(|last| last.zone != row.zone) {
            in_zone = HashMap::new();
        }
        let index = *in_zone.entry(fingerprint(&row.frames)).or_insert(merged.len());
        let Some(sum) = merged.get_mut(index) else {
            merged.push(row);
            continue;
        };
        sum.live = sum.live.saturating_plus(row.live);
        sum.at_peak = sum.at_peak.saturating_plus(row.at_peak);
        sum.total = sum.total.saturating_plus(row.total);
        sum.temporary = sum.temporary.saturating_plus(row.temporary);
        sum.growing |= row.growing;
    }
    for rows in merged.chunk_by_mut(|a, b| a.zone == b.zone) {
        rows.sort_by_cached_key(|row| {
            let sizes = [row.at_peak, row.live, row.total].map(|count| count.bytes);
            (Reverse(sizes), fingerprint(&row.frames))
        });
    }
    merged
}
