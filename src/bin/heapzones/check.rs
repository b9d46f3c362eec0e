//! `heapzones check`.

use heapzones::{Snapshot, ZoneReport};

use crate::Result;
use crate::args::{Limit, Tolerance};
use crate::change::{Change, Figure, Pair, pairs};
use crate::text::names::{printable, shorten_path};
use crate::text::units::{counted, size};

/// Less growth than this is ignored: a longer path or argument is enough to cause it.
const NOISE: u64 = 1024;

/// How many zones a message lists.
const LISTED: usize = 10;

pub struct Verdict {
    pub passed: bool,
    pub text: String,
}

pub fn judge(
    report: &Snapshot,
    baseline: Option<&Snapshot>,
    tolerance: Tolerance,
    limits: &[Limit],
) -> Result<Verdict> {
    let mut failures = Vec::new();
    let mut checked = Vec::new();
    let mut text = String::new();
    if let Some(baseline) = baseline {
        let pairs = pairs(baseline, report);
        // A zone that is new has nothing to grow from. Its bytes are judged in its ancestors.
        let (both, one): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|pair| pair.old.is_some() && pair.new.is_some());
        failures.extend(both.iter().flat_map(|pair| growth(pair, tolerance)));
        let zones = counted(both.len() as u64, "zone");
        checked.push(format!("{zones} against the baseline, with a tolerance of {tolerance}"));

        let (added, removed): (Vec<_>, Vec<_>) =
            one.into_iter().partition(|pair| pair.new.is_some());
        for (pairs, what) in [(added, "not in the baseline"), (removed, "only in the baseline")] {
            if !pairs.is_empty() {
                let paths = list(pairs.iter().map(|pair| pair.path));
                text += &format!("note: {what}, so not compared: {paths}\n");
            }
        }
    }
    for limit in limits {
        failures.extend(excess(find(report, &limit.path)?, limit.bytes));
    }
    if !limits.is_empty() {
        checked.push(counted(limits.len() as u64, "limit"));
    }

    text.extend(failures.iter().map(|failure| format!("FAIL {failure}\n")));
    let outcome = match failures.len() {
        0 => "ok".to_owned(),
        failed => counted(failed as u64, "regression"),
    };
    text += &format!("{outcome}: checked {}\n", checked.join(", and "));
    Ok(Verdict { passed: failures.is_empty(), text })
}

/// A zone's max depends on how its threads overlapped, and a run's doesn't. So the run's is judged
/// wherever both reports have one.
fn growth(pair: &Pair, tolerance: Tolerance) -> impl Iterator<Item = String> {
    let max = pair.change(Figure::RunMax).or(pair.change(Figure::Max));
    let is_regression = move |change: &Change| {
        let growth = change.new.saturating_sub(change.old);
        growth >= NOISE && !tolerance.allows(change.old, growth)
    };
    let changes = [max, pair.change(Figure::Total)].into_iter().flatten();
    changes.filter(is_regression).map(|change| {
        format!(
            "{}: {} grew from {} to {} ({}, {})",
            printable(pair.path),
            change.figure.name(),
            size(change.old),
            size(change.new),
            change.in_bytes(),
            change.in_percent()
        )
    })
}

fn excess(zone: &ZoneReport, limit: u64) -> Option<String> {
    let (figure, bytes) = [Figure::RunMax, Figure::Max]
        .into_iter()
        .find_map(|figure| Some((figure, figure.of(zone)?)))?;
    (bytes > limit).then(|| {
        format!(
            "{}: {} is {}, which is {} over the limit of {}",
            printable(&zone.path),
            figure.name(),
            size(bytes),
            size(bytes - limit),
            size(limit)
        )
    })
}

/// The zone with this path, given as it is or as reports print it.
fn find<'a>(report: &'a Snapshot, path: &str) -> Result<&'a ZoneReport> {
    let zones = || report.zones.iter();
    let found = report.get(path).or_else(|| zones().find(|zone| printable(&zone.path) == path));
    found.ok_or_else(|| {
        // A zone's name given without its ancestors is the likeliest slip.
        let mut known: Vec<&str> = zones().map(|zone| zone.path.as_str()).collect();
        known.sort_by_key(|known| !known.ends_with(path));
        let known = list(known.into_iter());
        format!("--max: the report has no zone {}. It has {known}", printable(path))
    })
}

fn list<'a>(paths: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = paths.len().saturating_sub(LISTED);
    let paths = paths.take(LISTED).map(|path| shorten_path(&printable(path), 60));
    let listed = paths.collect::<Vec<_>>().join(", ");
    match more {
        0 => listed,
        _ => format!("{listed} and {more} more"),
    }
}
