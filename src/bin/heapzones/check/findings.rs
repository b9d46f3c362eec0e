//! What grew too much in one zone, or is over its limit.

use std::cmp::Reverse;
use std::fmt;

use heapzones::{InputStats, ZoneReport};

use super::Rules;
use crate::args::Tolerance;
use crate::change::{Change, Figure, Pair, Row, ZonePair};
use crate::paths::list;
use crate::text::names::printable;
use crate::text::units::{counted, size};

/// Fewer bytes of growth than this are ignored: a longer path or argument is enough to cause it.
const NOISE: u64 = 1024;

/// How many of a zone's inputs that grew get a line each.
const INPUTS: usize = 5;

pub(super) struct Finding<'a> {
    pub(super) zone: &'a str,
    /// The figure that grew, of the zone or of an input. `Inputs` for some that are missing.
    pub(super) figure: Figure,
    /// Whether the rules judge it.
    pub(super) fails: bool,
    text: String,
}

impl fmt::Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(self.zone), self.text)
    }
}

fn is_regression(change: Change, tolerance: Tolerance) -> bool {
    match change.figure {
        Figure::Runs => change.amount() > 0,
        Figure::Blocks => !tolerance.allows(change.old, change.growth()),
        _ => change.growth() >= NOISE && !tolerance.allows(change.old, change.growth()),
    }
}

fn describe(name: &str, change: Change) -> String {
    let Change { figure, old, new } = change;
    let verb = if new > old { "grew" } else { "fell" };
    let (old, new) = (figure.text(old), figure.text(new));
    format!("{name} {verb} from {old} to {new} ({}, {})", change.signed(), change.in_percent())
}

/// Without `--figures` a figure has its heading in the table, and with it the name that was typed.
fn name(zone: &ZonePair, figure: Figure, rules: Rules) -> &'static str {
    if rules.figures.is_empty() { zone.heading(figure) } else { figure.name() }
}

/// Every figure of a zone that is in both reports, judged or not, that changed too much.
pub(super) fn growth<'a>(zone: &ZonePair<'a>, rules: Rules) -> Vec<Finding<'a>> {
    let has_demand = zone.change(Figure::Demand).is_some();
    let inputs = zone.inputs().unwrap_or_default();
    let changes = Figure::ALL.into_iter().filter_map(|figure| zone.change(figure));
    let mut found = Vec::new();
    for change in changes.filter(|change| is_regression(*change, rules.tolerance)) {
        let figure = change.figure;
        let blamed = match figure {
            Figure::Demand => zone.new.and_then(worst_input),
            Figure::Total | Figure::Blocks => most_grown_input(&inputs, figure, 1),
            // A max also grows by what runs leave behind, which is no one input's doing.
            Figure::Max => most_grown_input(&inputs, Figure::Demand, change.growth() / 2),
            _ => None,
        };
        let text = describe(name(zone, figure, rules), change) + &blamed.unwrap_or_default();
        let fails = rules.judges(figure, has_demand);
        found.push(Finding { zone: zone.name, figure, fails, text });
    }
    let fails = rules.judges(Figure::Inputs, has_demand);
    for (figure, text) in input_findings(zone, &inputs, rules) {
        found.push(Finding { zone: zone.name, figure, fails, text });
    }
    found
}

fn worst_input(zone: &ZoneReport) -> Option<String> {
    let phase = zone.phase.as_ref()?;
    // A run that panicked ranks last, whatever its demand.
    let run = phase.worst.iter().find(|run| run.stats.demand() == phase.demand)?;
    Some(format!(", on {}", printable(run.label.as_ref()?)))
}

/// Names the input whose figure grew most, if by `least` or more.
fn most_grown_input(inputs: &[Pair<InputStats>], figure: Figure, least: u64) -> Option<String> {
    let growths = inputs.iter().filter_map(|input| Some((input.change(figure)?.growth(), input)));
    let (growth, input) = growths.min_by_key(|(growth, _)| Reverse(*growth))?;
    (growth >= least).then(|| format!(", most on {}", printable(input.name)))
}

/// Whether an input is new, or may be among those that the new report had no room for.
pub(super) fn is_incomparable(zone: &ZonePair, input: &Pair<InputStats>) -> bool {
    let phase = zone.new.and_then(|zone| zone.phase.as_ref());
    let has_left_out = phase.is_some_and(|phase| phase.inputs_left_out > 0);
    input.old.is_none() || (input.new.is_none() && has_left_out)
}

/// The inputs that grew, most first, and those that are missing.
fn input_findings(
    zone: &ZonePair,
    inputs: &[Pair<InputStats>],
    rules: Rules,
) -> Vec<(Figure, String)> {
    let inputs = inputs.iter().filter(|input| !is_incomparable(zone, input));
    let (missing, present): (Vec<_>, Vec<_>) = inputs.partition(|input| input.new.is_none());

    // Whoever leaves `blocks` out of the list doesn't want them judged by input either.
    let with_blocks = rules.figures.is_empty() || rules.figures.contains(&Figure::Blocks);
    let figures = [Figure::Demand, Figure::Total].into_iter();
    let figures = figures.chain(with_blocks.then_some(Figure::Blocks));
    let mut grown = Vec::new();
    for input in present {
        let mut changes = figures.clone().filter_map(|figure| input.change(figure));
        let change = changes.find(|change| is_regression(*change, rules.tolerance));
        grown.extend(change.map(|change| (input.name, change)));
    }
    grown.sort_by_key(|(_, change)| Reverse((change.figure.is_bytes(), change.growth())));

    let (most, rest) = grown.split_at(grown.len().min(INPUTS));
    let mut found = Vec::new();
    for &(label, change) in most {
        let text = describe(change.figure.name(), change);
        found.push((change.figure, format!("input {}: {text}", printable(label))));
    }
    if let [(_, change), ..] = rest {
        let labels: Vec<_> = rest.iter().map(|(label, _)| *label).collect();
        let more = counted(rest.len() as u64, "more input");
        found.push((change.figure, format!("{more} grew: {}", list(&labels))));
    }
    if !missing.is_empty() {
        let labels: Vec<_> = missing.iter().map(|input| input.name).collect();
        let inputs = counted(labels.len() as u64, "input");
        found.push((Figure::Inputs, format!("{inputs} missing: {}", list(&labels))));
    }
    found
}

/// A zone's max, and without `--figures` its demand, where they are over `limit`.
pub(super) fn excess<'a>(zone: &'a ZoneReport, limit: u64, rules: Rules) -> Vec<Finding<'a>> {
    let pair = Pair { name: &zone.path, old: None, new: Some(zone) };
    let by_demand = rules.figures.is_empty() && zone.phase.is_some();
    let figures = [Figure::Max].into_iter().chain(by_demand.then_some(Figure::Demand));
    let over = |figure| {
        let bytes = zone.get(figure).filter(|bytes| *bytes > limit)?;
        let (name, excess) = (name(&pair, figure, rules), size(bytes - limit));
        let mut text = format!(
            "{name} is {}, which is {excess} over the limit of {}",
            size(bytes),
            size(limit)
        );
        let is_one_run_over = zone.get(Figure::Demand).is_some_and(|demand| demand > limit);
        text.extend(worst_input(zone).filter(|_| is_one_run_over));
        let fails = by_demand == (figure == Figure::Demand);
        Some(Finding { zone: &zone.path, figure, fails, text })
    };
    figures.filter_map(over).collect()
}
