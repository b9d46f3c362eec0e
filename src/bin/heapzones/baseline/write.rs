//! Lays a baseline out for review: sorted, with one figure, input or site on each line.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::VERSION;
use crate::summary::{Amounts, Figure, Measure, Place, Program, Range, Row, Summary, Zone};

const HEADER: &str = "\
# Heap figures for `heapzones check`. To accept a change, run `heapzones baseline` again.
# Sizes are in bytes. [low, high] is a figure that varied. Sites only explain failures.
";

/// How many sites a baseline keeps, shared among its programs. Each takes about 150 bytes.
const SITES: usize = 120;

/// In the order of their names.
const FIGURES: [Figure; 6] = {
    use Figure::*;
    [Blocks, Current, Demand, Max, Runs, Total]
};

pub(super) fn write(baseline: &Summary) -> String {
    let mut out = format!("{HEADER}version = {VERSION}\nruns = {}\n", baseline.runs.unwrap_or(1));
    for (name, program) in &baseline.programs {
        let table = format!("programs.{}", key(name));
        out += &format!("\n[{table}]\n");
        out.extend(program.sampling_interval.map(|bytes| format!("sampling_interval = {bytes}\n")));
        out.extend(program.target.as_ref().map(|target| format!("target = {}\n", string(target))));
        let kept = largest_sites(program, SITES.div_ceil(baseline.programs.len()));
        for (path, zone) in &program.zones {
            let table = format!("{table}.zones.{}", key(path));
            out += &format!("\n[{table}]\n");
            out.extend(figures(&zone.figures).map(|figure| figure + "\n"));
            if zone.threads > 1 {
                out += "threaded = true\n";
            }
            out += &sites(zone, |place| kept.contains(&(path, place)));
            if let Some(inputs) = zone.inputs.as_ref().filter(|inputs| !inputs.is_empty()) {
                out += &format!("\n[{table}.inputs]\n");
                for (label, row) in inputs {
                    // One run is the default for an input.
                    let figures = figures(row).filter(|figure| figure != "runs = 1");
                    out += &format!("{} = {}\n", key(label), inline(figures));
                }
            }
        }
    }
    out
}

/// The `most` sites to keep: the largest of each zone in each measure, then the second largest, and
/// so on. A small zone is judged as strictly as a large one, so it needs its sites as much.
fn largest_sites(program: &Program, most: usize) -> BTreeSet<(&String, &Place)> {
    let mut candidates = Vec::new();
    for (path, zone) in &program.zones {
        for measure in Measure::ALL {
            let sites = zone.sites.listed.iter().filter(|(place, _)| place.is_named());
            let amounts =
                sites.map(|(place, site)| (Reverse(site.amounts[measure as usize]), place));
            let mut amounts: Vec<_> = amounts.filter(|(Reverse(amount), _)| *amount > 0).collect();
            amounts.sort();
            let ranked = amounts.into_iter().take(most).enumerate();
            candidates.extend(ranked.map(|(rank, (amount, place))| (rank, amount, path, place)));
        }
    }
    candidates.sort();
    let mut kept = BTreeSet::new();
    for (.., path, place) in candidates {
        if kept.len() < most {
            kept.insert((path, place));
        }
    }
    kept
}

fn sites(zone: &Zone, is_kept: impl Fn(&Place) -> bool) -> String {
    let (mut out, mut unlisted) = (String::new(), Amounts::default());
    for (place, site) in &zone.sites.listed {
        if !is_kept(place) {
            unlisted = std::array::from_fn(|at| unlisted[at].max(site.amounts[at]));
            continue;
        }
        let file = place.file.as_ref().map(|file| format!("file = {}", string(file)));
        let line = place.line.map(|line| format!("line = {line}"));
        let function = format!("function = {}", string(&place.function));
        let fields = file.into_iter().chain(line).chain([function]).chain(amounts(site.amounts));
        out += &format!("  {},\n", inline(fields));
    }
    if unlisted != Amounts::default() {
        out += &format!("  {},\n", inline(amounts(unlisted)));
    }
    if out.is_empty() { out } else { format!("sites = [\n{out}]\n") }
}

fn figures(row: &Row) -> impl Iterator<Item = String> {
    FIGURES.into_iter().filter_map(|figure| {
        Some(match (figure.name(), row.get(figure)?) {
            (name, Range { low, high }) if low == high => format!("{name} = {low}"),
            (name, Range { low, high }) => format!("{name} = [{low}, {high}]"),
        })
    })
}

fn amounts(amounts: Amounts) -> impl Iterator<Item = String> {
    let named = ["live", "at_peak", "total", "blocks"].into_iter().zip(amounts);
    named.filter(|(_, amount)| *amount > 0).map(|(name, amount)| format!("{name} = {amount}"))
}

fn inline(fields: impl Iterator<Item = String>) -> String {
    format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A key, quoted if it must be. The toml crate writes keys only as part of a table.
fn key(text: &str) -> String {
    let line = toml::Table::from_iter([(text.to_owned(), 0.into())]).to_string();
    line.trim_end().trim_end_matches(" = 0").to_owned()
}
