//! The tree of zones.

use std::cmp::Reverse;

use super::layout::{Layout, Sort};
use super::tree::{self, Node};
use crate::analysis::snapshot::ZoneReport;
use crate::report::grid::{self, Column};
use crate::text::names::{NO_ZONE, printable, printable_zone};
use crate::text::units::{BAR, bar, count, share, size};

/// What the table calls the blocks that a parent holds itself.
const OWN: &str = "(own)";

struct Row {
    at_peak: u64,
    current: u64,
    /// Nobody tracks the peak of a zone without its descendants, or of several together.
    max: Option<u64>,
    total: u64,
    blocks: u64,
}

pub(super) fn write(out: &mut String, zones: &[ZoneReport], layout: Layout) {
    let peak = zones.first().map_or(0, |top| top.at_peak);
    let (nodes, rows) = rows(zones, peak, layout);
    let column =
        |heading, cell: &dyn Fn(&Row) -> String| Column::right(heading, rows.iter().map(cell));
    let mut columns = vec![
        column("at peak", &|row| size(row.at_peak)),
        column("share", &|row| share(row.at_peak as f64, peak as f64)),
        column("current", &|row| size(row.current)),
        column("max", &|row| row.max.map_or("-".to_owned(), size)),
        column("total", &|row| size(row.total)),
        column("blocks", &|row| count(row.blocks)),
    ];
    let room = grid::room_beside(&columns);
    columns.insert(0, Column::left("zone", tree::draw(&nodes, room)));
    // Names come first: the bars get only what those leave.
    if peak > 0 && grid::room_beside(&columns) >= BAR {
        let bars = rows.iter().map(|row| bar(row.at_peak, peak));
        columns.insert(3, Column::left("", bars));
    }
    grid::write(out, &columns);
}

/// A row for each zone that is shown. After a parent's children come the sum of those that are left
/// out, and its own blocks where they matter, so that the rows below it add up to it.
fn rows(zones: &[ZoneReport], peak: u64, layout: Layout) -> (Vec<Node>, Vec<Row>) {
    // The children of each zone, and last the zones that have no parent here.
    let mut children = vec![Vec::new(); zones.len() + 1];
    let mut open = Vec::new();
    for (index, (depth, _)) in tree::nest(zones.iter().map(|zone| &*zone.path)).enumerate() {
        open.truncate(depth);
        children[open.last().copied().unwrap_or(zones.len())].push(index);
        open.push(index);
    }
    if let Some(sort) = layout.sort.or(layout.top.map(|_| Sort::default())) {
        for siblings in &mut children {
            siblings.sort_by_key(|&index| Reverse(zone_row(&zones[index]).figure(sort)));
        }
    }
    let top = layout.top.unwrap_or(usize::MAX);
    let mut table = Table { zones, children: &children, peak, top, rows: Default::default() };
    children[zones.len()].iter().for_each(|&index| table.add(index, 0));
    table.rows
}

struct Table<'a> {
    zones: &'a [ZoneReport],
    children: &'a [Vec<usize>],
    peak: u64,
    top: usize,
    rows: (Vec<Node>, Vec<Row>),
}

impl Table<'_> {
    /// Adds a zone and all that is below it. Zones nest to a limited depth, so it may recurse.
    fn add(&mut self, index: usize, depth: usize) {
        let (zones, children) = (self.zones, &self.children[index]);
        let zone = &zones[index];
        self.push(name(zone, depth), depth, zone_row(zone));
        let (shown, left_out) = children.split_at(self.top.min(children.len()));
        shown.iter().for_each(|&child| self.add(child, depth + 1));

        let sum = |some: &[usize]| some.iter().map(|&it| zone_row(&zones[it])).reduce(Row::plus);
        if let Some(row) = sum(left_out) {
            self.push(format!("({} more)", count(left_out.len() as u64)), depth + 1, row);
        }
        let name = match zone.depth {
            0 => NO_ZONE,
            _ if !children.is_empty() && holds_much_itself(zone, self.peak) => OWN,
            _ => return,
        };
        let row = own_row(zone, sum(children).map_or(0, |row| row.blocks));
        self.push(name.to_owned(), depth + 1, row);
    }

    fn push(&mut self, name: String, depth: usize, row: Row) {
        self.rows.extend([(Node { name, depth }, row)]);
    }
}

impl Row {
    fn figure(&self, sort: Sort) -> u64 {
        match sort {
            Sort::AtPeak => self.at_peak,
            Sort::Current => self.current,
            Sort::Max => self.max.unwrap_or(0),
            Sort::Total => self.total,
            Sort::Blocks => self.blocks,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            at_peak: self.at_peak.saturating_add(other.at_peak),
            current: self.current.saturating_add(other.current),
            max: None,
            total: self.total.saturating_add(other.total),
            blocks: self.blocks.saturating_add(other.blocks),
        }
    }
}

/// Whether its own bytes are a hundredth of the peak, now or at the peak.
fn holds_much_itself(zone: &ZoneReport, peak: u64) -> bool {
    zone.own_at_peak.max(zone.own_current) >= peak.div_ceil(100).max(1)
}

fn name(zone: &ZoneReport, depth_in_table: usize) -> String {
    match depth_in_table {
        _ if zone.depth == 0 => "(process)".to_owned(),
        0 => printable(&zone.path),
        _ if zone.name == OWN => OWN.replacen('(', r"\u{28}", 1),
        _ => printable_zone(&zone.name),
    }
}

fn zone_row(zone: &ZoneReport) -> Row {
    Row {
        at_peak: zone.at_peak,
        current: zone.stats.current,
        max: Some(zone.stats.max),
        total: zone.stats.total,
        blocks: zone.stats.total_blocks,
    }
}

fn own_row(zone: &ZoneReport, blocks_of_children: u64) -> Row {
    // A child that adopted blocks may hold them without having allocated any.
    let is_alone = zone.own_total == zone.stats.total
        && (zone.own_current, zone.own_at_peak) == (zone.stats.current, zone.at_peak);
    Row {
        at_peak: zone.own_at_peak,
        current: zone.own_current,
        max: is_alone.then_some(zone.stats.max),
        total: zone.own_total,
        blocks: zone.stats.total_blocks.saturating_sub(blocks_of_children),
    }
}
