//! A sheet's rows as the reader chose to see them, and their cells as text.

use std::cmp::Ordering;
use std::collections::{HashSet, VecDeque};

use super::sheet::{Cell, Row, Sheet};
use crate::text::code::shorten_name;
use crate::text::names::{path_below, shorten_path, width};
use crate::text::units::{count, duration, size};

/// How many readings a history in a row shows.
const SMALL_HISTORY: usize = 12;

/// How one view is sorted, filtered and folded.
#[derive(Clone, Default)]
pub struct Choice {
    /// The column, if not the sheet's own choice.
    pub sorted_by: Option<usize>,
    /// Names go up and figures down, unless this is set.
    pub reversed: bool,
    pub filter: String,
    /// The keys of the rows whose children are hidden.
    pub folded: HashSet<String>,
    /// Only rows of this zone and its descendants are listed.
    pub zone: Option<String>,
}

impl Choice {
    /// The column, and whether its least value comes first.
    pub fn order(&self, sheet: &Sheet) -> Option<(usize, bool)> {
        let column = sheet.sorted_by.map(|first| self.sorted_by.unwrap_or(first))?;
        Some((column, (column < sheet.names) != self.reversed))
    }

    fn covers(&self, row: &Row) -> bool {
        let Some((focus, zone)) = self.zone.as_ref().zip(row.zone.as_ref()) else { return true };
        zone == focus || path_below(zone, focus).is_some()
    }
}

/// A row in its place on the screen.
pub struct Entry<'a> {
    pub row: &'a Row,
    /// The lines that join it to its parent.
    branch: String,
    pub has_children: bool,
    pub is_folded: bool,
    /// What stands before a figure: `~` for an estimate.
    mark: &'static str,
}

/// The rows to show, with siblings in the chosen order. The columns to the right settle ties. A row
/// that the filter matches is shown with its ancestors, folded or not.
pub fn list<'a>(sheet: &'a Sheet, choice: &Choice) -> Vec<Entry<'a>> {
    let rows = &sheet.rows;
    let filter = choice.filter.trim().to_lowercase();
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); rows.len()];
    // Backwards, so that a row knows of its children, and in the end they are the other way round.
    for (place, row) in rows.iter().enumerate().rev().filter(|(_, row)| choice.covers(row)) {
        if !children[place].is_empty() || row.title.to_lowercase().contains(&filter) {
            match row.parent.filter(|parent| choice.covers(&rows[*parent])) {
                Some(parent) => children[parent].push(place),
                None => roots.push(place),
            }
        }
    }
    // Last first, as the walk takes them from the end.
    let sort = |places: &mut Vec<usize>| {
        if let Some((column, is_rising)) = choice.order(sheet) {
            places.sort_by(|a, b| {
                let [a, b] = [a, b].map(|place| rows[*place].cells.iter().skip(column));
                let order = a.zip(b).map(compare).fold(Ordering::Equal, Ordering::then);
                if is_rising { order.reverse() } else { order }
            });
        }
    };
    sort(&mut roots);
    let mark = if sheet.estimated.is_some() { "~" } else { "" };
    let mut entries = Vec::new();
    let mut waiting: Vec<_> =
        roots.into_iter().map(|place| (place, String::new(), String::new())).collect();
    while let Some((place, branch, trunk)) = waiting.pop() {
        let (row, below) = (&rows[place], &mut children[place]);
        let has_children = !below.is_empty();
        let is_folded = has_children && filter.is_empty() && choice.folded.contains(&row.key);
        entries.push(Entry { row, branch, has_children, is_folded, mark });
        if !is_folded {
            sort(below);
            waiting.extend(below.iter().enumerate().map(|(from_end, child)| match from_end {
                0 => (*child, format!("{trunk}└─ "), format!("{trunk}   ")),
                _ => (*child, format!("{trunk}├─ "), format!("{trunk}│  ")),
            }));
        }
    }
    entries
}

fn compare(cells: (&Cell, &Cell)) -> Ordering {
    match cells {
        (Cell::Name(a) | Cell::Path(a), Cell::Name(b) | Cell::Path(b)) => {
            a.chars().flat_map(char::to_lowercase).cmp(b.chars().flat_map(char::to_lowercase))
        }
        (a, b) => a.cmp(b),
    }
}

impl Entry<'_> {
    /// The cell in this column. A name is cut to `room`.
    pub fn text(&self, column: usize, room: usize) -> String {
        let marked = |bytes| format!("{}{}", if bytes > 0 { self.mark } else { "" }, size(bytes));
        match self.row.cells.get(column) {
            None => String::new(),
            Some(Cell::None) => "-".to_owned(),
            Some(Cell::Name(name)) => self.name(column, name, room, shorten_name),
            Some(Cell::Path(path)) => self.name(column, path, room, shorten_path),
            Some(Cell::Bytes(bytes)) => marked(*bytes),
            Some(Cell::Count(n)) => count(*n),
            Some(Cell::Time(time)) => duration(*time),
            Some(Cell::PerMille(part)) => format!("{}%", count(part / 10)),
            Some(Cell::BytesPerSecond(bytes)) => marked(*bytes) + "/s",
            Some(Cell::History) => sparks(&self.row.trend.history),
        }
    }

    fn name(
        &self,
        column: usize,
        name: &str,
        room: usize,
        cut: fn(&str, usize) -> String,
    ) -> String {
        if column > 0 {
            return cut(name, room);
        }
        // Where the tree is too deep to draw, a row gives its depth as a number.
        let (indent, most) = (width(&self.branch), room.saturating_sub(width(name)).max(room / 2));
        let branch = match indent <= most {
            true => self.branch.clone(),
            false => format!("{:>1$}", format!("[{}] ", indent / 3), room / 2),
        };
        let mut end = if self.is_folded { " [+]".to_owned() } else { String::new() };
        end.extend(self.row.warning.map(|warning| format!(" ({warning})")));
        let name = cut(name, room.saturating_sub(width(&branch) + width(&end)));
        format!("{branch}{name}{end}")
    }
}

/// The last readings from their low to their high. A swing of under an eighth of the value gets
/// only part of the height, so that noise doesn't look like a leak.
fn sparks(history: &VecDeque<u64>) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let last = || history.iter().copied().skip(history.len().saturating_sub(SMALL_HISTORY));
    let (low, high) = (last().min().unwrap_or(0), last().max().unwrap_or(0));
    let range = (high - low).max(high / 8).max(1) as f64;
    let level = |value: u64| LEVELS[((value - low) as f64 / range * 7.0).round() as usize];
    format!("{:>SMALL_HISTORY$}", last().map(level).collect::<String>())
}
