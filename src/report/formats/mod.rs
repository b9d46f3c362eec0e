//! A snapshot in the formats that other programs read.

mod folded;
mod json;
mod openmetrics;
mod pprof;

use std::io::{self, Write};

use crate::analysis::snapshot::ZoneReport;
use crate::runtime::library;

/// Encodes a report in the library's own memory, then hands it to the caller's writer in one
/// piece. What that writer allocates is the caller's, and it needs no buffer.
fn emit(mut out: impl Write, encode: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<()> {
    out.write_all(&library(encode)?)?;
    out.flush()
}

/// A snapshot's rows, linked to their parents.
struct Tree<'a> {
    zones: &'a [ZoneReport],
    parents: Vec<Option<usize>>,
}

impl<'a> Tree<'a> {
    fn new(zones: &'a [ZoneReport]) -> Self {
        let mut open: Vec<usize> = Vec::new();
        let mut parents = Vec::with_capacity(zones.len());
        for (row, zone) in zones.iter().enumerate() {
            while open.pop_if(|row| zones[*row].depth >= zone.depth).is_some() {}
            parents.push(open.last().copied());
            open.push(row);
        }
        Self { zones, parents }
    }

    /// A row as a call stack, innermost first. The root is a frame only in its own stack.
    fn stack(&self, row: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(row), |row| {
            self.parents[*row].filter(|parent| self.zones[*parent].depth > 0)
        })
    }

    /// For each row, a figure less that of its children.
    fn own(&self, figure: fn(&ZoneReport) -> u64) -> Vec<u64> {
        let mut own: Vec<u64> = self.zones.iter().map(figure).collect();
        for (zone, parent) in self.zones.iter().zip(&self.parents) {
            if let Some(parent) = *parent {
                own[parent] = own[parent].saturating_sub(figure(zone));
            }
        }
        own
    }
}

/// A zone's name as a frame of a stack.
fn frame(zone: &ZoneReport) -> String {
    match zone.depth {
        0 => crate::text::names::NO_ZONE.to_owned(),
        _ => crate::text::names::printable_zone(&zone.name),
    }
}
