//! The `heapzones` command: shows, compares and checks saved reports.

mod args;
mod change;
mod check;
mod diff;
mod files;
mod paths;
mod show;
mod sites;
mod top;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use heapzones::internal::{grid, save, text};

use crate::args::Command;
use crate::check::Rules;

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
        Command::Show(args) => show::run(&args)?,
        Command::Top(args) => top::run(&args)?,
        Command::Diff { old, new, format } => {
            let (old, new) = files::read_pair(&old, &new, files::read_to_compare)?;
            files::print(diff::render(&old, &new, format).as_bytes())?;
        }
        Command::Check { report, baseline, tolerance, max, figures } => {
            let (baseline, report) = match baseline {
                Some(baseline) => files::read_pair(&baseline, &report, files::read_to_judge)
                    .map(|(old, new)| (Some(old), new))?,
                None => (None, files::read_to_judge(&report)?),
            };
            let figures: Vec<_> = figures.into_iter().flat_map(|list| list.0).collect();
            let rules = Rules { tolerance, figures: &figures, limits: &max };
            let verdict = check::judge(&report, baseline.as_ref(), rules)?;
            files::print(verdict.text.as_bytes())?;
            if !verdict.passed {
                return Ok(ExitCode::from(REGRESSION));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Unlike `eprintln!`, doesn't panic when stderr is closed.
fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "heapzones: {message}");
}
