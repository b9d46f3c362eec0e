//! The block of phases.

use crate::analysis::figures::PhaseStats;
use crate::analysis::snapshot::ZoneReport;
use crate::report::grid::{self, Column, PAGE};
use crate::text::names::{Distinct, file_name, printable, shorten_path, width};
use crate::text::units::{count, duration, share, size};

const WORST: &str = "worst input";

pub(super) fn write(out: &mut String, zones: &[ZoneReport]) {
    let phases: Vec<(&str, &PhaseStats)> =
        zones.iter().filter_map(|zone| Some((zone.path.as_str(), zone.phase.as_ref()?))).collect();
    if phases.is_empty() {
        return;
    }
    let whole = outermost_seconds(zones);
    let column = |heading, cell: &dyn Fn(&PhaseStats) -> String| {
        Column::right(heading, phases.iter().map(|(_, phase)| cell(phase)))
    };
    let mut columns = vec![
        column("runs", &|phase| count(phase.runs)),
        column("time", &|phase| duration(phase.time)),
        column("share", &|phase| share(phase.time.as_secs_f64(), whole)),
        column("run max", &|phase| size(phase.max)),
        column("headroom", &|phase| size(phase.max_net)),
        column("abs. max", &|phase| size(phase.absolute_max)),
        column("retained", &|phase| size(phase.retained)),
    ];
    let room = grid::room_beside(&columns).min(PAGE / 2);
    let mut distinct = Distinct::default();
    let names: Vec<String> =
        phases.iter().map(|(path, _)| distinct.fit(&printable(path), room, shorten_path)).collect();
    columns.insert(0, Column::left("phase", names.clone()));

    let labels: Vec<Option<String>> = phases.iter().map(|(_, phase)| worst(phase)).collect();
    let needed = labels.iter().flatten().map(|label| least_width(label)).max();
    let room = grid::room_beside(&columns);
    out.push('\n');
    match needed {
        None => grid::write(out, &columns),
        Some(needed) if needed.max(WORST.len()) <= room => {
            let cells = labels.iter().map(|label| label.as_deref().unwrap_or("-"));
            columns.push(Column::left(WORST, cells.map(|cell| shorten_path(cell, room))));
            grid::write(out, &columns);
        }
        Some(_) => {
            grid::write(out, &columns);
            out.push('\n');
            write_worst_apart(out, names, labels);
        }
    }
}

/// The label of the run with the highest `max`.
fn worst(phase: &PhaseStats) -> Option<String> {
    phase.worst.first()?.label.as_deref().map(printable)
}

/// The fewest columns that show a label's file name whole.
fn least_width(label: &str) -> usize {
    width(label).min(width(file_name(label)) + 1)
}

fn write_worst_apart(out: &mut String, names: Vec<String>, labels: Vec<Option<String>>) {
    let (names, labels): (Vec<_>, Vec<_>) =
        names.into_iter().zip(labels).filter_map(|(name, label)| Some((name, label?))).unzip();
    let mut columns = vec![Column::left("phase", names)];
    let room = grid::room_beside(&columns);
    let cells = labels.iter().map(|label| shorten_path(label, room));
    columns.push(Column::left(WORST, cells));
    grid::write(out, &columns);
}

/// The time of the phases that are inside no other, which is what a share is of.
fn outermost_seconds(zones: &[ZoneReport]) -> f64 {
    let mut seconds = 0.0;
    let mut inside = None;
    for zone in zones {
        inside = inside.filter(|depth| zone.depth > *depth);
        if let (None, Some(phase)) = (inside, &zone.phase) {
            seconds += phase.time.as_secs_f64();
            inside = Some(zone.depth);
        }
    }
    seconds
}
