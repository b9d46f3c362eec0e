//! What went wrong in one program, with each cause told once.
//!
//! A zone's figures include its descendants', and one cause moves several figures. So growth is told
//! at the deepest zone that has it, by its most telling figure. A change in the amount of work is
//! told at the highest zone, since everything below follows from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::rules::{self, Rules, ZoneRules};
use crate::change::{Change, Names, Pair};
use crate::paths::is_within;
use crate::summary::{Figure, ROOT, Range, Row, Zone};
use crate::text::units::counted;

/// What a block counts for when regressions in blocks and in bytes are ranked: about the least that
/// an allocator spends on one.
const BLOCK_BYTES: u64 = 32;

/// If several figures grew by about as much, the first of these names the cause best: a leak also
/// raises the max and the total, and a higher peak the total.
const MOST_TELLING: [Figure; 5] = {
    use Figure::*;
    [Current, Max, Demand, Total, Blocks]
};

pub(super) const LESS_WORK: &str =
    "less work is no pass: if this is intended, record the baseline again";

pub(super) struct Finding<'a> {
    pub(super) zone: &'a str,
    /// What is wrong, without the zone's name.
    pub(super) text: String,
    /// Further lines. Each comes with how deep it is nested.
    pub(super) details: Vec<(usize, String)>,
    /// In bytes. The worst finding has the highest.
    pub(super) severity: u64,
    /// The change for which sites are to be found.
    pub(super) change: Option<Change>,
    /// Whether another run of the same program might pass.
    pub(super) may_be_chance: bool,
}

impl<'a> Finding<'a> {
    pub(super) fn new(zone: &'a str, text: String, severity: u64) -> Self {
        Self { zone, text, details: Vec::new(), severity, change: None, may_be_chance: false }
    }
}

/// A zone, with all that judging it needs.
struct Subject<'a> {
    zone: Pair<'a, Zone>,
    figures: Pair<'a, Row>,
    /// In order of label.
    inputs: Vec<Pair<'a, Row>>,
    rules: ZoneRules<'a>,
}

pub(super) fn find<'a>(
    zones: Vec<Pair<'a, Zone>>,
    rules: Rules<'a>,
    names: Names,
) -> Vec<Finding<'a>> {
    let subjects = zones.into_iter().map(|zone| {
        let inputs = zone.inputs();
        let rules = rules.of_zone(&zone, &inputs);
        (zone.name, Subject { figures: zone.figures(), zone, inputs, rules })
    });
    let judge = Judge { subjects: subjects.collect(), rules, names };
    let more_work = judge.highest(|subject| judge.more_work(subject));
    let mut findings = judge.growth(&more_work);
    findings.extend(more_work.into_values());
    findings.extend(judge.less_work());
    findings
}

struct Judge<'a, 'n> {
    /// By path, so a zone comes before its descendants.
    subjects: BTreeMap<&'a str, Subject<'a>>,
    rules: Rules<'a>,
    names: Names<'n>,
}

impl<'a> Judge<'a, '_> {
    /// The zone's ancestors, nearest first.
    fn ancestors(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let prefixes = path.rmatch_indices('/').map(|(end, _)| &path[..end.max(1)]);
        prefixes.filter(move |prefix| *prefix != path && self.subjects.contains_key(prefix))
    }

    /// The findings of `test`, but for those in zones below another.
    fn highest(
        &self,
        test: impl Fn(&Subject<'a>) -> Option<Finding<'a>>,
    ) -> BTreeMap<&'a str, Finding<'a>> {
        let mut found = BTreeMap::new();
        for (&path, subject) in &self.subjects {
            if !self.ancestors(path).any(|ancestor| found.contains_key(ancestor)) {
                found.extend(test(subject).map(|finding| (path, finding)));
            }
        }
        found
    }

    /// The change in a phase's number of runs, if it fails.
    fn runs(&self, subject: &Subject) -> Option<Change> {
        let change = subject.rules.regression(&subject.figures, Figure::Runs, 0);
        change.filter(|_| self.rules.judges(Figure::Runs))
    }

    fn more_work(&self, subject: &Subject<'a>) -> Option<Finding<'a>> {
        let runs = self.runs(subject).filter(|runs| runs.growth() > 0)?;
        let mut finding = subject.finding(describe(runs), subject.total());
        finding.details.extend(also(&self.regressions(subject, &[])));
        Some(finding)
    }

    /// One finding for all the work that was skipped. It leads with the zone that lost most.
    fn less_work(&self) -> Option<Finding<'a>> {
        let mut skipped: Vec<_> =
            self.highest(|subject| self.skipped(subject)).into_values().collect();
        skipped.sort_by_key(|finding| Reverse(finding.severity));
        let may_be_chance = skipped.iter().all(|finding| finding.may_be_chance);
        let others: Vec<_> = skipped.iter().skip(1).map(|finding| finding.zone).collect();
        let mut finding = skipped.into_iter().next().or_else(|| {
            let root = self.subjects.get(ROOT)?;
            let old = root.figures.old?.get(Figure::Total)?;
            rules::is_less_work(old, root.total().new)
                .then(|| root.finding(describe(root.total()), root.total()))
        })?;
        finding.may_be_chance &= may_be_chance;
        if !others.is_empty() {
            finding
                .details
                .push((0, format!("also less work in {}", self.names.format.list(&others))));
        }
        finding.details.push((0, LESS_WORK.to_owned()));
        Some(finding)
    }

    fn skipped(&self, subject: &Subject<'a>) -> Option<Finding<'a>> {
        let Range { low: had, .. } = subject.figures.old?.get(Figure::Runs)?;
        let has_none = subject.figures.new.is_none_or(|row| row.value(Figure::Runs) == 0);
        let mut texts = Vec::new();
        if had > 0 && has_none {
            texts.push(format!("never ran, and had {} in the baseline", counted(had, "run")));
        }
        texts.extend(
            self.runs(subject).filter(|runs| runs.growth() == 0 && !has_none).map(describe),
        );
        // A label that is not listed may be among those that found no room.
        let lists_all = subject.zone.new.is_some_and(|zone| zone.inputs_left_out == 0);
        let missing = subject.inputs.iter().filter(|input| input.new.is_none());
        let missing: Vec<_> = missing.map(|input| input.name).collect();
        if lists_all && !missing.is_empty() && self.rules.judges(Figure::Inputs) {
            let inputs = counted(missing.len() as u64, "input");
            texts.push(format!("{inputs} missing: {}", self.names.format.list(&missing)));
        }
        let total = subject.total();
        let loss = Change { new: total.new.min(total.old), ..total };
        (!texts.is_empty()).then(|| subject.finding(texts.join(", with "), loss))
    }

    /// The zones that grew, apart from those in and below the zones that ran more often.
    fn growth(&self, more_work: &BTreeMap<&str, Finding>) -> Vec<Finding<'a>> {
        let mut findings = Vec::new();
        // For each zone, the highest of its descendants that have a finding.
        let mut told_below = HashMap::<_, Vec<_>>::new();
        for (&path, subject) in self.subjects.iter().rev() {
            let mut told = told_below.remove(path).unwrap_or_default();
            if more_work.contains_key(path) {
                told = vec![subject];
            } else if !self.ancestors(path).any(|ancestor| more_work.contains_key(ancestor))
                && let Some(finding) = self.grown(subject, &told)
            {
                findings.push(finding);
                told = vec![subject];
            }
            if let Some(parent) = self.ancestors(path).next() {
                told_below.entry(parent).or_default().extend(told);
            }
        }
        findings.reverse();
        findings
    }

    /// The figures of a zone that grew too much, even without the descendants that are `told`.
    fn regressions(&self, subject: &Subject, told: &[&Subject]) -> Vec<Change> {
        let figures = MOST_TELLING.into_iter().filter(|&figure| self.rules.judges(figure));
        let changes = figures.filter_map(|figure| {
            let explained = explained(told.iter().map(|below| &below.figures), figure);
            subject.rules.regression(&subject.figures, figure, explained)
        });
        most_telling_first(changes.collect())
    }

    /// The inputs of a zone that grew too much, worst first.
    fn grown_inputs(&self, subject: &Subject<'a>, told: &[&Subject]) -> Vec<(&'a str, Change)> {
        let mut figures = vec![Figure::Demand, Figure::Total];
        figures.extend(self.rules.judges(Figure::Blocks).then_some(Figure::Blocks));
        let inputs = subject.inputs.iter().filter(|_| self.rules.judges(Figure::Inputs));
        let grown = inputs.filter_map(|input| {
            let changes = figures.iter().filter_map(|&figure| {
                let explained = explained(told.iter().map(|below| below.share(input.name)), figure);
                subject.rules.input_regression(input, figure, explained)
            });
            Some((input.name, *most_telling_first(changes.collect()).first()?))
        });
        let mut grown: Vec<_> = grown.collect();
        grown.sort_by_key(|(_, change)| Reverse(severity(*change)));
        grown
    }

    fn grown(&self, subject: &Subject<'a>, told: &[&Subject]) -> Option<Finding<'a>> {
        let format = self.names.format;
        let (changes, inputs) = (self.regressions(subject, told), self.grown_inputs(subject, told));
        let (mut finding, named) = match changes.split_first() {
            Some((&change, others)) => {
                let input = subject.input_behind(change);
                let mut text = describe(change);
                text.extend(input.map(|label| format!(", most on {}", format.quote(label))));
                let zone = self.new_zone_behind(subject, change);
                text.extend(
                    zone.map(|path| format!(", most in the new zone {}", format.quote(path))),
                );
                let mut finding = subject.finding(text, change);
                finding.details.extend(also(others));
                (finding, input)
            }
            None => {
                let &(label, change) = inputs.first()?;
                let text = format!("input {}: {}", format.quote(label), describe(change));
                (subject.finding(text, change), Some(label))
            }
        };
        let others = inputs.iter().map(|(label, _)| *label).filter(|label| Some(*label) != named);
        let others: Vec<_> = others.collect();
        if !others.is_empty() {
            let inputs =
                counted(others.len() as u64, if named.is_some() { "more input" } else { "input" });
            finding.details.push((0, format!("{inputs} grew: {}", format.list(&others))));
        }
        Some(finding)
    }

    /// The descendant that the baseline lacks, if one accounts for half of a zone's growth.
    fn new_zone_behind(&self, subject: &Subject, change: Change) -> Option<&'a str> {
        let is_new = |below: &&Subject| {
            below.zone.old.is_none() && is_within(below.zone.name, subject.zone.name)
        };
        let figure = if change.figure.is_peak() { Figure::Max } else { change.figure };
        accounting_for(
            self.subjects.values().filter(is_new).map(|below| &below.figures),
            figure,
            change,
        )
    }
}

impl<'a> Subject<'a> {
    fn total(&self) -> Change {
        self.figures.change(Figure::Total).expect("every zone has a total")
    }

    fn finding(&self, text: String, change: Change) -> Finding<'a> {
        let may_be_chance = self.rules.is_threaded() || self.zone.old.is_some_and(Zone::varied);
        Finding {
            change: Some(change),
            may_be_chance,
            ..Finding::new(self.zone.name, text, severity(change))
        }
    }

    /// What this zone adds to an input of an ancestor. A run takes the label of the one that it is in,
    /// so that is its own input of that label. A zone without one may have added anything.
    fn share(&self, label: &str) -> &Pair<'a, Row> {
        let place = self.inputs.binary_search_by_key(&label, |input| input.name);
        place.map_or(&self.figures, |place| &self.inputs[place])
    }

    /// The input that accounts for half of the zone's growth, if one does.
    fn input_behind(&self, change: Change) -> Option<&'a str> {
        let figure = match change.figure {
            Figure::Current => return None,
            Figure::Max => Figure::Demand,
            figure => figure,
        };
        accounting_for(self.inputs.iter(), figure, change)
    }
}

/// The name of the row that grew most in `figure`, if by half of `change` or more.
fn accounting_for<'r, 'a: 'r>(
    rows: impl Iterator<Item = &'r Pair<'a, Row>>,
    figure: Figure,
    change: Change,
) -> Option<&'a str> {
    let growths = rows.filter_map(|row| Some((row.change(figure)?.growth(), row.name)));
    let (growth, name) = growths.min_by_key(|(growth, _)| Reverse(*growth))?;
    (growth > change.growth() / 2).then_some(name)
}

/// How much of an ancestor's growth in `figure` these rows of its descendants can account for.
fn explained<'r>(rows: impl Iterator<Item = &'r Pair<'r, Row>>, figure: Figure) -> u64 {
    let growth = |row: &Pair<Row>, figure| {
        let low = row.old.and_then(|row| row.get(figure)).unwrap_or_default().low;
        row.new.map_or(0, |row| row.value(figure)).saturating_sub(low)
    };
    let of_row = |row| match figure.is_peak() {
        // What a descendant keeps raises the peaks above it, even if its own stays.
        true => [Figure::Max, Figure::Demand, Figure::Current]
            .map(|it| growth(row, it))
            .into_iter()
            .fold(0, u64::max),
        false => growth(row, figure),
    };
    rows.map(of_row).fold(0, u64::saturating_add)
}

fn severity(change: Change) -> u64 {
    change.amount().saturating_mul(if change.figure.is_bytes() { 1 } else { BLOCK_BYTES })
}

/// Takes changes in the order of [`MOST_TELLING`], and leads with the first that is at least half as
/// severe as the worst.
fn most_telling_first(mut changes: Vec<Change>) -> Vec<Change> {
    let worst = changes.iter().copied().map(severity).max().unwrap_or(0);
    if let Some(lead) = changes.iter().position(|change| severity(*change) >= worst / 2) {
        changes[..=lead].rotate_right(1);
    }
    changes
}

fn describe(change: Change) -> String {
    let Change { figure, old, new } = change;
    let verb = if new > old { "grew" } else { "fell" };
    let (name, old, new) = (figure.name(), figure.text(old), figure.text(new));
    format!("{name} {verb} from {old} to {new} ({}, {})", change.signed(), change.in_percent())
}

fn also(changes: &[Change]) -> Option<(usize, String)> {
    let texts: Vec<_> =
        changes.iter().map(|it| format!("{} {}", it.figure.name(), it.signed())).collect();
    (!texts.is_empty()).then(|| (0, format!("also {}", texts.join(", "))))
}
