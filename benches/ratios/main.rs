//! Builds the contestants, runs them in turn and prints their cost as Markdown tables.
//! `benches/README.md` gives the method and the arguments.

mod contestants;
mod figures;
mod machine;
mod options;
mod package;
mod plan;
mod rounds;
mod sweep;
mod tables;
mod workloads;

use options::{Method, Options};
use package::Package;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, String>;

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
    match run(args.leak()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &'static [String]) -> Result<()> {
    let options = Options::parse(args)?;
    let cases = plan::cases(&options)?;
    let package = Package::build(&cases)?;
    if options.build_only {
        return Ok(());
    }
    let figures = match options.method {
        Method::Best => rounds::time(&package, &cases, &options)?,
        Method::Paired => rounds::pair(&package, &cases, &options)?,
        Method::Instructions => rounds::count(&package, &cases)?,
    };
    tables::print(&figures, &options);
    println!("{}", machine::describe(&options));
    Ok(())
}
