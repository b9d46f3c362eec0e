//! Profiles the front end of a compiler: Rust source goes through syn and prettyplease, in the
//! phases lex, parse, visit and print.
//!
//! ```text
//! cargo run --release --example compile -- [--threads N] [FILE or DIR ...]
//! ```

mod inputs;
mod nesting;
mod stages;

use heapzones::{ZoneAlloc, ZoneContext, phase, zone};
use inputs::{Options, USAGE};
use rayon::prelude::*;
use stages::Symbols;
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

type Failure = Box<dyn Error + Send + Sync>;

fn main() -> ExitCode {
    run(std::env::args_os().skip(1)).into()
}

/// Returns the exit status.
pub fn run(arguments: impl Iterator<Item = OsString>) -> u8 {
    let summary = match Options::parse(arguments) {
        Ok(Some(options)) => with_a_deep_stack(move || profile(&options)),
        Ok(None) => Ok(USAGE.to_owned()),
        Err(mistake) => Err(format!("{mistake}\n\n{USAGE}").into()),
    };
    match summary {
        Ok(summary) => {
            // A reader that has gone away is no failure of the compiler.
            let _ = writeln!(io::stdout(), "{summary}");
            0
        }
        Err(error) => {
            eprintln!("error: {error}");
            2
        }
    }
}

/// The parser recurses further than the main thread's stack allows.
fn with_a_deep_stack(
    work: impl FnOnce() -> Result<String, Failure> + Send + 'static,
) -> Result<String, Failure> {
    let builder = std::thread::Builder::new().name("compile".to_owned());
    let worker = builder.stack_size(nesting::STACK_BYTES).spawn(work)?;
    worker.join().map_err(|_| "the compiler panicked")?
}

fn profile(options: &Options) -> Result<String, Failure> {
    let files = inputs::find(&options.paths)?;

    // Prints the table when it drops, or does whatever HEAPZONES asks for.
    let _report = heapzones::report_on_exit();

    let units = match options.threads {
        1 => {
            let _zone = zone("compile");
            files.iter().filter_map(|file| compile_or_skip(file)).collect()
        }
        threads => compile_in_parallel(&files, threads)?,
    };
    if units.is_empty() {
        return Err("no file could be compiled".into());
    }
    Ok(format!(
        "compiled {} of {} files: {} symbols, {} lines printed",
        units.len(),
        files.len(),
        units.iter().map(|unit| unit.symbols.len()).sum::<usize>(),
        units.iter().map(|unit| unit.lines).sum::<usize>(),
    ))
}

fn compile_in_parallel(files: &[PathBuf], threads: usize) -> Result<Vec<Unit>, Failure> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.min(files.len()))
        .thread_name(|index| format!("compile-{index}"))
        .stack_size(nesting::STACK_BYTES)
        .build()?;

    // Rayon's workers start in the root zone, so the context has to be taken to them.
    let context = heapzones::Zone::named("compile").run(ZoneContext::current);

    #[cfg(feature = "rayon")]
    let units = heapzones::ZoneParallelExt::in_context(files.par_iter(), context)
        .filter_map(|file| compile_or_skip(file));

    // Without the feature, the closure enters the context itself.
    #[cfg(not(feature = "rayon"))]
    let units = files.par_iter().filter_map(|file| context.run(|| compile_or_skip(file)));

    Ok(pool.install(|| units.collect()))
}

/// What is kept of a file until the end.
struct Unit {
    symbols: Symbols,
    lines: usize,
}

fn compile_or_skip(file: &Path) -> Option<Unit> {
    let name = inputs::short_name(file);
    let unit = compile(file, &name);
    stages::forget_sources();
    unit.inspect_err(|reason| eprintln!("skipped {}: {reason}", name.escape_debug())).ok()
}

fn compile(file: &Path, name: &str) -> Result<Unit, Failure> {
    let source = String::from_utf8(std::fs::read(file)?).map_err(|_| "it is not UTF-8")?;
    let size = source.len();

    let tokens = phase("lex").label(name).size(size).run(|| stages::lex(&source))?;
    let tree = phase("parse").label(name).size(size).run(|| stages::parse(tokens))?;
    let symbols = phase("visit").label(name).size(size).run(|| stages::visit(&tree));
    let text = phase("print").label(name).size(size).run(|| stages::print(&tree))?;

    Ok(Unit { symbols, lines: text.lines().count() })
}
