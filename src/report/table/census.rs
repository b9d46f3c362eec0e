//! The tables of a census.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::analysis::figures::{Census, KindRow, SizeRow};
use crate::ledger::Count;
use crate::report::grid::{self, Column, PAGE};
use crate::text::code::shorten_name;
use crate::text::names::{Distinct, NO_ZONE, printable, printable_name, shorten_path, width};
use crate::text::units::{count, counted, size};

const INDENT: &str = "  ";

/// The most columns that a kind's name takes, however much room there is.
const NAME: usize = 48;

/// One zone's rows.
#[derive(Default)]
struct Section<'a> {
    path: &'a str,
    sizes: Vec<&'a SizeRow>,
    kinds: Vec<&'a KindRow>,
}

/// A line of a section: a name, then bytes and blocks that are live, total and freed.
struct Line {
    name: String,
    is_kind: bool,
    figures: [[String; 2]; 3],
}

pub(super) fn write(out: &mut String, census: &Census) {
    let sections = sections(census);
    if sections.is_empty() {
        *out += match crate::allocator::is_installed() {
            true => "The census is empty: it covers only blocks allocated while it is on.",
            false => super::NOT_INSTALLED,
        };
        return;
    }
    // Before the first generation ends, every block is of age 0.
    let ages = census.generation > 0;
    *out += &format!("Census of generation {}", count(census.generation));
    *out += if ages { " (\"freed\" covers this generation)\n" } else { "\n" };

    // One grid for all zones, so that their columns line up.
    let lines: Vec<Vec<Line>> = sections.iter().map(|zone| zone.lines(ages)).collect();
    let mut body = String::new();
    grid::write(&mut body, &columns(&lines, ages));
    let mut body = body.lines().skip(1);
    let mut paths = Distinct::default();
    for (section, lines) in sections.iter().zip(&lines) {
        *out += &format!("\n{}\n", section.heading(&mut paths));
        for line in body.by_ref().take(lines.len()) {
            *out += line;
            out.push('\n');
        }
    }
    write_suspects(out, census);
}

fn sections(census: &Census) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut places = HashMap::new();
    let kinds = census.kinds.iter().map(|row| row.zone.as_str());
    for path in kinds.chain(census.sizes.iter().map(|row| row.zone.as_str())) {
        places.entry(path).or_insert_with(|| {
            sections.push(Section { path, ..Section::default() });
            sections.len() - 1
        });
    }
    for row in &census.sizes {
        sections[places[row.zone.as_str()]].sizes.push(row);
    }
    for row in &census.kinds {
        sections[places[row.zone.as_str()]].kinds.push(row);
    }
    for section in &mut sections {
        section.kinds.sort_by_key(|row| Reverse((row.live.bytes, row.total.bytes)));
    }
    sections
}

impl Section<'_> {
    fn heading(&self, paths: &mut Distinct) -> String {
        let live = sum(self.kinds.iter().map(|row| row.live));
        let figures = format!(": {} live in {}", size(live.bytes), counted(live.blocks, "block"));
        paths.fit(&zone_name(self.path), PAGE - width(&figures), shorten_path) + &figures
    }

    fn lines(&self, ages: bool) -> Vec<Line> {
        let mut lines = vec![Line::headings("size", ["live", "total", ""])];
        for row in &self.sizes {
            let name = format!("{INDENT}{}", size_class(row.min_size));
            lines.push(Line::new(name, [Some(row.live), Some(row.total), None]));
        }
        lines.push(Line::headings("kind", ["live", "total", "freed"]));
        for row in &self.kinds {
            let figures = [row.live, row.total, sum(row.freed_by_age)].map(Some);
            lines.push(Line { is_kind: true, ..Line::new(kind_name(row), figures) });
            if ages {
                lines.extend(age_lines(row));
            }
        }
        lines
    }
}

impl Line {
    fn new(name: String, counts: [Option<Count>; 3]) -> Self {
        let cells = |n: Count| [size(n.bytes), count(n.blocks)];
        Self { name, is_kind: false, figures: counts.map(|n| n.map(cells).unwrap_or_default()) }
    }

    fn headings(name: &str, headings: [&str; 3]) -> Self {
        let cells = |heading: &str| match heading {
            "" => Default::default(),
            _ => [heading.to_owned(), "blocks".to_owned()],
        };
        Self { name: name.to_owned(), is_kind: false, figures: headings.map(cells) }
    }
}

fn age_lines(row: &KindRow) -> impl Iterator<Item = Line> {
    let some = |n: Count| (n.blocks > 0).then_some(n);
    let oldest = row.live_by_age.len() - 1;
    (0..=oldest).filter_map(move |age| {
        let (live, freed) = (some(row.live_by_age[age]), some(row.freed_by_age[age]));
        let name = format!("{INDENT}{INDENT}age {age}{}", if age == oldest { "+" } else { "" });
        live.or(freed).map(|_| Line::new(name, [live, None, freed]))
    })
}

fn columns(sections: &[Vec<Line>], ages: bool) -> Vec<Column> {
    let mut columns = Vec::new();
    for figure in 0..if ages { 3 } else { 2 } {
        for cell in 0..2 {
            let lines = sections.iter().flatten();
            columns.push(Column::right("", lines.map(|line| line.figures[figure][cell].clone())));
        }
    }
    let room = grid::room_beside(&columns).saturating_sub(INDENT.len()).min(NAME);
    let names = sections.iter().flat_map(|lines| {
        let mut kinds = Distinct::default();
        lines.iter().map(move |line| match line.is_kind {
            true => format!("{INDENT}{}", kinds.fit(&line.name, room, shorten_name)),
            false => line.name.clone(),
        })
    });
    columns.insert(0, Column::left("", names));
    columns
}

fn write_suspects(out: &mut String, census: &Census) {
    let mut suspects: Vec<_> = census.kinds.iter().filter(|row| row.growing).collect();
    if suspects.is_empty() {
        return;
    }
    let oldest = |row: &KindRow| row.live_by_age[row.live_by_age.len() - 1];
    suspects.sort_by_key(|row| Reverse(row.live.bytes));
    let rows = || suspects.iter();
    let zones = rows().map(|row| shorten_path(&zone_name(&row.zone), PAGE / 3));
    let mut columns = vec![
        Column::left("zone", zones),
        Column::right("live", rows().map(|row| size(row.live.bytes))),
        Column::right("age 7+", rows().map(|row| size(oldest(row).bytes))),
        Column::right("blocks", rows().map(|row| count(oldest(row).blocks))),
    ];
    let room = grid::room_beside(&columns).min(NAME);
    let kinds = rows().map(|row| shorten_name(&kind_name(row), room));
    columns.insert(0, Column::left("leak suspect", kinds));
    *out += "\nThese kept growing as the generations went by:\n";
    grid::write(out, &columns);
}

pub(super) fn zone_name(path: &str) -> String {
    match path {
        "/" => NO_ZONE.to_owned(),
        _ => printable(path),
    }
}

fn kind_name(row: &KindRow) -> String {
    row.kind.as_deref().map_or("(no kind)".to_owned(), printable_name)
}

/// `16-31 B` or `4-8 KiB`. The upper end of the second form is not in the class.
fn size_class(min: u64) -> String {
    let step = min.max(1).ilog2() / 10;
    let low = min >> (10 * step);
    match step {
        0 if min <= 1 => format!("{min} B"),
        0 => format!("{low}-{} B", 2 * low - 1),
        _ => format!("{low}-{} {}iB", 2 * low, char::from(b" KMGTPE"[step as usize])),
    }
}

fn sum(counts: impl IntoIterator<Item = Count>) -> Count {
    counts.into_iter().fold(Count::default(), |sum, n| Count {
        blocks: sum.blocks.saturating_add(n.blocks),
        bytes: sum.bytes.saturating_add(n.bytes),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(blocks: u64, each: u64) -> Count {
        Count { blocks, bytes: blocks * each }
    }

    fn kind(zone: &str, kind: Option<&str>, age: usize, live: Count, freed: Count) -> KindRow {
        let mut row = KindRow {
            zone: zone.to_owned(),
            kind: kind.map(str::to_owned),
            live,
            total: sum([live, freed]),
            live_by_age: Default::default(),
            freed_by_age: Default::default(),
            growing: age == 7,
        };
        (row.live_by_age[age], row.freed_by_age[0]) = (live, freed);
        row
    }

    fn class(row: &KindRow, min_size: u64) -> SizeRow {
        SizeRow { zone: row.zone.clone(), min_size, live: row.live, total: row.total }
    }

    #[test]
    fn a_zone_shows_its_sizes_then_its_kinds_largest_first() {
        let long = "alloc::vec::Vec<core::option::Option<server::session::Session>>";
        let kinds = vec![
            kind("/server", None, 1, blocks(2, 16), blocks(30, 16)),
            kind("/server", Some(long), 7, blocks(3, 1024), blocks(0, 0)),
        ];
        let sizes = vec![class(&kinds[0], 16), class(&kinds[1], 1024)];
        let expected = r#"
Census of generation 12 ("freed" covers this generation)

/server: 3.0 KiB live in 5 blocks
size                       live  blocks    total  blocks
  16-31 B                  32 B       2    512 B      32
  1-2 KiB               3.0 KiB       3  3.0 KiB       3
kind                       live  blocks    total  blocks  freed  blocks
  Vec<Option<Session>>  3.0 KiB       3  3.0 KiB       3    0 B       0
    age 7+              3.0 KiB       3
  (no kind)                32 B       2    512 B      32  480 B      30
    age 0                                                 480 B      30
    age 1                  32 B       2

These kept growing as the generations went by:
leak suspect          zone        live   age 7+  blocks
Vec<Option<Session>>  /server  3.0 KiB  3.0 KiB       3"#;
        let census = Census { generation: 12, kinds, sizes };
        assert_eq!(census.to_string(), expected.trim_start());
    }

    #[test]
    fn long_names_and_huge_figures_fit() {
        let name = "解析\x1b[2J\n".repeat(100);
        let many = Count { blocks: 4_999_999_999, bytes: 1023 << 40 };
        let kinds = vec![kind(&format!("/{name}"), Some(&name), 7, many, many)];
        let sizes = vec![class(&kinds[0], 512 << 40)];
        for generation in [0, u64::MAX] {
            let census = Census { generation, kinds: kinds.clone(), sizes: sizes.clone() };
            super::super::tests::assert_fits(&census.to_string());
        }
    }
}
