//! `heapzones baseline`, and the TOML file that it writes. docs/gating.md describes the format.

mod read;
mod write;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::read::read;
use crate::markup::Format;
use crate::summary::{Figure, ROOT, Summary};
use crate::text::units::{counted, size};
use crate::workload::Workload;
use crate::{Result, args, files, warn};

/// The version of the format.
const VERSION: u64 = 1;

pub fn run(args: &args::Baseline) -> Result<()> {
    let name = files::name(&args.output);
    // The runs may take long, so the likeliest slips are caught before them.
    let folder = args.output.parent().filter(|folder| !folder.as_os_str().is_empty());
    if args.output.is_dir() || folder.is_some_and(|folder| !folder.is_dir()) {
        return Err(format!("cannot write {name}: expected a file in a folder that exists"));
    }
    let workload = Workload::new(&args.command)?;
    let (mut baseline, mut seen) = (Summary::default(), BTreeSet::new());
    for _ in 0..args.runs {
        let run = workload.run()?;
        seen.extend(run.programs.keys().cloned());
        baseline.merge(run);
    }
    let dropped: Vec<_> =
        seen.iter().filter(|name| !baseline.programs.contains_key(*name)).collect();
    if baseline.programs.is_empty() {
        return Err(format!("no program reported in every run: {}", Format::Text.list(&dropped)));
    }
    if !dropped.is_empty() {
        warn(&format!("left out, as not every run had them: {}", Format::Text.list(&dropped)));
    }
    warn_of_weak_spots(&baseline);
    files::write(Some(&args.output), write::write(&baseline).as_bytes(), false)?;

    let zones = || baseline.programs.values().flat_map(|program| program.zones.values());
    let varied = match zones().filter(|zone| zone.varied()).count() {
        0 => "none".to_owned(),
        some => some.to_string(),
    };
    let (zones, runs) = (counted(zones().count() as u64, "zone"), counted(args.runs.into(), "run"));
    let place = if files::is_dash(&args.output) { String::new() } else { format!(" in {name}") };
    warn(&format!("recorded {zones}{place}, of which {varied} varied over {runs}"));
    Ok(())
}

/// Says what will make the checks against this baseline loose, or fail on another machine.
fn warn_of_weak_spots(baseline: &Summary) {
    for (name, program) in &baseline.programs {
        let name = Format::Text.quote(name);
        let total = program.zones.get(ROOT).and_then(|root| root.figures.get(Figure::Total));
        if let Some(total) = total.filter(|total| total.low < total.high / 2) {
            let (low, high) = (size(total.low), size(total.high));
            warn(&format!(
                "{name} allocated between {low} and {high}, so only a large regression will fail. \
                 Does each run do the same work, with no cache or pipe that the first one uses up?"
            ));
        }
        let mut labels = program.zones.values().flat_map(|zone| zone.inputs.iter().flatten());
        if let Some((label, _)) = labels.find(|(label, _)| Path::new(label).is_absolute()) {
            let label = Format::Text.quote(label);
            warn(&format!(
                "{name} has labels such as {label}, outside this folder. A check fails where that \
                 path is another"
            ));
        }
    }
}
