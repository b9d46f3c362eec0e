//! The tree of zones.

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
    /// Nobody tracks the peak of a zone without its descendants.
    max: Option<u64>,
    total: u64,
    blocks: u64,
}

pub(super) fn write(out: &mut String, zones: &[ZoneReport]) {
    let peak = zones.first().map_or(0, |top| top.at_peak);
    let (nodes, rows) = rows(zones, peak);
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

/// A row for each zone. A parent's own blocks follow as its last child where they matter, so that
/// its children add up to it.
fn rows(zones: &[ZoneReport], peak: u64) -> (Vec<Node>, Vec<Row>) {
    let mut rows = (Vec::new(), Vec::new());
    // The last zone and its ancestors, each with the blocks of its children if it has any.
    let mut open: Vec<(&ZoneReport, Option<u64>)> = Vec::new();
    let depths = tree::nest(zones.iter().map(|zone| zone.path.as_str())).map(|(depth, _)| depth);
    // One more turn, at depth 0, ends the zones that are still open.
    for (depth, zone) in depths.zip(zones.iter().map(Some)).chain([(0, None)]) {
        while open.len() > depth
            && let Some((parent, children)) = open.pop()
        {
            let name = match children {
                _ if parent.depth == 0 => NO_ZONE,
                Some(_) if holds_much_itself(parent, peak) => OWN,
                _ => continue,
            };
            let node = Node { name: name.to_owned(), depth: open.len() + 1 };
            rows.extend([(node, own_row(parent, children.unwrap_or(0)))]);
        }
        let Some(zone) = zone else { break };
        if let Some((_, children)) = open.last_mut() {
            *children = Some(children.unwrap_or(0).saturating_add(zone.stats.total_blocks));
        }
        open.push((zone, None));
        rows.extend([(Node { name: name(zone, depth), depth }, zone_row(zone))]);
    }
    rows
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
