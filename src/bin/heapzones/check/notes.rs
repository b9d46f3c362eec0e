//! What a verdict mentions without failing, above all what it could not judge.

use super::rules::{NOISE, Rules};
use crate::change::{Names, Pair};
use crate::summary::{Figure, Program, ROOT, Zone};
use crate::text::units::{counted, size};

/// Notes on runs that are missing from a program's figures, or that distort them.
pub(super) fn on_runs(program: &Program, names: Names) -> Vec<String> {
    let lists = [
        ("still running, so in no phase's figures", &program.unfinished),
        ("a run panicked in", &program.panicked),
    ];
    let notes = lists.map(|(what, zones)| zone_note(what, zones.iter().map(|path| &**path), names));
    notes.into_iter().flatten().collect()
}

/// Notes on a program that both sides have.
pub(super) fn on_comparison(program: &Pair<Program>, rules: Rules, names: Names) -> Vec<String> {
    let format = names.format;
    let mut notes = Vec::new();
    if let [Some(old), Some(new)] = [program.old, program.new].map(|side| side?.target.as_ref())
        && old != new
    {
        let (old, new) = (format.quote(old), format.quote(new));
        notes.push(format!(
            "the baseline is from another target, {old}, and this run from {new}. Sizes differ \
             between targets, so record it where it is checked"
        ));
    }
    let zones = program.zones();
    let mut note = |what: &str, test: &dyn Fn(&Pair<Zone>) -> bool| {
        notes.extend(zone_note(
            what,
            zones.iter().filter(|zone| test(zone)).map(|zone| zone.name),
            names,
        ));
    };
    let is_phase =
        |zone: Option<&Zone>| zone.is_some_and(|zone| zone.figures.value(Figure::Runs) > 0);
    note("new, so judged only as part of the zone above", &|zone| zone.old.is_none());
    note("only in the baseline", &|zone| zone.new.is_none() && !is_phase(zone.old));
    note("no runs in the baseline, so not judged as a phase", &|zone| {
        zone.old.is_some() && !is_phase(zone.old) && is_phase(zone.new)
    });
    if rules.judges(Figure::Inputs) {
        note("inputs not judged, as a report is too old to list them", &|zone| {
            let is_unlisted = |zone: Option<&Zone>| zone.is_some_and(|zone| zone.inputs.is_none());
            [zone.old, zone.new].into_iter().any(|zone| is_phase(zone) && is_unlisted(zone))
        });
        notes.extend(zones.iter().flat_map(|zone| on_inputs(zone, names)));
    }
    notes.extend(
        zones.iter().find(|zone| zone.name == ROOT).and_then(|root| on_saving(root, rules, names)),
    );
    notes
}

fn zone_note<'a>(what: &str, paths: impl Iterator<Item = &'a str>, names: Names) -> Option<String> {
    let zones: Vec<_> = paths.map(|path| names.plain(path)).collect();
    (!zones.is_empty()).then(|| format!("{what}: {}", names.format.list(&zones)))
}

fn on_inputs(zone: &Pair<Zone>, names: Names) -> Vec<String> {
    let name = names.zone(zone.name);
    let mut notes = Vec::new();
    let new: Vec<_> =
        zone.inputs().iter().filter(|it| it.old.is_none()).map(|it| it.name).collect();
    if !new.is_empty() {
        notes
            .push(format!("inputs of {name} that the baseline lacks: {}", names.format.list(&new)));
    }
    if let Some(left_out @ 1..) = zone.new.map(|zone| zone.inputs_left_out) {
        let runs = counted(left_out, "run");
        notes.push(format!(
            "not judged by input, as their labels were past the limit: {runs} of {name}"
        ));
    }
    notes
}

/// A baseline from before a saving leaves room to grow back unnoticed.
fn on_saving(root: &Pair<Zone>, rules: Rules, names: Names) -> Option<String> {
    let rules_of_root = rules.of_zone(root, &[]);
    let figure = if rules_of_root.is_threaded() { Figure::Total } else { Figure::Max };
    let old = root.old?.figures.get(figure)?;
    let saving = old.low.saturating_sub(root.new?.figures.value(figure));
    let is_large = saving > rules.tolerance.of(old.low).max(NOISE).saturating_add(old.spread());
    is_large.then(|| {
        let (figure, zone, saving) = (figure.name(), names.zone(ROOT), size(saving));
        format!("the {figure} of {zone} fell by {saving}: record the baseline again to keep that")
    })
}
