//! The `heapzones` command: shows and compares reports, and gates memory in CI.

mod args;
mod baseline;
mod change;
mod check;
mod debug_files;
mod diff;
mod files;
mod markup;
mod paths;
mod show;
mod sites;
mod source;
mod summary;
mod top;
mod workload;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use heapzones::internal::{grid, save, text};

use crate::args::Command;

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
        Command::Diff(args) => diff::run(&args)?,
        Command::Baseline(args) => baseline::run(&args)?,
        Command::Check(args) => {
            if !check::run(&args)? {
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
