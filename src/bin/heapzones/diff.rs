//! `heapzones diff`.

use std::cmp::Reverse;

use heapzones::Snapshot;

use crate::args::DiffFormat;
use crate::change::{Change, Figure, Pair, pairs};
use crate::grid::{self, Column};
use crate::text::names::{Distinct, printable, shorten_path};
use crate::text::units::{counted, size};

const FIGURES: [Figure; 4] = [Figure::Max, Figure::RunMax, Figure::Total, Figure::Current];
const HEADINGS: [&str; 5] = ["figure", "old", "new", "change", "%"];

/// A zone that changed, with a row for each figure that did.
struct Entry {
    path: String,
    largest: u64,
    rows: Vec<[String; HEADINGS.len()]>,
}

pub fn render(old: &Snapshot, new: &Snapshot, format: DiffFormat) -> String {
    let pairs = pairs(old, new);
    let mut entries: Vec<Entry> = pairs.iter().filter_map(entry).collect();
    if entries.is_empty() {
        return "No zone changed.\n".to_owned();
    }
    entries.sort_by_key(|entry| Reverse(entry.largest));
    let mut out = match format {
        DiffFormat::Table => table(&entries),
        DiffFormat::Markdown => markdown(&entries),
    };
    let unchanged = (pairs.len() - entries.len()) as u64;
    if unchanged > 0 {
        out += &format!("\n{} did not change.\n", counted(unchanged, "zone"));
    }
    out
}

fn entry(pair: &Pair) -> Option<Entry> {
    let came_or_went = pair.old.is_none() || pair.new.is_none();
    let changes: Vec<Change> = FIGURES
        .into_iter()
        .filter_map(|figure| pair.change(figure))
        .filter(|change| change.amount() > 0 || (came_or_went && change.figure == Figure::Max))
        .collect();
    Some(Entry {
        path: printable(pair.path),
        largest: changes.iter().map(|change| change.amount()).max()?,
        rows: changes.into_iter().map(|change| row(pair, change)).collect(),
    })
}

fn row(pair: &Pair, change: Change) -> [String; HEADINGS.len()] {
    [
        change.figure.name().to_owned(),
        pair.old.map_or("-".to_owned(), |_| size(change.old)),
        pair.new.map_or("-".to_owned(), |_| size(change.new)),
        change.in_bytes(),
        match (pair.old, pair.new) {
            (None, _) => "added".to_owned(),
            (_, None) => "removed".to_owned(),
            _ => change.in_percent(),
        },
    ]
}

fn table(entries: &[Entry]) -> String {
    let mut columns = Vec::new();
    for (index, heading) in HEADINGS.into_iter().enumerate() {
        let rows = entries.iter().flat_map(|entry| &entry.rows);
        let cells = rows.map(|row| row[index].clone());
        columns.push(match index {
            0 => Column::left(heading, cells),
            _ => Column::right(heading, cells),
        });
    }
    let room = grid::room_beside(&columns);
    let mut paths = Distinct::default();
    let zones = entries.iter().flat_map(|entry| {
        let mut cells = vec![String::new(); entry.rows.len()];
        cells[0] = paths.fit(&entry.path, room, shorten_path);
        cells
    });
    columns.insert(0, Column::left("zone", zones));
    let mut out = String::new();
    grid::write(&mut out, &columns);
    out
}

fn markdown(entries: &[Entry]) -> String {
    let mut out = format!("| zone | {} |\n|---|---|--:|--:|--:|--:|\n", HEADINGS.join(" | "));
    for entry in entries {
        let mut zone = markdown_text(&entry.path);
        for row in &entry.rows {
            out += &format!("| {} | {} |\n", std::mem::take(&mut zone), row.join(" | "));
        }
    }
    out
}

/// A path as a table cell that shows just that text.
fn markdown_text(path: &str) -> String {
    // Code is safe from markup, links and mentions. But within a table, renderers disagree on
    // backslashes and pipes in it, so such a path is spelled with character references.
    if !path.contains(['`', '|', '\\']) {
        return format!("`{path}`");
    }
    let spelled = path.chars().map(|c| match c {
        _ if c.is_ascii_punctuation() && c != '/' => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    });
    format!("<code>{}</code>", spelled.collect::<String>())
}
