//! The command line.

use std::fmt;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{ArgGroup, Parser, ValueEnum};

use crate::Result;
use crate::change::Figure;

const AFTER_HELP: &str = "\
A program that calls heapzones::report_on_exit() saves a report when it is run with
HEAPZONES=json=FILE. A report named - is read from standard input.

Exit status: 0 for a pass, 1 for a regression, 2 for bad input or usage, or for a program that
crashed or was killed.";

/// Shows, compares and checks the JSON reports of the heapzones allocator.
#[derive(Debug, Parser)]
#[command(name = "heapzones", version, after_help = AFTER_HELP)]
pub enum Command {
    /// Print a report as a table, or convert it
    Show(crate::show::Args),
    /// List what changed between two reports, largest change first
    Diff {
        /// The earlier report, or - for standard input
        old: PathBuf,
        /// The later report, or - for standard input
        new: PathBuf,
        /// How to lay the changes out
        #[arg(short, long, value_enum, ignore_case = true, default_value_t = DiffFormat::Table)]
        format: DiffFormat,
    },
    /// Fail if a zone grew against a baseline, or is over a limit
    ///
    /// Give --figures all to judge everything. Without --figures, only a zone's max and total are
    /// judged, and in a zone with phases the highest demand of a run takes the place of its max.
    /// Growth under 1 KiB is ignored.
    #[command(group(ArgGroup::new("against").required(true).multiple(true)))]
    Check {
        /// The report to judge, or - for standard input
        report: PathBuf,
        /// The report to compare it with
        #[arg(long, value_name = "OLD", group = "against")]
        baseline: Option<PathBuf>,
        /// How much a figure may grow against the baseline
        #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = tolerance)]
        tolerance: Tolerance,
        /// A limit on a zone's max, such as /parse=10MB, or 1.5GiB for the process; may be repeated
        #[arg(long, value_name = "ZONE_PATH=SIZE", value_parser = limit, group = "against")]
        max: Vec<Limit>,
        /// What to judge: all, or some of max, demand, total, current, blocks, runs, inputs
        #[arg(long, value_name = "LIST", value_parser = figures)]
        figures: Vec<Figures>,
    },
    /// Watch a running program, through a report that it rewrites or serves
    Top(crate::top::Args),
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum DiffFormat {
    #[value(aliases = ["text", "txt"])]
    Table,
    #[value(alias = "md")]
    Markdown,
}

/// What one `--figures` lists.
#[derive(Clone, Debug)]
pub struct Figures(pub Vec<Figure>);

fn figures(text: &str) -> Result<Figures> {
    let expected = || format!("expected all, or some of {}", Figure::list(&Figure::ALL));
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
    pub fn allows(self, old: u64, growth: u64) -> bool {
        u128::from(growth) * 1_000_000 <= u128::from(old) * u128::from(self.per_million)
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
