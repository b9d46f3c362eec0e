//! `heapzones check`: which findings fail, and the verdict's text.

mod findings;

use std::collections::{BTreeSet, HashMap};

use heapzones::{Report, Snapshot};

use self::findings::Finding;
use crate::Result;
use crate::args::{Limit, Tolerance};
use crate::change::{Figure, ZonePair, zone_pairs};
use crate::paths::{self, list};
use crate::sites::{Measure, Sites};
use crate::text::names::printable;
use crate::text::units::counted;

/// The most sites that a failure lists for each measure.
const SITES: usize = 3;

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub tolerance: Tolerance,
    /// Empty without `--figures`.
    pub figures: &'a [Figure],
    pub limits: &'a [Limit],
}

impl Rules<'_> {
    /// Whether a finding about this figure of a zone fails the check.
    ///
    /// A zone's max depends on how its threads overlapped, and a run's demand doesn't. So without
    /// `--figures`, the demand stands in for the max wherever there is one.
    fn judges(self, figure: Figure, has_demand: bool) -> bool {
        match figure {
            _ if !self.figures.is_empty() => self.figures.contains(&figure),
            Figure::Max => !has_demand,
            Figure::Demand | Figure::Total => true,
            _ => false,
        }
    }
}

pub struct Verdict {
    pub passed: bool,
    pub text: String,
}

pub fn judge(report: &Report, baseline: Option<&Report>, rules: Rules) -> Result<Verdict> {
    let mut notes = unfinished_runs(&report.snapshot);
    let mut found = Vec::new();
    let mut checked = Vec::new();
    if let Some(baseline) = baseline {
        let pairs = zone_pairs(&baseline.snapshot, &report.snapshot);
        // A zone that is new has nothing to grow from. Its bytes are judged in its ancestors.
        let (both, one): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|pair| pair.old.is_some() && pair.new.is_some());
        let added = paths_where(&one, |pair| pair.new.is_some());
        notes.extend(note("not in the baseline, so not compared", &added));
        let removed = paths_where(&one, |pair| pair.old.is_some());
        notes.extend(note("only in the baseline, so not compared", &removed));
        notes.extend(not_compared(&both, rules));

        found.extend(both.iter().flat_map(|pair| findings::growth(pair, rules)));
        let (zones, tolerance) = (counted(both.len() as u64, "zone"), rules.tolerance);
        checked.push(format!("{zones} against the baseline, with a tolerance of {tolerance}"));
    }
    for limit in rules.limits {
        let zone = paths::find(&report.snapshot, "--max", &limit.path)?;
        found.extend(findings::excess(zone, limit.bytes, rules));
    }
    if !rules.limits.is_empty() {
        checked.push(counted(rules.limits.len() as u64, "limit"));
    }

    let (failures, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| found.fails);
    if rules.figures.is_empty() {
        notes.extend(others.iter().map(|found| format!("would fail with --figures all: {found}")));
    }
    let mut text: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
    text.extend(failures.iter().map(|failure| format!("FAIL {failure}\n")));
    if !failures.is_empty()
        && let Some(sites) = baseline.and_then(|baseline| Sites::compare(baseline, report))
    {
        text += &grown_sites(sites, &failures);
    }
    let outcome = match failures.len() {
        0 => "ok".to_owned(),
        failed => counted(failed as u64, "regression"),
    };
    text += &format!("{outcome}: checked {}\n", checked.join(", and "));
    Ok(Verdict { passed: failures.is_empty(), text })
}

fn note(what: &str, names: &[&str]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{what}: {}", list(names)))
}

fn paths_where<'a>(pairs: &[&ZonePair<'a>], test: impl Fn(&ZonePair) -> bool) -> Vec<&'a str> {
    pairs.iter().filter(|pair| test(pair)).map(|pair| pair.name).collect()
}

/// Notes on runs that are missing from the figures, or that distort them.
fn unfinished_runs(report: &Snapshot) -> Vec<String> {
    let open = Vec::from_iter(BTreeSet::from_iter(report.running.iter().map(|run| &*run.zone)));
    let mut notes = Vec::from_iter(note("still running, so in no phase's figures", &open));
    for zone in &report.zones {
        let mut runs = zone.phase.iter().flat_map(|phase| &phase.worst);
        if let Some(run) = runs.find(|run| run.panicked) {
            let input = run.label.as_ref().map(|label| format!(" on {}", printable(label)));
            let (path, input) = (printable(&zone.path), input.unwrap_or_default());
            notes.push(format!("a run of {path} panicked{input}"));
        }
    }
    notes
}

/// Notes on the figures of phases that were asked for, and that a report lacks.
fn not_compared(both: &[&ZonePair], rules: Rules) -> Vec<String> {
    let mut asked = vec![Figure::Demand, Figure::Runs, Figure::Inputs];
    asked.retain(|figure| rules.figures.contains(figure));
    if asked.is_empty() {
        return Vec::new();
    }
    let phases = |pair: &ZonePair| {
        [pair.old, pair.new].into_iter().filter_map(|zone| zone?.phase.as_ref()).count()
    };
    let not_judged = format!("{} not judged", Figure::list(&asked));
    if both.iter().all(|pair| phases(pair) == 0) {
        return vec![format!("{not_judged}, as no zone has runs of a phase in both reports")];
    }
    let lopsided = paths_where(both, |pair| phases(pair) == 1);
    let mut notes =
        Vec::from_iter(note(&format!("{not_judged}, as a report has no runs"), &lopsided));
    if asked.contains(&Figure::Inputs) {
        let unlisted = paths_where(both, |pair| phases(pair) == 2 && pair.inputs().is_none());
        notes.extend(note("inputs not judged, as a report is too old to list them", &unlisted));
        for zone in both {
            let inputs = zone.inputs().unwrap_or_default();
            let inputs = inputs.iter().filter(|input| findings::is_incomparable(zone, input));
            let what = format!("inputs of {} that only one report lists", printable(zone.name));
            notes.extend(note(&what, &inputs.map(|input| input.name).collect::<Vec<_>>()));
        }
    }
    notes
}

/// The sites that grew, in or below the zones that failed, in the way that those failed.
fn grown_sites(sites: Sites, failures: &[Finding]) -> String {
    let mut measures = HashMap::<_, Vec<Measure>>::new();
    for failure in failures {
        measures.entry(failure.zone).or_default().extend(match failure.figure {
            // A zone may hold nothing at the process's peak.
            Figure::Max | Figure::Demand => &[Measure::AtPeak, Measure::Total][..],
            Figure::Total => &[Measure::Total],
            Figure::Current => &[Measure::Live],
            Figure::Blocks => &[Measure::Blocks],
            Figure::Runs | Figure::Inputs => &[],
        });
    }
    let wanted = |path: &str| -> Vec<Measure> {
        let ancestors = path.match_indices('/').map(|(end, _)| &path[..end.max(1)]);
        ancestors.chain([path]).filter_map(|zone| measures.get(zone)).flatten().copied().collect()
    };
    sites.most_grown(SITES, wanted).text()
}
