//! Builds the contestants, runs them in turn and prints their cost as Markdown tables.
//! `benches/README.md` gives the method and the arguments.

mod machine;
mod options;
mod package;
mod plan;
mod tables;

use options::Options;
use package::Package;
use plan::{Case, Unit};
use std::collections::HashMap;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, String>;

/// The best figure of each contestant and workload, by their names.
type Figures = HashMap<(&'static str, &'static str), f64>;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    // Only `cargo bench` passes this flag; `cargo test --all-targets` does not.
    if !args.iter().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        print!("{}", options::help());
        return ExitCode::SUCCESS;
    }
    match run(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[String]) -> Result<()> {
    let options = Options::parse(args)?;
    let cases = plan::cases(&options)?;
    let package = Package::build(&cases)?;
    let figures = if options.instructions {
        count(&package, &cases)?
    } else {
        time(&package, &cases, &options)?
    };
    tables::print(&figures, options.instructions);
    println!("{}", machine::describe(&options));
    Ok(())
}

fn count(package: &Package, cases: &[Case]) -> Result<Figures> {
    let count = |case: &Case| {
        eprintln!("counting {case}");
        Ok((case.key(), package.instructions(case)?))
    };
    cases.iter().map(count).collect()
}

fn time(package: &Package, cases: &[Case], options: &Options) -> Result<Figures> {
    let mut figures = Figures::new();
    for round in 0..options.rounds {
        eprintln!("round {} of {}", round + 1, options.rounds);
        for case in cases {
            // Memory hardly varies, and dhat is too slow for noise to matter.
            let brief = case.workload.unit == Unit::Bytes || case.contestant.optional;
            if brief && round >= 2 {
                continue;
            }
            let figure = package.measure(case, options.millis)?;
            let best = figures.entry(case.key()).or_insert(figure);
            *best = best.min(figure);
        }
    }
    Ok(figures)
}
