//! The tree of zones.

use crate::analysis::snapshot::ZoneReport;
use crate::report::grid::{self, Column};
use crate::text::names::{Distinct, NO_ZONE, printable_zone, shorten, width};
use crate::text::units::{BAR, bar, count, share, size};

/// The columns that one level of the tree takes.
const INDENT: usize = 3;

/// Indentation stops where it would leave a name fewer columns than this.
const NAME: usize = 18;

struct Row {
    name: String,
    depth: usize,
    at_peak: u64,
    current: u64,
    /// Nobody tracks the peak of a zone without its descendants.
    max: Option<u64>,
    total: u64,
    blocks: u64,
}

pub(super) fn write(out: &mut String, zones: &[ZoneReport]) {
    let root = zones.first().filter(|zone| zone.depth == 0);
    let mut rows: Vec<Row> = zones.iter().map(zone_row).collect();
    rows.extend(root.map(|root| no_zone_row(root, zones)));
    let peak = root.map_or(0, |root| root.at_peak);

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
    let names = Column::left("zone", tree(&rows, room));
    columns.insert(0, names);
    // Names come first: the bars get only what those leave.
    if peak > 0 && grid::room_beside(&columns) >= BAR {
        let bars = rows.iter().map(|row| bar(row.at_peak, peak));
        columns.insert(3, Column::left("", bars));
    }
    grid::write(out, &columns);
}

fn zone_row(zone: &ZoneReport) -> Row {
    Row {
        name: match zone.depth {
            0 => "(process)".to_owned(),
            _ => printable_zone(&zone.name),
        },
        depth: zone.depth,
        at_peak: zone.at_peak,
        current: zone.stats.current,
        max: Some(zone.stats.max),
        total: zone.stats.total,
        blocks: zone.stats.total_blocks,
    }
}

/// The root's own blocks, shown as its last child so that the top level adds up.
fn no_zone_row(root: &ZoneReport, zones: &[ZoneReport]) -> Row {
    let children = zones.iter().filter(|zone| zone.depth == 1);
    Row {
        name: NO_ZONE.to_owned(),
        depth: 1,
        at_peak: root.own_at_peak,
        current: root.own_current,
        max: (root.own_total == root.stats.total).then_some(root.stats.max),
        total: root.own_total,
        blocks: children.fold(root.stats.total_blocks, |rest, child| {
            rest.saturating_sub(child.stats.total_blocks)
        }),
    }
}

/// Each row's name after the lines that join it to its parent, within `room` columns. Where the
/// tree is too deep to draw, a row gives its depth as a number.
fn tree(rows: &[Row], room: usize) -> Vec<String> {
    let fits = |row: &Row| {
        let indent = row.depth.saturating_mul(INDENT);
        indent.saturating_add(width(&row.name).min(NAME)) <= room
    };
    let levels = match rows.iter().all(fits) {
        true => usize::MAX,
        false => (room.saturating_sub(NAME) / INDENT).max(1),
    };

    // For the row and each ancestor: its depth, whether a sibling follows, its children's names.
    let mut open: Vec<(usize, bool, Distinct)> = Vec::new();
    let mut cells = Vec::with_capacity(rows.len());
    for (row, has_next) in rows.iter().zip(siblings_follow(rows)) {
        while open.pop_if(|(depth, ..)| *depth >= row.depth).is_some() {}
        let mut cell = String::new();
        for (_, has_next, _) in open.iter().skip(1).take(levels - 1) {
            cell += if *has_next { "│  " } else { "   " };
        }
        if row.depth > levels {
            cell += &format!("   [{}] ", row.depth);
        } else if row.depth > 0 {
            cell += if has_next { "├─ " } else { "└─ " };
        }
        let columns = room.saturating_sub(width(&cell));
        cell += &match open.last_mut() {
            Some((.., siblings)) => siblings.fit(&row.name, columns, shorten),
            None => shorten(&row.name, columns),
        };
        cells.push(cell);
        open.push((row.depth, has_next, Distinct::default()));
    }
    cells
}

/// For each row, whether its parent has a later child.
fn siblings_follow(rows: &[Row]) -> Vec<bool> {
    let mut follows = vec![false; rows.len()];
    let mut open: Vec<usize> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        while let Some(earlier) = open.pop_if(|earlier| rows[*earlier].depth >= row.depth) {
            follows[earlier] = rows[earlier].depth == row.depth;
        }
        open.push(index);
    }
    follows
}
