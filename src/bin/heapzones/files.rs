//! Reading reports and writing results, with errors that name the file.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use heapzones::Snapshot;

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

pub fn read(path: &Path) -> Result<Snapshot> {
    let report = match is_dash(path) {
        true => Snapshot::read_json(io::stdin().lock()),
        false => File::open(path).and_then(Snapshot::read_json),
    };
    report.map_err(|error| format!("{}: {error}", name(path)))
}

pub fn not_installed(path: &Path) -> String {
    format!("{}: the allocator was not installed, so nothing was counted", name(path))
}

/// Reads a report whose figures will be judged, so its zeros must mean something.
pub fn read_counted(path: &Path) -> Result<Snapshot> {
    let report = read(path)?;
    if !report.installed {
        return Err(not_installed(path));
    }
    if report.refused > 0 {
        let requests = counted(report.refused, "request");
        warn(&format!("{}: refused {requests} for a zone or kind past a limit", name(path)));
    }
    Ok(report)
}

pub fn read_pair(old: &Path, new: &Path) -> Result<(Snapshot, Snapshot)> {
    if is_dash(old) && is_dash(new) {
        return Err("only one of the reports can come from standard input".to_owned());
    }
    Ok((read_counted(old)?, read_counted(new)?))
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
