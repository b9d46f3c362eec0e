//! Reading reports and baselines and writing results, with errors that name the file.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;

use heapzones::{Ending, Report};

use crate::summary::Summary;
use crate::text::names::printable;
use crate::text::units::counted;
use crate::{Result, baseline, save, warn};

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name(path: &Path) -> String {
    match is_dash(path) {
        true => "standard input".to_owned(),
        false => printable(&path.to_string_lossy()),
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if is_dash(path) { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
}

pub fn read(path: &Path) -> Result<Report> {
    open(path).and_then(Report::read_json).map_err(|error| format!("{}: {error}", name(path)))
}

const NOT_INSTALLED: &str = "the allocator was not installed, so nothing was counted";

pub fn not_installed(path: &Path) -> String {
    format!("{}: {NOT_INSTALLED}", name(path))
}

/// What a report is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A report of part of a run gets a warning.
    Compare,
    /// Such a report is refused: a program that stopped early used less, and so would pass.
    Judge,
}

/// Adds a report to `summary`, unless it is unfit for the purpose. Messages call it `name`.
pub fn summarize(
    summary: &mut Summary,
    report: &Report,
    name: &str,
    purpose: Purpose,
) -> Result<()> {
    if !report.snapshot.installed {
        return Err(format!("{name}: {NOT_INSTALLED}"));
    }
    if report.snapshot.refused > 0 {
        let requests = counted(report.snapshot.refused, "request");
        warn(&format!("{name}: refused {requests} for a zone or kind past a limit"));
    }
    match flaw(report) {
        Some(flaw) if purpose == Purpose::Judge => return Err(format!("{name}: {flaw}")),
        Some(flaw) => warn(&format!("{name}: {flaw}")),
        None => {}
    }
    summary.add(report, &env::current_dir().unwrap_or_default());
    Ok(())
}

/// Reads a baseline or a JSON report, whichever the file is.
pub fn read_summary(path: &Path, purpose: Purpose) -> Result<Summary> {
    let named = |error: io::Error| format!("{}: {error}", name(path));
    let (mut input, mut start) = (open(path).map_err(named)?, Vec::new());
    input.by_ref().take(1024).read_to_end(&mut start).map_err(named)?;
    let input = start.as_slice().chain(input);
    let has_extension = |wanted| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    let is_object = encoding_rs::UTF_8.decode(&start).0.trim_start().starts_with('{');
    if !is_object && !has_extension("json") {
        return baseline::read(input).map_err(|cause| format!("{}: {cause}", name(path)));
    }
    let report = Report::read_json(input).map_err(named)?;
    let mut summary = Summary::default();
    summarize(&mut summary, &report, &name(path), purpose)?;
    Ok(summary)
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

/// Refuses to read standard input twice.
pub fn ensure_apart(old: &Path, new: &Path) -> Result<()> {
    match is_dash(old) && is_dash(new) {
        true => Err("only one of the reports can come from standard input".to_owned()),
        false => Ok(()),
    }
}

/// Writes to `output` if there is one, and otherwise to standard output.
pub fn write(output: Option<&Path>, bytes: &[u8], is_binary: bool) -> Result<()> {
    match output.filter(|path| !is_dash(path)).map(save::with_process_id) {
        Some(path) => unless_reader_left(save::save(&path, bytes), &name(&path)),
        None if is_binary && io::stdout().is_terminal() => {
            Err("this format is binary: give --output FILE, or redirect it".to_owned())
        }
        None => print(bytes),
    }
}

pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    unless_reader_left(out.write_all(bytes).and_then(|()| out.flush()), "standard output")
}

/// A reader such as `head` may stop early. That changes no verdict.
fn unless_reader_left(written: io::Result<()>, name: &str) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write {name}: {error}"))
        }
        _ => Ok(()),
    }
}
