//! Reading reports and writing results, with errors that name the file.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;

use heapzones::Report;

use crate::text::names::printable;
use crate::{Result, save};

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name(path: &Path) -> String {
    match is_dash(path) {
        true => "standard input".to_owned(),
        false => printable(&path.to_string_lossy()),
    }
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if is_dash(path) { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
}

pub fn read(path: &Path) -> Result<Report> {
    open(path).and_then(Report::read_json).map_err(|error| format!("{}: {error}", name(path)))
}

pub const NOT_INSTALLED: &str = "the allocator was not installed, so nothing was counted";

pub fn not_installed(path: &Path) -> String {
    format!("{}: {NOT_INSTALLED}", name(path))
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
