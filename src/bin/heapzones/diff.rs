//! `heapzones diff`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter::{once, repeat};

use crate::change::{self, Change, Names, Pair, pairs};
use crate::grid::{self, Column, PAGE};
use crate::markup::Format;
use crate::sites::{self, Direction, SiteChange};
use crate::source::{self, Purpose, Source};
use crate::summary::{Figure, Measure, ROOT, Row, Summary};
use crate::text::names::{Distinct, NO_ZONE, printable, printable_name, shorten_path, width};
use crate::text::units::counted;
use crate::{Result, args, files};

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

pub fn run(args: &args::Diff) -> Result<()> {
    files::ensure_apart(&args.old, &args.new)?;
    let read = |path| Source::read(path, Purpose::Compare);
    let (mut old, mut new) = (read(&args.old)?, read(&args.new)?);
    source::summarize([&mut old, &mut new], &args.debug_files)?;
    files::print(render(&old.summary, &new.summary, args.format).as_bytes())
}

pub fn render(old: &Summary, new: &Summary, format: Format) -> String {
    let (mut zones, mut inputs, mut arenas, mut sites) = (vec![], vec![], vec![], vec![]);
    let programs = change::programs(old, new);
    for program in &programs {
        let names = Names::new(format, program.name, programs.len());
        for zone in program.zones() {
            let name = printable(&names.plain(zone.name));
            zones.push(entry(vec![name.clone()], &zone.figures(), Figure::name));
            for input in zone.inputs() {
                inputs.extend(entry(
                    vec![name.clone(), printable(input.name)],
                    &input,
                    Figure::name,
                ));
            }
        }
        if let [Some(old), Some(new)] = [program.old, program.new].map(|it| it?.arenas.as_ref()) {
            let heading = |figure| if figure == Figure::Max { "max used" } else { "total used" };
            for arena in pairs(Some(old), Some(new)) {
                arenas.extend(entry(
                    vec![printable_name(&names.plain(arena.name))],
                    &arena,
                    heading,
                ));
            }
        }
        sites.push((names, sites::compare(program)));
    }
    let table = |headings: &[&str], entries: &[Entry]| match format {
        _ if entries.is_empty() => String::new(),
        Format::Text => table(headings, entries),
        Format::Markdown => markdown(headings, entries),
    };

    let all = zones.len();
    let changed = largest_first(zones.into_iter().flatten().collect());
    let mut sections = vec![table(&["zone"], &changed)];
    sections.push(match all - changed.len() {
        _ if changed.is_empty() => "No zone changed.\n".to_owned(),
        0 => String::new(),
        same => format!("{} did not change.\n", counted(same as u64, "zone")),
    });

    let inputs = largest_first(inputs);
    let (inputs, rest) = inputs.split_at(inputs.len().min(INPUTS));
    sections.push(table(&["phase", "input"], inputs));
    if !rest.is_empty() {
        sections.push(format!("{} changed less.\n", counted(rest.len() as u64, "more input")));
    }
    sections.push(table(&["arena"], &largest_first(arenas)));
    for direction in [Direction::Grew, Direction::Shrank] {
        sections.extend(sites.iter().map(|(names, sites)| site_list(sites, direction, *names)));
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn largest_first(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by_key(|entry| Reverse(entry.largest));
    entries
}

/// The sites that went furthest in `direction`, by each measure. Empty without any.
fn site_list(sites: &[SiteChange], direction: Direction, names: Names) -> String {
    let mut chosen = Vec::<&SiteChange>::new();
    for measure in Measure::ALL {
        for site in sites::ranked(sites, measure, direction).into_iter().take(SITES) {
            if !chosen.iter().any(|other| std::ptr::eq(*other, site)) {
                chosen.push(site);
            }
        }
    }
    let Some(first) = chosen.first() else { return String::new() };
    let verb = if direction == Direction::Grew { "grew" } else { "shrank" };
    let how = if first.is_estimate() { ", estimated from samples" } else { "" };
    let mut out = format!("Sites that {verb}{how}:\n");
    for site in chosen {
        let amounts = site.amounts(direction);
        let zone = if site.zone == ROOT { NO_ZONE } else { site.zone };
        out += &match names.format {
            Format::Text => {
                let amounts = format!("    {amounts} in ");
                let zone = shorten_path(&names.zone(zone), PAGE.saturating_sub(width(&amounts)));
                format!("  {}\n{amounts}{zone}\n", sites::name(site.place, PAGE - 2))
            }
            Format::Markdown => {
                let name = names.format.quote(&sites::name(site.place, 2 * PAGE));
                format!("- {name}: {amounts} in {}\n", names.zone(zone))
            }
        };
    }
    out
}

/// `None` if nothing changed. One that came or went has at least a row.
fn entry(
    names: Vec<String>,
    pair: &Pair<Row>,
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
        let mut names: Vec<_> =
            entry.names.iter().map(|name| Format::Markdown.quote(name)).collect();
        for row in &entry.rows {
            out += &format!("| {} | {} |\n", names.join(" | "), row.join(" | "));
            names.fill(String::new());
        }
    }
    out
}
