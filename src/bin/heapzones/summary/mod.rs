//! The figures that `check` and `diff` compare, in one form for reports and baselines.
//!
//! A report becomes a [`Summary`] of one process. Those of one run's processes are added up, and
//! those of several runs are merged into a baseline, in which each figure has a range.

mod figures;
mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use heapzones::internal::threads_in;
use heapzones::{PhaseStats, Process, Report, ZoneReport};

pub use self::figures::{Figure, Range, Row};
pub use self::sites::{Amounts, Measure, Place, Site, Sites};

/// The path of the zone that stands for the whole process.
pub const ROOT: &str = "/";

#[derive(Default)]
pub struct Summary {
    /// How many runs a recorded baseline is of. `None` for reports.
    pub runs: Option<u32>,
    /// By name. That of a report which names no process is empty.
    pub programs: BTreeMap<String, Program>,
}

#[derive(Default)]
pub struct Program {
    pub target: Option<String>,
    /// By path, so a zone comes before its descendants.
    pub zones: BTreeMap<String, Zone>,
    /// The mean number of bytes between two samples of the stack, which is 0 if sites are exact.
    /// `None` without stacks.
    pub sampling_interval: Option<u64>,
    /// By name. `None` in a baseline, which doesn't keep them.
    pub arenas: Option<BTreeMap<String, Row>>,
    /// The zones in which a run of a phase had not ended.
    pub unfinished: BTreeSet<String>,
    /// The zones in which a run of a phase panicked.
    pub panicked: BTreeSet<String>,
}

#[derive(Default)]
pub struct Zone {
    pub figures: Row,
    /// The most threads that used it at once. A baseline says only whether there were several.
    pub threads: u64,
    /// By label. `None` if the report is too old to list them.
    pub inputs: Option<BTreeMap<String, Row>>,
    /// Runs whose label was past the process's limit.
    pub inputs_left_out: u64,
    /// Of its own blocks, without its descendants'.
    pub sites: Sites,
}

impl Summary {
    /// Adds a process of the same run. A label that is a path within `folder` is made relative, so
    /// that it is the same in every checkout.
    pub fn add(&mut self, report: &Report, folder: &Path) {
        let snapshot = &report.snapshot;
        let name = report.process.as_ref().map(program_name).unwrap_or_default();
        let program = self.programs.entry(name).or_default();
        program.target = report.process.as_ref().map(|process| process.target.clone());
        for zone in &snapshot.zones {
            program.zones.entry(zone.path.clone()).or_default().add(zone, folder);
            if zone.phase.iter().flat_map(|phase| &phase.worst).any(|run| run.panicked) {
                program.panicked.insert(zone.path.clone());
            }
        }
        program.unfinished.extend(snapshot.running.iter().map(|run| run.zone.clone()));
        let arenas = program.arenas.get_or_insert_default();
        for arena in &snapshot.arenas {
            let figures = [(Figure::Max, arena.max_used), (Figure::Total, arena.total_used)];
            arenas.entry(arena.name.clone()).or_default().add(figures);
        }
        let Some(stacks) = &report.stacks else { return };
        program.sampling_interval = program.sampling_interval.max(Some(sites::interval(stacks)));
        for row in &stacks.rows {
            if let Some(zone) = program.zones.get_mut(&row.zone) {
                zone.sites.add(row);
            }
        }
    }

    /// Widens the ranges of a baseline by one more run. Programs and inputs that this run or an
    /// earlier one lacked are dropped, since `check` would fail a run without them.
    pub fn merge(&mut self, mut run: Self) {
        let Some(earlier) = self.runs else {
            *self = Self { runs: Some(1), ..run };
            return;
        };
        self.runs = Some(earlier + 1);
        self.programs.retain(|name, program| {
            run.programs.remove(name).map(|other| program.merge(other, earlier)).is_some()
        });
    }
}

impl Program {
    fn merge(&mut self, mut run: Self, earlier_runs: u32) {
        self.sampling_interval = self.sampling_interval.max(run.sampling_interval);
        for path in run.zones.keys() {
            self.zones.entry(path.clone()).or_default();
        }
        for (path, zone) in &mut self.zones {
            zone.merge(run.zones.remove(path).unwrap_or_default(), earlier_runs);
        }
    }
}

impl Zone {
    fn add(&mut self, zone: &ZoneReport, folder: &Path) {
        use Figure::{Blocks, Current, Demand, Max, Runs, Total};

        let stats = zone.stats;
        self.figures.add([(Max, stats.max), (Total, stats.total)]);
        self.figures.add([(Current, stats.current), (Blocks, stats.total_blocks)]);
        self.threads = self.threads.max(threads_in(zone));
        let Some(phase) = &zone.phase else { return };
        self.figures.add([(Demand, phase.demand), (Runs, phase.runs)]);
        self.inputs_left_out = self.inputs_left_out.saturating_add(phase.inputs_left_out);
        if !lists_inputs(phase) {
            return;
        }
        let inputs = self.inputs.get_or_insert_default();
        for input in &phase.inputs {
            let row = inputs.entry(relative(&input.label, folder).to_owned()).or_default();
            row.add([(Demand, input.demand), (Total, input.total)]);
            row.add([(Blocks, input.total_blocks), (Runs, input.runs)]);
        }
    }

    fn merge(&mut self, run: Self, earlier_runs: u32) {
        self.figures.merge(&run.figures);
        self.threads = self.threads.max(run.threads);
        let others = run.inputs.unwrap_or_default();
        let inputs = self.inputs.get_or_insert_default();
        inputs.retain(|label, row| others.get(label).map(|other| row.merge(other)).is_some());
        self.sites.merge(&run.sites, earlier_runs);
    }

    /// Whether any figure of it, or of one of its inputs, differed between runs.
    pub fn varied(&self) -> bool {
        self.figures.varied() || self.inputs.iter().flatten().any(|(_, row)| row.varied())
    }
}

/// The name by which processes are matched: that of the file, without `.exe` or the hash that
/// cargo gives to tests. A forked child starts with its parent's figures, so it is kept apart.
fn program_name(process: &Process) -> String {
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|c| c.is_ascii_hexdigit());
    let file = process.program.strip_suffix(".exe").unwrap_or(&process.program);
    let name = file.rsplit_once('-').filter(|(_, end)| is_hash(end)).map_or(file, |(name, _)| name);
    if process.forked { format!("{name} (forked)") } else { name.to_owned() }
}

fn relative<'a>(label: &'a str, folder: &Path) -> &'a str {
    let within = Path::new(label).strip_prefix(folder).ok().filter(|_| folder.is_absolute());
    match within.and_then(Path::to_str) {
        Some("") => ".",
        Some(path) => path,
        None => label,
    }
}

/// A report from before `inputs` has labels on its worst runs alone.
fn lists_inputs(phase: &PhaseStats) -> bool {
    let had_one = phase.worst.iter().any(|run| run.label.is_some() && !run.panicked);
    !had_one || !phase.inputs.is_empty() || phase.inputs_left_out > 0
}
