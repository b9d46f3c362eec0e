//! Predicts what parsing each Rust file in a folder will cost, parses it, and prints the errors.
//!
//! ```sh
//! cargo run --release --example estimate [FOLDER]
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use heapzones::{Zone, ZoneAlloc};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const FIGURES: [&str; 3] = ["time", "max", "total"];

/// For each figure, how far the prediction was from the truth, as a share of the truth.
type Errors = [f64; 3];

fn main() -> ExitCode {
    let own_source = || Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let folder = env::args_os().nth(1).map_or_else(own_source, PathBuf::from);
    let mut files = Vec::new();
    if let Err(error) = find_sources(&folder, &mut files) {
        eprintln!("can't read {}: {error}", folder.display());
        return ExitCode::FAILURE;
    }
    files.sort();

    let mut results = Vec::new();
    for path in &files {
        let name = path.strip_prefix(&folder).unwrap_or(path);
        match fs::read_to_string(path).and_then(|source| predict_and_parse(name, &source)) {
            Ok(errors) => results.extend(errors.map(|errors| (name, errors))),
            Err(error) => eprintln!("skipped {}: {error}", name.display()),
        }
    }
    if results.is_empty() {
        eprintln!("{} has too few Rust files to predict one", folder.display());
        return ExitCode::FAILURE;
    }

    println!("{} files predicted\n", results.len());
    println!("error   median    worst  worst file");
    for (at, figure) in FIGURES.iter().enumerate() {
        results.sort_by(|a, b| a.1[at].total_cmp(&b.1[at]));
        let percent = |rank: usize| 100.0 * results[rank].1[at];
        let last = results.len() - 1;
        let median = percent(last / 2).midpoint(percent(last.div_ceil(2)));
        let (worst, file) = (percent(last), results[last].0.display());
        println!("{figure:<6} {median:>6.0}% {worst:>7.0}%  {file}");
    }
    ExitCode::SUCCESS
}

/// Gives `None` for the first file, which has nothing to go by, and for one that costs nothing.
fn predict_and_parse(name: &Path, source: &str) -> io::Result<Option<Errors>> {
    let estimate = Zone::named("parse").estimate(source.len());

    let phase = heapzones::phase("parse").size(source.len());
    let phase = phase.label(name.display());
    let tree = syn::parse_file(source);
    let run = phase.finish();

    // The parser keeps every source text on its thread until told otherwise.
    proc_macro2::extra::invalidate_current_thread_spans();
    tree.map_err(|error| io::Error::other(error.to_string()))?;
    let error = |predicted: f64, actual: f64| (predicted - actual).abs() / actual;
    let errors = estimate.map(|estimate| {
        [
            error(estimate.time.as_secs_f64(), run.time.as_secs_f64()),
            error(estimate.max as f64, run.stats.max as f64),
            error(estimate.total as f64, run.stats.total as f64),
        ]
    });
    Ok(errors.filter(|errors| errors.iter().all(|error| error.is_finite())))
}

fn find_sources(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            find_sources(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(())
}
