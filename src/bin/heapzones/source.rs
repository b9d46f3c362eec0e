//! One side of a comparison: a baseline, a report, or the reports of one run of a command.

use std::env;
use std::io::{self, Read};
use std::path::Path;

use heapzones::{Ending, Report};

use crate::debug_files::DebugFiles;
use crate::files::{self, NOT_INSTALLED};
use crate::summary::Summary;
use crate::text::names::printable;
use crate::text::units::counted;
use crate::{Result, baseline, warn};

/// What reports are read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A report of part of a run gets a warning.
    Compare,
    /// Such a report is refused: a program that stopped early used less, and so would pass.
    Judge,
}

#[derive(Default)]
pub struct Source {
    /// Complete once [`summarize`] has been called.
    pub summary: Summary,
    /// Those that are not yet in the summary, since their frames may still get names.
    reports: Vec<Report>,
}

impl Source {
    /// Reads a baseline or a JSON report, whichever the file is.
    pub fn read(path: &Path, purpose: Purpose) -> Result<Self> {
        let name = files::name(path);
        let named = |error: io::Error| format!("{name}: {error}");
        let (mut input, mut start) = (files::open(path).map_err(named)?, Vec::new());
        input.by_ref().take(1024).read_to_end(&mut start).map_err(named)?;
        let input = start.as_slice().chain(input);
        let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
            || encoding_rs::UTF_8.decode(&start).0.trim_start().starts_with('{');
        let mut source = Self::default();
        if is_json {
            source.add(Report::read_json(input).map_err(named)?, &name, purpose)?;
        } else {
            source.summary = baseline::read(input).map_err(|cause| format!("{name}: {cause}"))?;
        }
        Ok(source)
    }

    /// Adds a report, unless it is unfit for the purpose. Messages call it `name`.
    pub fn add(&mut self, report: Report, name: &str, purpose: Purpose) -> Result<()> {
        if !report.snapshot.installed {
            return Err(format!("{name}: {NOT_INSTALLED}"));
        }
        if report.snapshot.refused > 0 {
            let requests = counted(report.snapshot.refused, "request");
            warn(&format!("{name}: refused {requests} for a zone or kind past a limit"));
        }
        match flaw(&report) {
            Some(flaw) if purpose == Purpose::Judge => return Err(format!("{name}: {flaw}")),
            Some(flaw) => warn(&format!("{name}: {flaw}")),
            None => {}
        }
        self.reports.push(report);
        Ok(())
    }
}

/// Names the frames of the sources' reports, and moves those into their summaries. The sources go
/// together, since a debug file may belong to any one of them.
pub fn summarize<'a>(
    sources: impl IntoIterator<Item = &'a mut Source>,
    debug_files: &DebugFiles,
) -> Result<()> {
    let mut sources: Vec<_> = sources.into_iter().collect();
    debug_files.symbolize(sources.iter_mut().flat_map(|source| &mut source.reports))?;
    let folder = env::current_dir().unwrap_or_default();
    for Source { summary, reports } in sources {
        reports.drain(..).for_each(|report| summary.add(&report, &folder));
    }
    Ok(())
}

/// Why the figures are not those of a whole run, if so.
fn flaw(report: &Report) -> Option<String> {
    let mut zones = report.snapshot.zones.iter();
    if let Some(zone) = zones.find(|zone| zone.stats.current > zone.stats.max) {
        let path = printable(&zone.path);
        return Some(format!("the report is damaged: the current of {path} is above its max"));
    }
    let ending = match report.ended? {
        Ending::Return | Ending::Exit => return None,
        Ending::Panic => "panicked".to_owned(),
        Ending::Signal(number) => format!("got signal {number}"),
        _ => "was still running, or was killed".to_owned(),
    };
    Some(format!("the program {ending}, so the report covers only part of its work"))
}
