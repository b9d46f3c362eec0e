//! `heapzones baseline`, and the TOML file that it writes. docs/gating.md describes the format.

mod read;
mod write;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::read::read;
use crate::debug_files::DebugFiles;
use crate::markup::Format;
use crate::summary::{Figure, Program, ROOT, Summary, Zone};
use crate::text::units::{counted, size};
use crate::workload::{Stacks, Workload};
use crate::{Result, args, files, source, warn};

/// The version of the format.
const VERSION: u64 = 1;

pub fn run(args: &args::Baseline) -> Result<()> {
    let name = files::name(&args.output);
    // The runs may take long, so this slip is caught before them.
    if args.output.is_dir() {
        return Err(format!("cannot write {name}: it is a folder"));
    }
    let workload = Workload::new(&args.command)?;
    let (mut baseline, mut seen) = (Summary::default(), BTreeSet::new());
    for _ in 0..args.runs {
        let run = run_once(&workload, Stacks::Sampled)?;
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
    settle_sites(&mut baseline, &workload);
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

fn run_once(workload: &Workload, stacks: Stacks) -> Result<Summary> {
    let mut run = workload.run(stacks)?;
    source::summarize([&mut run], &DebugFiles::default())?;
    Ok(run.summary)
}

/// A program may allocate the same blocks in another order each time, as when it walks a `HashMap`.
/// Its figures then repeat and its samples don't, whatever the seed. Exact sites do, so one more run
/// takes every stack. If that fails, the sampled sites still serve.
fn settle_sites(baseline: &mut Summary, workload: &Workload) {
    let is_unsettled = |program: &Program| {
        let zones = || program.zones.values();
        !zones().any(Zone::varied) && zones().any(|zone| zone.sites.varied)
    };
    if !baseline.programs.values().any(is_unsettled) {
        return;
    }
    warn("the figures repeat but the sampled sites don't, so one slower run takes every stack");
    let mut exact = match run_once(workload, Stacks::All) {
        Ok(exact) => exact.programs,
        Err(cause) => return warn(&format!("keeping the sampled sites: {cause}")),
    };
    for (name, program) in baseline.programs.iter_mut().filter(|(_, it)| is_unsettled(it)) {
        if let Some(mut exact) = exact.remove(name).filter(|it| it.sampling_interval == Some(0)) {
            program.sampling_interval = Some(0);
            for (path, zone) in &mut program.zones {
                zone.sites = exact.zones.remove(path).unwrap_or_default().sites;
            }
        }
    }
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
