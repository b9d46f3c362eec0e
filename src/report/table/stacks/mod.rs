//! The tables of sampled call stacks.

mod lines;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use self::lines::{Line, sum};
use super::layout::{Layout, Sort};
use crate::analysis::figures::Stacks;
use crate::ledger::Count;
use crate::report::grid::Column;
use crate::report::sites::{Figures, Site, sites};
use crate::text::names::{printable, shorten};
use crate::text::units::{count, counted, share, size};

/// The sites that the first table shows by default.
const SITES: usize = 20;

/// The sites in the table of temporary blocks.
const TEMPORARY_SITES: usize = 5;

const NO_LINES: &str = "\
There are no files or lines, as the program has no debug information. Add this to Cargo.toml:

    [profile.release]
    debug = \"limited\"
    strip = false
";

/// Prints the largest sites by zone, those with the most temporary blocks, and the leak suspects,
/// within 100 columns.
impl fmt::Display for Stacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::display(f, |out| write(out, self, Layout::default()))
    }
}

pub(super) fn write(out: &mut String, stacks: &Stacks, layout: Layout) {
    let sites = sites(&stacks.rows);
    let style = Style { is_exact: stacks.exact };
    if sites.is_empty() {
        *out += "There are no call stacks: no block was sampled while sampling was on.\n";
    } else {
        *out += &match stacks.exact {
            true => format!("Call stacks of all {}\n", counted(stacks.samples, "block")),
            false => {
                format!("Call stacks, estimated (~) from {}\n", counted(stacks.samples, "sample"))
            }
        };
        write_largest(out, &sites, style, layout);
        write_temporary(out, &sites, style);
        write_suspects(out, &sites, style);
    }
    write_failed(out, stacks);

    if stacks.dropped > 0 {
        let samples = counted(stacks.dropped, "sample");
        *out += &format!("\nPast the limit of distinct stacks: {samples} without frames.\n");
    }
    // The C library's `main` may have a line where the program has none, so the largest decides.
    let largest = sites.iter().find_map(|site| site.frame);
    if let Some(notice) = raw_notice(stacks) {
        *out += &format!("\n{notice}");
    } else if largest.is_some_and(|frame| frame.file.is_none()) {
        *out += &format!("\n{NO_LINES}");
    }
}

/// Says that some stacks have only addresses, and how to find their names.
pub(crate) fn raw_notice(stacks: &Stacks) -> Option<String> {
    let frame = &stacks.rows.iter().chain(&stacks.failed).find(|row| row.is_raw())?.frames[0];
    let cause =
        "This report is raw: the program is stripped, or its debug information was not read.";
    Some(match (&frame.module, &frame.build_id) {
        (_, Some(id)) => format!(
            "{cause}\nSave it as JSON, and find its lines with the unstripped build or its debug \
             file:\n\n    heapzones show REPORT.json --debug-file PATH\n\nThe build id is {}.\n",
            shorten(&printable(id), 64)
        ),
        (Some(_), None) => format!(
            "{cause}\nIts lines can't be found later, as the program has no build id. Link it \
             with\n-C link-arg=-Wl,--build-id.\n"
        ),
        (None, None) => format!("{cause}\n"),
    })
}

/// Whether figures are shown as they are, or marked as estimates.
#[derive(Clone, Copy)]
struct Style {
    is_exact: bool,
}

impl Style {
    fn bytes(self, heading: &str, lines: &[Line], of: fn(&Figures) -> Count) -> Column {
        Column::right(heading, lines.iter().map(|line| self.cell(of(&line.figures).bytes, size)))
    }

    fn blocks(self, heading: &str, lines: &[Line], of: fn(&Figures) -> Count) -> Column {
        Column::right(heading, lines.iter().map(|line| self.cell(of(&line.figures).blocks, count)))
    }

    fn cell(self, figure: u64, text: fn(u64) -> String) -> String {
        if self.is_exact || figure == 0 { text(figure) } else { format!("~{}", text(figure)) }
    }
}

/// The process's largest sites under their zones, and how much they leave out.
fn write_largest(out: &mut String, sites: &[Site], style: Style, layout: Layout) {
    let (top, sort) = (layout.top.unwrap_or(SITES), layout.sort.unwrap_or_default());
    let figure = |it: &Figures| sort.of_site(it);
    let sites = ranked(sites, figure);
    let (shown, left_out) = sites.split_at(top.min(sites.len()));

    // For each zone that has a site to show, those sites and its others.
    let (mut zones, mut numbers) = (Vec::<[Vec<&Site>; 2]>::new(), HashMap::new());
    for site in shown {
        let number = *numbers.entry(site.zone).or_insert(zones.len());
        zones.resize_with(numbers.len(), Default::default);
        zones[number][0].push(site);
    }
    for site in left_out {
        numbers.get(site.zone).into_iter().for_each(|&number| zones[number][1].push(site));
    }
    // The zone that the report's first line names leads, even if its bytes are from many sites.
    zones.sort_by_cached_key(|[shown, rest]| Reverse(figure(&sum(shown).plus(sum(rest)))));

    // A program may be one call into a library, so the sites beneath get as many lines again.
    let beneath = ranked(shown.iter().flat_map(|site| &site.beneath), figure);
    let bar = beneath.get(top).map_or(0, |site| figure(&site.figures));
    let mut lines = Vec::new();
    for [shown, rest] in &zones {
        lines.extend(shown.iter().flat_map(|site| with_beneath(site, figure, bar)));
        lines.extend(Line::rest(rest));
    }
    let mut columns = vec![
        style.bytes("at peak", &lines, |it| it.at_peak),
        style.bytes("current", &lines, |it| it.live),
        style.bytes("total", &lines, |it| it.total),
    ];
    columns.extend((sort == Sort::Blocks).then(|| style.blocks("blocks", &lines, |it| it.total)));
    lines::write(out, &lines, columns);

    if !left_out.is_empty() {
        let (part, whole) = (figure(&sum(left_out)), figure(&sum(&sites)));
        let amount = match sort {
            Sort::AtPeak | Sort::Max => style.cell(part, size) + " at the peak",
            Sort::Current => style.cell(part, size) + " current",
            Sort::Total => style.cell(part, size) + " in total",
            Sort::Blocks => style.cell(part, count) + " blocks",
        };
        let (sites, share) =
            (counted(left_out.len() as u64, "site"), share(part as f64, whole as f64));
        *out += &format!("Left out: {sites} with {amount} ({share}).\n");
    }
    if !left_out.is_empty() || beneath.len() > top {
        *out +=
            "For more: heapzones show REPORT.json --top N --sort at-peak|current|total|blocks\n";
    }
}

fn ranked<'s, 'a>(
    sites: impl IntoIterator<Item = &'s Site<'a>>,
    figure: impl Fn(&Figures) -> u64,
) -> Vec<&'s Site<'a>> {
    let mut sites = Vec::from_iter(sites);
    sites.sort_by_key(|site| Reverse(figure(&site.figures)));
    sites
}

/// A site's line, and below it the largest site that it called and any others above `bar`.
fn with_beneath<'a>(site: &Site<'a>, figure: impl Fn(&Figures) -> u64, bar: u64) -> Vec<Line<'a>> {
    let beneath = ranked(&site.beneath, &figure);
    let shown = beneath.iter().take_while(|site| figure(&site.figures) > bar).count().max(1);
    // A line for one more site would take as much room as that site.
    let (shown, rest) =
        beneath.split_at(if shown + 1 < beneath.len() { shown } else { beneath.len() });
    let beneath = shown.iter().map(|site| Line::of(site)).chain(Line::rest(rest));
    [Line::of(site)].into_iter().chain(beneath.map(Line::beneath)).collect()
}

/// A site's line, and below it the largest site that it called.
fn with_largest_beneath<'a>(site: &Site<'a>, figure: fn(&Figures) -> u64) -> Vec<Line<'a>> {
    let largest = ranked(&site.beneath, figure).into_iter().next();
    let largest = largest.filter(|site| figure(&site.figures) > 0);
    [Line::of(site)].into_iter().chain(largest.map(|site| Line::of(site).beneath())).collect()
}

fn write_temporary(out: &mut String, sites: &[Site], style: Style) {
    let figure = |it: &Figures| it.temporary.blocks;
    let sites = ranked(sites.iter().filter(|site| figure(&site.figures) > 0), figure);
    let sites = sites.into_iter().take(TEMPORARY_SITES);
    let lines: Vec<_> = sites.flat_map(|site| with_largest_beneath(site, figure)).collect();
    if !lines.is_empty() {
        *out += "\nThe most temporary blocks, freed before their thread allocated another:\n";
        let columns = vec![
            style.blocks("temporary", &lines, |it| it.temporary),
            style.blocks("of blocks", &lines, |it| it.total),
        ];
        lines::write(out, &lines, columns);
    }
}

fn write_suspects(out: &mut String, sites: &[Site], style: Style) {
    let figure = |it: &Figures| if it.growing { it.live.bytes.max(1) } else { 0 };
    let suspects = sites.iter().filter(|site| site.figures.growing);
    let lines: Vec<_> = suspects.flat_map(|site| with_largest_beneath(site, figure)).collect();
    if !lines.is_empty() {
        *out += "\nLeak suspects, which kept growing up to the last generation's end:\n";
        let columns = vec![
            style.bytes("at peak", &lines, |it| it.at_peak),
            style.bytes("current", &lines, |it| it.live),
            style.blocks("blocks", &lines, |it| it.live),
        ];
        lines::write(out, &lines, columns);
    }
}

fn write_failed(out: &mut String, stacks: &Stacks) {
    let sites = sites(&stacks.failed);
    let lines = sites.iter().flat_map(|site| with_largest_beneath(site, |it| it.total.bytes));
    let lines: Vec<_> = lines.collect();
    if !lines.is_empty() {
        *out += "\nThe last allocations that failed:\n";
        let style = Style { is_exact: true };
        let columns = vec![
            style.bytes("size", &lines, |it| it.total),
            style.blocks("blocks", &lines, |it| it.total),
        ];
        lines::write(out, &lines, columns);
    }
}
