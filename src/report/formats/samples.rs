//! Zones and the call stacks below them as the samples of a profile, for pprof and flame graphs.
//!
//! A zone's samples add up to its own figure, which is exact. What its stacks leave over is a
//! sample without frames, and stacks whose estimates add up to more are scaled down to fit.

use std::collections::HashMap;

use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::analysis::snapshot::ZoneReport;
use crate::text::names::{NO_ZONE, printable, printable_zone};

/// A snapshot's zones, linked to their parents and to their stacks.
pub(super) struct Tree<'a> {
    zones: &'a [ZoneReport],
    parents: Vec<Option<usize>>,
    stacks: Vec<Vec<&'a StackRow>>,
}

/// A zone's place in the snapshot, and one of its stacks or the rest of it.
pub(super) type Sample<'a> = (usize, Option<&'a StackRow>);

impl<'a> Tree<'a> {
    pub(super) fn new(zones: &'a [ZoneReport], stacks: Option<&'a Stacks>) -> Self {
        let mut open: Vec<usize> = Vec::new();
        let mut parents = Vec::with_capacity(zones.len());
        for (place, zone) in zones.iter().enumerate() {
            while open.pop_if(|place| zones[*place].depth >= zone.depth).is_some() {}
            parents.push(open.last().copied());
            open.push(place);
        }
        let mut by_path: HashMap<&str, Vec<_>> = HashMap::new();
        for row in stacks.iter().flat_map(|stacks| &stacks.rows) {
            by_path.entry(&row.zone).or_default().push(row);
        }
        // A zone that was made after the snapshot has no figure for its stacks to share.
        let stacks = zones.iter().map(|zone| by_path.remove(&*zone.path).unwrap_or_default());
        Self { zones, parents, stacks: stacks.collect() }
    }

    /// A zone and its ancestors, innermost first. The root is a frame only in its own stack.
    pub(super) fn ancestry(&self, zone: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(zone), |zone| {
            self.parents[*zone].filter(|parent| self.zones[*parent].depth > 0)
        })
    }

    /// The zones of an [`ancestry`](Self::ancestry).
    pub(super) fn zones_of(&self, zone: usize) -> Vec<&'a ZoneReport> {
        self.ancestry(zone).map(|zone| &self.zones[zone]).collect()
    }

    pub(super) fn samples(&self) -> impl Iterator<Item = Sample<'a>> {
        self.stacks.iter().enumerate().flat_map(|(zone, rows)| {
            [None].into_iter().chain(rows.iter().copied().map(Some)).map(move |row| (zone, row))
        })
    }

    /// The value of each of the [`samples`](Self::samples), from each zone's `own` figure.
    pub(super) fn values(
        &self,
        own: impl IntoIterator<Item = u64>,
        estimate: fn(&StackRow) -> u64,
    ) -> Vec<u64> {
        let mut values = Vec::new();
        for (own, rows) in own.into_iter().zip(&self.stacks) {
            let sum: u128 = rows.iter().map(|row| u128::from(estimate(row))).sum();
            let whole = sum.max(own.into()).max(1);
            let share = |row: &&StackRow| u128::from(estimate(row)) * u128::from(own) / whole;
            let shares = rows.iter().map(|row| share(row) as u64);
            values.push(own - shares.clone().sum::<u64>());
            values.extend(shares);
        }
        values
    }

    /// For each zone, a figure less that of its children.
    pub(super) fn own(&self, figure: fn(&ZoneReport) -> u64) -> Vec<u64> {
        let mut own: Vec<u64> = self.zones.iter().map(figure).collect();
        for (zone, parent) in self.zones.iter().zip(&self.parents) {
            if let Some(parent) = *parent {
                own[parent] = own[parent].saturating_sub(figure(zone));
            }
        }
        own
    }
}

pub(super) fn zone_name(zone: &ZoneReport) -> String {
    match zone.depth {
        0 => NO_ZONE.to_owned(),
        _ => printable_zone(&zone.name),
    }
}

pub(super) fn function_name(frame: &Frame) -> String {
    let mut names = frame.name().into_iter().chain(frame.file.clone());
    printable(names.find(|name| !name.is_empty()).as_deref().unwrap_or("(unknown)"))
}
