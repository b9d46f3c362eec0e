//! `heapzones diff`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter::{once, repeat};

use heapzones::{ArenaReport, Report};

use crate::args::DiffFormat;
use crate::change::{Change, Figure, Pair, Row, ZonePair, pairs, zone_pairs};
use crate::grid::{self, Column};
use crate::sites::{Measure, Sites};
use crate::text::names::{Distinct, printable, printable_name, shorten_path};
use crate::text::units::counted;

const HEADINGS: [&str; 5] = ["figure", "old", "new", "change", "%"];

/// The most inputs that are listed.
const INPUTS: usize = 30;

/// The most sites that are listed for each measure.
const SITES: usize = 5;

/// A zone, input or arena that changed, with a row for each figure that did.
struct Entry {
    /// The cells before the figures.
    names: Vec<String>,
    /// The largest change in bytes, and the largest in a count.
    largest: (u64, u64),
    rows: Vec<[String; HEADINGS.len()]>,
}

pub fn render(old: &Report, new: &Report, format: DiffFormat) -> String {
    let zones = zone_pairs(&old.snapshot, &new.snapshot);
    let arenas = pairs(&old.snapshot.arenas, &new.snapshot.arenas, |arena| &arena.name);
    let table = |headings: &[&str], entries: &[Entry]| match format {
        _ if entries.is_empty() => String::new(),
        DiffFormat::Table => table(headings, entries),
        DiffFormat::Markdown => markdown(headings, entries),
    };

    let changed = largest_first(zones.iter().filter_map(zone_entry));
    let mut sections = vec![table(&["zone"], &changed)];
    sections.push(match zones.len() - changed.len() {
        _ if changed.is_empty() => "No zone changed.\n".to_owned(),
        0 => String::new(),
        same => format!("{} did not change.\n", counted(same as u64, "zone")),
    });

    let inputs = largest_first(zones.iter().flat_map(input_entries));
    let (inputs, rest) = inputs.split_at(inputs.len().min(INPUTS));
    sections.push(table(&["phase", "input"], inputs));
    if !rest.is_empty() {
        sections.push(format!("{} changed less.\n", counted(rest.len() as u64, "more input")));
    }
    sections.push(table(&["arena"], &largest_first(arenas.iter().filter_map(arena_entry))));

    if let Some(sites) = Sites::compare(old, new) {
        let grown = sites.most_grown(SITES, |_| &Measure::ALL);
        sections.push(match format {
            DiffFormat::Table => grown.text(),
            DiffFormat::Markdown => grown.markdown(markdown_text),
        });
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn largest_first(entries: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|entry| Reverse(entry.largest));
    entries
}

fn zone_entry(pair: &ZonePair) -> Option<Entry> {
    entry(vec![printable(pair.name)], pair, |figure| pair.heading(figure))
}

fn input_entries(zone: &ZonePair) -> Vec<Entry> {
    let names = |label| vec![printable(zone.name), printable(label)];
    let inputs = zone.inputs().unwrap_or_default();
    inputs.iter().filter_map(|pair| entry(names(pair.name), pair, Figure::name)).collect()
}

impl Row for ArenaReport {
    fn get(&self, figure: Figure) -> Option<u64> {
        match figure {
            Figure::Max => Some(self.max_used),
            Figure::Total => Some(self.total_used),
            _ => None,
        }
    }
}

fn arena_entry(pair: &Pair<ArenaReport>) -> Option<Entry> {
    let heading = |figure| if figure == Figure::Max { "max used" } else { "total used" };
    entry(vec![printable_name(pair.name)], pair, heading)
}

/// `None` if nothing changed. One that came or went has at least a row.
fn entry<T: Row>(
    names: Vec<String>,
    pair: &Pair<T>,
    heading: impl Fn(Figure) -> &'static str,
) -> Option<Entry> {
    let came_or_went = pair.old.is_none() || pair.new.is_none();
    let changes = Figure::ALL.into_iter().filter_map(|figure| pair.change(figure)).enumerate();
    let changes: Vec<Change> = changes
        .filter(|(place, change)| change.amount() > 0 || (came_or_went && *place == 0))
        .map(|(_, change)| change)
        .collect();
    let largest = |is_bytes| {
        let changes = changes.iter().filter(|change| change.figure.is_bytes() == is_bytes);
        changes.map(|change| change.amount()).max().unwrap_or(0)
    };
    let row = |&change: &Change| {
        let Change { figure, old, new } = change;
        [
            heading(figure).to_owned(),
            pair.old.map_or("-".to_owned(), |_| figure.text(old)),
            pair.new.map_or("-".to_owned(), |_| figure.text(new)),
            change.signed(),
            match (pair.old, pair.new) {
                (None, _) => "added".to_owned(),
                (_, None) => "removed".to_owned(),
                _ => change.in_percent(),
            },
        ]
    };
    let rows: Vec<_> = changes.iter().map(row).collect();
    (!rows.is_empty()).then(|| Entry { names, largest: (largest(true), largest(false)), rows })
}

fn table(names: &[&str], entries: &[Entry]) -> String {
    let mut columns = Vec::new();
    for (index, heading) in HEADINGS.into_iter().enumerate() {
        let rows = entries.iter().flat_map(|entry| &entry.rows);
        let cells = rows.map(|row| row[index].clone());
        columns.push(match index {
            0 => Column::left(heading, cells),
            _ => Column::right(heading, cells),
        });
    }
    for (index, heading) in names.iter().enumerate().rev() {
        let room = grid::room_beside(&columns) / (index + 1);
        // A phase or an input may be in several entries, and looks the same in each.
        let (mut distinct, mut fitted) = (Distinct::default(), HashMap::new());
        let cells = entries.iter().flat_map(|entry| {
            let name = &entry.names[index];
            let cell = fitted.entry(name).or_insert_with(|| distinct.fit(name, room, shorten_path));
            once(cell.clone()).chain(repeat(String::new())).take(entry.rows.len())
        });
        columns.insert(0, Column::left(heading, cells));
    }
    let mut out = String::new();
    grid::write(&mut out, &columns);
    out
}

fn markdown(names: &[&str], entries: &[Entry]) -> String {
    let mut out = format!("| {} | {} |\n", names.join(" | "), HEADINGS.join(" | "));
    out += &format!("{}|---|--:|--:|--:|--:|\n", "|---".repeat(names.len()));
    for entry in entries {
        let mut names: Vec<_> = entry.names.iter().map(|name| markdown_text(name)).collect();
        for row in &entry.rows {
            out += &format!("| {} | {} |\n", names.join(" | "), row.join(" | "));
            names.fill(String::new());
        }
    }
    out
}

/// A name as Markdown that shows just that text, in a table's cell too.
fn markdown_text(name: &str) -> String {
    // Code is safe from markup, links and mentions. But within a table, renderers disagree on
    // backslashes and pipes in it, so such a name is spelled with character references.
    if !name.contains(['`', '|', '\\']) && !name.is_empty() {
        return format!("`{name}`");
    }
    let spelled = name.chars().map(|c| match c {
        _ if c.is_ascii_punctuation() && c != '/' => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    });
    format!("<code>{}</code>", spelled.collect::<String>())
}
