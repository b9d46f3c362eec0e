//! Rows, added up by their site.

use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::ledger::Count;
use std::cmp::Reverse;
use std::collections::HashMap;

/// The rows of one zone that have one site, added up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site<'a> {
    pub(super) zone: &'a str,
    /// `None` for the rows that have no site.
    pub(super) frame: Option<&'a Frame>,
    pub(super) live: Count,
    pub(super) at_peak: Count,
    pub(super) total: Count,
    pub(super) temporary: Count,
    /// Whether any of the rows is a leak suspect.
    pub(super) growing: bool,
}

/// The sites of all zones, largest first: by their bytes at the peak, then live, then in total.
pub(super) fn sites(stacks: &Stacks) -> Vec<Site<'_>> {
    let mut sites = Vec::new();
    let mut indices = HashMap::new();
    for row in &stacks.rows {
        let &StackRow { ref zone, live, at_peak, total, temporary, growing, .. } = row;
        let site = Site { zone, frame: row.lead(), live, at_peak, total, temporary, growing };
        let index = *indices.entry((zone, site.frame.map(Frame::place))).or_insert(sites.len());
        match sites.get_mut(index) {
            Some(earlier) => Site::absorb(earlier, &site),
            None => sites.push(site),
        }
    }
    sites.sort_by_key(|site| Reverse([site.at_peak, site.live, site.total].map(|n| n.bytes)));
    sites
}

impl Site<'_> {
    /// Adds the figures of `other`. They may come from a file, so the sums saturate.
    pub(super) fn absorb(&mut self, other: &Self) {
        let sums = [&mut self.live, &mut self.at_peak, &mut self.total, &mut self.temporary];
        let parts = [other.live, other.at_peak, other.total, other.temporary];
        for (sum, part) in sums.into_iter().zip(parts) {
            sum.blocks = sum.blocks.saturating_add(part.blocks);
            sum.bytes = sum.bytes.saturating_add(part.bytes);
        }
        self.growing |= other.growing;
    }
}
