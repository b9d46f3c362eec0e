//! The command line.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{ArgGroup, Args, Parser};

use crate::Result;
use crate::debug_files::DebugFiles;
use crate::markup::Format;
use crate::summary::Figure;

const AFTER_HELP: &str = "\
To gate memory in CI, record a baseline once and commit it, then check each change:
  heapzones baseline -- cargo run --release
  heapzones check --baseline heapzones.toml -- cargo run --release

A program that calls heapzones::report_on_exit() saves a report when it is run with
HEAPZONES=json=FILE. A report named - is read from standard input.

Exit status: 0 for a pass, 1 for a regression, 2 for bad input or usage, or for a program that
failed or left no report.";

/// Shows, compares and checks the reports of the heapzones allocator.
#[derive(Debug, Parser)]
#[command(name = "heapzones", version, after_help = AFTER_HELP)]
pub enum Command {
    /// Print a report as a table, or convert it
    Show(crate::show::Args),
    /// List what changed between two reports or baselines, largest change first
    Diff(Diff),
    /// Run a command several times, and record its figures for `check`
    Baseline(Baseline),
    /// Fail if a zone grew against a baseline or is over a limit, or if work was skipped
    Check(Check),
    /// Watch a running program, through a report that it rewrites or serves
    Top(crate::top::Args),
}

#[derive(Debug, Args)]
pub struct Diff {
    /// The earlier report or baseline, or - for standard input
    pub old: PathBuf,
    /// The later report or baseline, or - for standard input
    pub new: PathBuf,
    /// How to lay the changes out
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub debug_files: DebugFiles,
}

#[derive(Debug, Args)]
pub struct Baseline {
    /// How many times to run the command, to learn which figures vary
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    pub runs: u32,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "heapzones.toml")]
    pub output: PathBuf,
    /// The command to run, such as cargo run --release
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
#[command(
    group(ArgGroup::new("subject").required(true)),
    group(ArgGroup::new("against").required(true).multiple(true)),
    override_usage = "heapzones check [OPTIONS] <--baseline FILE|--max LIMIT> <REPORT|-- COMMAND...>"
)]
pub struct Check {
    /// The JSON report to judge, or - for standard input
    #[arg(group = "subject")]
    pub report: Option<PathBuf>,
    /// The file that `heapzones baseline` wrote, or a JSON report
    #[arg(long, value_name = "FILE", group = "against")]
    pub baseline: Option<PathBuf>,
    /// How much a steady figure may grow against the baseline
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = tolerance)]
    pub tolerance: Tolerance,
    /// A limit on a zone's max, such as /parse=10MB, or 1.5GiB for the process; may be repeated
    #[arg(long, value_name = "ZONE_PATH=SIZE", value_parser = limit, group = "against")]
    pub max: Vec<Limit>,
    /// What to judge: all, or some of max, demand, total, current, blocks, runs, inputs
    #[arg(long, value_name = "LIST", default_value = "all", value_parser = figures)]
    pub figures: Vec<Figures>,
    /// How to lay the verdict out; markdown adds the tables of `diff`
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub debug_files: DebugFiles,
    /// The command to run and judge, in the place of a report
    #[arg(last = true, group = "subject")]
    pub command: Vec<OsString>,
}

/// What one `--figures` lists.
#[derive(Clone, Debug)]
pub struct Figures(pub Vec<Figure>);

fn figures(text: &str) -> Result<Figures> {
    let expected =
        || format!("expected all, or some of {}", Figure::ALL.map(Figure::name).join(", "));
    let mut figures = Vec::new();
    for word in text.to_lowercase().split([',', ' ']).filter(|word| !word.is_empty()) {
        match Figure::ALL.into_iter().find(|figure| figure.name() == word) {
            Some(figure) => figures.push(figure),
            None if word == "all" => figures.extend(Figure::ALL),
            None => return Err(expected()),
        }
    }
    if figures.is_empty() { Err(expected()) } else { Ok(Figures(figures)) }
}

/// Allowed growth. It is a whole number, so that a figure right at the tolerance always passes.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    per_million: u64,
}

impl Tolerance {
    /// How much `value` may grow.
    pub fn of(self, value: u64) -> u64 {
        let growth = u128::from(value) * u128::from(self.per_million) / 1_000_000;
        growth.try_into().unwrap_or(u64::MAX)
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.per_million as f64 / 1e4)
    }
}

fn tolerance(text: &str) -> Result<Tolerance> {
    let with_sign = text.trim().strip_suffix('%');
    let percent = with_sign.unwrap_or(text).trim().parse::<f64>().ok();
    let percent = percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("expected a percentage, such as 5% or 0.5%")?;
    if with_sign.is_none() && percent > 0.0 && percent < 1.0 {
        return Err("this could be a fraction or a percentage: write it with %".to_owned());
    }
    Ok(Tolerance { per_million: (percent * 1e4).round() as u64 })
}

#[derive(Clone, Debug)]
pub struct Limit {
    /// As it was typed.
    pub path: String,
    pub bytes: u64,
}

fn limit(text: &str) -> Result<Limit> {
    const FORM: &str = "expected ZONE_PATH=SIZE, such as /parse=10MB, or a size for the process";
    // A zone's name may hold an equals sign, and a size never does.
    let (path, size) = text.rsplit_once('=').unwrap_or(("/", text));
    match size.trim().replace('_', "").parse() {
        _ if path.is_empty() => Err(FORM.to_owned()),
        Ok(ByteSize(u64::MAX)) => Err("the size is too large".to_owned()),
        Ok(ByteSize(bytes)) => Ok(Limit { path: path.to_owned(), bytes }),
        Err(_) if size == text => Err(FORM.to_owned()),
        Err(_) => Err("expected a size such as 4096, 64k, 10MB or 1.5 GiB".to_owned()),
    }
}
