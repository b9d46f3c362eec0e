//! The lines above the table: how the program is, and how far to trust the figures.

use std::time::{Duration, SystemTime};

use heapzones::internal::raw_name;
use heapzones::{Ending, Failure};

use super::source::Reading;
use super::views::View;
use super::watch::{Watch, has_ended};
use crate::text::names::{printable, width};
use crate::text::units::{count, counted, size};

/// How long the news of a restart stays.
const RESTART_NEWS: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Plain,
    Doubtful,
    Bad,
}

/// Whether the program runs, and how old its figures are.
pub fn status(watch: &Watch) -> (Tone, String) {
    let Some(reading) = &watch.latest else {
        return (Tone::Doubtful, "waiting for a report".to_owned());
    };
    let age = age(reading.taken);
    // A killed program leaves its last periodic file, which says for ever that it is running.
    let period = watch.span(2).unwrap_or(Duration::from_secs(5));
    let is_overdue = watch.problem.is_some() || age > period * 2 + Duration::from_secs(2);
    let (tone, state) = match reading.report.ended {
        Some(Ending::Panic) => (Tone::Bad, "ended in a panic".to_owned()),
        Some(Ending::Signal(number)) => (Tone::Bad, format!("ended by signal {number}")),
        _ if has_ended(&reading.report) => (Tone::Plain, "ended".to_owned()),
        _ if is_overdue => (Tone::Doubtful, "no news".to_owned()),
        Some(_) => (Tone::Good, "running".to_owned()),
        None => (Tone::Good, "up to date".to_owned()),
    };
    (tone, format!("{state}, {}", freshness(reading)))
}

pub fn freshness(reading: &Reading) -> String {
    format!("figures {} old", roughly(age(reading.taken)))
}

/// The figures of the whole process, as many as fit in `columns`.
pub fn totals(watch: &Watch, columns: usize) -> Option<String> {
    let report = watch.report()?;
    let (process, row) =
        report.snapshot.zones.first().zip(watch.sheet(View::Zones).rows.first())?;
    let mut parts = vec![
        format!("current {}", size(process.stats.current)),
        format!("peak {}", size(process.stats.max)),
    ];
    parts.extend(report.peak_resident.map(|bytes| format!("peak resident {}", size(bytes))));
    let rates = row.trend.rates.filter(|_| !has_ended(report));
    parts.extend(rates.map(|(bytes, _)| format!("allocating {}/s", size(bytes))));
    parts.extend(rates.map(|(_, blocks)| format!("{} blocks/s", count(blocks))));
    let lines = (1..=parts.len()).map(|shown| parts[..shown].join(" · "));
    lines.rev().find(|line| width(line) <= columns)
}

pub fn alerts(watch: &Watch) -> Vec<(Tone, String)> {
    let mut alerts = Vec::new();
    if let Some(problem) = &watch.problem {
        alerts.push((Tone::Doubtful, format!("Still trying: {problem}")));
    }
    if let Some(age) = watch.restarted.map(age).filter(|age| *age < RESTART_NEWS) {
        alerts.push((Tone::Doubtful, format!("The program restarted {} ago.", roughly(age))));
    }
    let Some(snapshot) = watch.report().map(|report| &report.snapshot) else { return alerts };
    if !snapshot.installed {
        let text = "The allocator was not installed, so nothing was counted.";
        alerts.push((Tone::Bad, text.to_owned()));
    }
    if let Some(Reading { report, warnings, .. }) = &watch.latest {
        let is_raw =
            report.stacks.iter().flat_map(|it| &it.rows).any(|row| raw_name(row).is_some());
        let advice = "The call stacks are raw. Give --debug-file PATH to find their lines.";
        alerts.extend((is_raw && warnings.is_empty()).then(|| (Tone::Doubtful, advice.to_owned())));
        alerts.extend(warnings.iter().map(|warning| (Tone::Doubtful, warning.clone())));
    }
    if snapshot.refused > 0 {
        let names = counted(snapshot.refused, "name");
        alerts.push((Tone::Doubtful, format!("Refused {names} of zones or kinds past a limit.")));
    }
    if snapshot.failed > 0 {
        let last = snapshot.failures.last().map(describe).unwrap_or_default();
        alerts
            .push((Tone::Bad, format!("{} failed{last}.", counted(snapshot.failed, "allocation"))));
    }
    alerts
}

fn describe(failure: &Failure) -> String {
    let mut text = format!("; the last was {} in {}", size(failure.size), printable(&failure.zone));
    let owner = failure.scope.as_ref().or(failure.label.as_ref());
    text.extend(owner.map(|owner| format!(" for {}", printable(owner))));
    text.extend(failure.budget.map(|budget| format!(", over a budget of {}", size(budget))));
    text
}

/// A file from a machine whose clock is ahead counts as new.
fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// A time in whole units, so that it doesn't flicker.
pub fn roughly(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
