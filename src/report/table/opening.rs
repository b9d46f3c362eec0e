//! The first lines: the answer in short, and how the program ended.

use crate::analysis::report::Ending;
use crate::analysis::snapshot::ZoneReport;
use crate::report::grid::PAGE;
use crate::text::names::{printable, shorten_path, width};
use crate::text::units::{share, size};

/// One line: the peak, who held most of it, and the peak resident size.
pub(super) fn write_answer(out: &mut String, zones: &[ZoneReport], peak_resident: Option<u64>) {
    let Some(top) = zones.first() else {
        return;
    };
    let start = match top.depth {
        0 => format!("Peak heap {}", size(top.stats.max)),
        _ => format!("This zone held {} at the peak", size(top.at_peak)),
    };
    let resident = peak_resident.filter(|_| top.depth == 0);
    let end = resident.map_or(".".to_owned(), |n| format!(". Peak resident size {}.", size(n)));

    // Of equals, the first.
    let largest = zones.iter().rev().max_by_key(|zone| zone.own_at_peak).unwrap_or(top);
    if largest.own_at_peak == 0 {
        *out += &format!("{start}{end}\n");
        return;
    }
    let part = share(largest.own_at_peak as f64, top.at_peak as f64);
    let line = |holder: &str| format!("{start}, largest part in {holder} ({part}){end}\n");
    *out += &match largest.depth {
        0 => line("no zone"),
        _ => line(&shorten_path(&printable(&largest.path), PAGE.saturating_sub(width(&line(""))))),
    };
}

/// A sentence on how the program ended, unless that was in the ordinary way.
pub(crate) fn ending(ended: Option<Ending>) -> Option<String> {
    let what = match ended? {
        Ending::Return => return None,
        Ending::Exit => "called `exit`".to_owned(),
        Ending::Panic => "panicked".to_owned(),
        Ending::Signal(number) => format!("got signal {number}"),
        Ending::Running => "was still running".to_owned(),
    };
    Some(format!("The program {what}."))
}
