//! Reading reports and writing results, with errors that name the file.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use heapzones::{Ending, Report};

use crate::text::names::printable;
use crate::text::units::counted;
use crate::{Result, save, warn};

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn name(path: &Path) -> String {
    match is_dash(path) {
        true => "standard input".to_owned(),
        false => printable(&path.to_string_lossy()),
    }
}

pub fn read(path: &Path) -> Result<Report> {
    let report = match is_dash(path) {
        true => Report::read_json(io::stdin().lock()),
        false => File::open(path).and_then(Report::read_json),
    };
    report.map_err(|error| format!("{}: {error}", name(path)))
}

pub fn not_installed(path: &Path) -> String {
    format!("{}: the allocator was not installed, so nothing was counted", name(path))
}

/// Reads a report whose zeros must mean something.
fn read_counted(path: &Path) -> Result<Report> {
    let report = read(path)?;
    if !report.snapshot.installed {
        return Err(not_installed(path));
    }
    if report.snapshot.refused > 0 {
        let requests = counted(report.snapshot.refused, "request");
        warn(&format!("{}: refused {requests} for a zone or kind past a limit", name(path)));
    }
    Ok(report)
}

/// Reads a report to compare, with a warning if it is not that of a whole run.
pub fn read_to_compare(path: &Path) -> Result<Report> {
    let report = read_counted(path)?;
    if let Some(flaw) = flaw(&report) {
        warn(&format!("{}: {flaw}", name(path)));
    }
    Ok(report)
}

/// Reads a report to judge. A program that stopped early used less, and so would pass.
pub fn read_to_judge(path: &Path) -> Result<Report> {
    let report = read_counted(path)?;
    flaw(&report).map_or(Ok(report), |flaw| Err(format!("{}: {flaw}", name(path))))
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

pub fn read_pair(
    old: &Path,
    new: &Path,
    read: fn(&Path) -> Result<Report>,
) -> Result<(Report, Report)> {
    if is_dash(old) && is_dash(new) {
        return Err("only one of the reports can come from standard input".to_owned());
    }
    Ok((read(old)?, read(new)?))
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
