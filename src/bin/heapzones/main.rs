//! The `heapzones` command: shows, compares and checks saved reports.

mod args;
mod change;
mod check;
mod diff;
mod files;

// The library's own layout and saving, compiled in so that they need not be public.
#[path = "../../report/grid.rs"]
#[allow(dead_code)]
mod grid;
#[path = "../../report/save.rs"]
mod save;
#[path = "../../text/mod.rs"]
#[allow(dead_code)]
mod text;
#[path = "../../text/units.rs"]
#[allow(dead_code)]
mod units;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Command, ShowFormat};

const REGRESSION: u8 = 1;
/// Also what clap exits with.
const BAD_INPUT: u8 = 2;

/// The error is a message for the user.
type Result<T> = std::result::Result<T, String>;

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|message| {
        warn(&message);
        ExitCode::from(BAD_INPUT)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Show { report, format, output } => show(&report, format, output.as_deref())?,
        Command::Diff { old, new, format } => {
            let (old, new) = files::read_pair(&old, &new)?;
            files::print(diff::render(&old, &new, format).as_bytes())?;
        }
        Command::Check { report, baseline, tolerance, max } => {
            let (baseline, report) = match baseline {
                Some(baseline) => {
                    files::read_pair(&baseline, &report).map(|(old, new)| (Some(old), new))?
                }
                None => (None, files::read_counted(&report)?),
            };
            let verdict = check::judge(&report, baseline.as_ref(), tolerance, &max)?;
            files::print(verdict.text.as_bytes())?;
            if !verdict.passed {
                return Ok(ExitCode::from(REGRESSION));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn show(path: &Path, format: ShowFormat, output: Option<&Path>) -> Result<()> {
    let report = files::read(path)?;
    let mut bytes = Vec::new();
    let written = match format {
        ShowFormat::Table => writeln!(bytes, "{report}"),
        ShowFormat::Html => report.write_html(&mut bytes),
        ShowFormat::Pprof => report.write_pprof(&mut bytes),
        ShowFormat::Folded => report.write_folded(&mut bytes),
        ShowFormat::Openmetrics => report.write_openmetrics(&mut bytes),
    };
    written.map_err(|error| error.to_string())?;
    // The other formats say so themselves.
    if !report.installed && matches!(format, ShowFormat::Pprof | ShowFormat::Folded) {
        warn(&files::not_installed(path));
    }
    files::write(output, &bytes, format == ShowFormat::Pprof)
}

/// Unlike `eprintln!`, doesn't panic when stderr is closed.
fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "heapzones: {message}");
}
