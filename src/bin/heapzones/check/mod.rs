//! `heapzones check`: runs or reads what is to be judged, and words the verdict.
//!
//! `rules` says how far a figure may move, `findings` tells each cause once, `blame` names the lines
//! behind it, and `notes` says what was not judged.

mod blame;
mod findings;
mod notes;
mod rules;

use std::cmp::Reverse;

use self::findings::Finding;
use self::rules::Rules;
use crate::args::{Check, Limit};
use crate::change::{self, Names};
use crate::markup::Format;
use crate::source::{self, Purpose, Source};
use crate::summary::{Figure, Program, ROOT, Summary};
use crate::text::units::{counted, size};
use crate::workload::{Stacks, Workload};
use crate::{Result, diff, files, paths, sites, warn};

/// The most findings that a verdict spells out.
const FINDINGS: usize = 20;

/// Returns whether the check passed.
pub fn run(args: &Check) -> Result<bool> {
    if let (Some(baseline), Some(report)) = (&args.baseline, &args.report) {
        files::ensure_apart(baseline, report)?;
    }
    let read = |path| Source::read(path, Purpose::Judge);
    let mut baseline = args.baseline.as_deref().map(read).transpose()?;
    let verdict = match &args.report {
        Some(report) => Verdict::of(read(report)?, baseline.as_mut(), args)?,
        None => judge_command(baseline.as_mut(), args)?,
    };
    files::print(verdict.text(args.format).as_bytes())?;
    Ok(verdict.failures.is_empty())
}

/// Runs the command and judges it. While the failures may be chance it runs again, up to as often as
/// the baseline did. Whatever a figure's distribution, five unchanged runs are all higher than five
/// others at most once in 252 times, and a regression shows in every run.
fn judge_command(mut baseline: Option<&mut Source>, args: &Check) -> Result<Verdict> {
    let workload = Workload::new(&args.command)?;
    let most = baseline.as_ref().and_then(|baseline| baseline.summary.runs).unwrap_or(1);
    let (mut runs, mut earlier) = (1, None);
    loop {
        let mut verdict =
            Verdict::of(workload.run(Stacks::Sampled)?, baseline.as_deref_mut(), args)?;
        let may_be_chance = verdict.failures.iter().all(|failure| failure.may_be_chance);
        match verdict.failures.first() {
            Some(worst) if may_be_chance && runs < most => {
                runs += 1;
                warn(&format!(
                    "a figure that can vary is off, so this is run {runs} of up to {most}"
                ));
                earlier = Some(worst.headline.clone());
                continue;
            }
            Some(_) if runs > 1 => verdict.notes.push(format!("it failed in each of {runs} runs")),
            Some(_) => {}
            None => verdict
                .notes
                .extend(earlier.map(|worst| format!("passed in run {runs}, after {worst}"))),
        }
        return Ok(verdict);
    }
}

/// A finding, ready to print.
struct Failure {
    zone: String,
    headline: String,
    details: Vec<(usize, String)>,
    severity: u64,
    may_be_chance: bool,
}

#[derive(Default)]
struct Verdict {
    /// Worst first.
    failures: Vec<Failure>,
    notes: Vec<String>,
    /// What was judged.
    checked: Vec<String>,
    /// The tables of `diff`, for Markdown.
    changes: Option<String>,
}

impl Verdict {
    fn of(mut new: Source, mut baseline: Option<&mut Source>, args: &Check) -> Result<Self> {
        source::summarize(
            baseline.as_deref_mut().into_iter().chain([&mut new]),
            &args.debug_files,
        )?;
        let new = &new.summary;
        let mut verdict = Self::default();
        if let Some(baseline) = baseline {
            verdict.compare(&baseline.summary, new, args);
        }
        for limit in &args.max {
            verdict.enforce(limit, new, args.format)?;
        }
        if !args.max.is_empty() {
            verdict.checked.push(counted(args.max.len() as u64, "limit"));
        }
        for (name, program) in &new.programs {
            verdict
                .notes
                .extend(notes::on_runs(program, Names::new(args.format, name, new.programs.len())));
        }
        verdict.failures.sort_by_key(|failure| Reverse(failure.severity));
        Ok(verdict)
    }

    fn fail(&mut self, finding: Finding, names: Names) {
        let Finding { zone, text, details, severity, may_be_chance, .. } = finding;
        let (zone, headline) = (names.plain(zone), format!("{}: {text}", names.zone(zone)));
        self.failures.push(Failure { zone, headline, details, severity, may_be_chance });
    }

    fn compare(&mut self, old: &Summary, new: &Summary, args: &Check) {
        let Check { format, tolerance, .. } = *args;
        let figures: Vec<_> = args.figures.iter().flat_map(|list| &list.0).copied().collect();
        let rules = Rules { tolerance, figures: &figures, runs: old.runs.unwrap_or(1) };
        let programs = change::programs(old, new);
        let mut compared = 0;
        for program in &programs {
            let names = Names::new(format, program.name, programs.len());
            match (program.old, program.new) {
                (Some(_), Some(_)) => {
                    let zones = program.zones();
                    compared +=
                        zones.iter().filter(|zone| zone.old.and(zone.new).is_some()).count();
                    let mut findings = findings::find(zones, rules, names);
                    findings.sort_by_key(|finding| Reverse(finding.severity));
                    let sites =
                        if findings.is_empty() { Vec::new() } else { sites::compare(program) };
                    for (rank, mut finding) in findings.into_iter().enumerate() {
                        if rank < FINDINGS {
                            blame::blame(&mut finding, &sites, format);
                        }
                        self.fail(finding, names);
                    }
                    self.notes.extend(notes::on_comparison(program, rules, names));
                }
                (Some(old), None) => {
                    self.fail(missing(program.name, old), Names { format, program: None })
                }
                (None, _) => {
                    self.notes.push(format!(
                        "not in the baseline, so not judged: {}",
                        format.quote(program.name)
                    ));
                }
            }
        }
        if old.runs.is_none() && !self.failures.is_empty() {
            let advice = "a single report can't tell which figures vary, as those of threads do. \
                          Record a baseline with `heapzones baseline -- COMMAND`";
            self.notes.push(advice.to_owned());
        }
        // Programs share a target, and so that note.
        self.notes.dedup();
        let zones = counted(compared as u64, "zone");
        self.checked.push(format!("{zones} against the baseline, with a tolerance of {tolerance}"));
        self.changes = (format == Format::Markdown).then(|| diff::render(old, new, format));
    }

    /// Holds the zone's max to the limit, in each program that has the zone.
    fn enforce(&mut self, limit: &Limit, new: &Summary, format: Format) -> Result<()> {
        let mut known: Vec<_> =
            new.programs.values().flat_map(|it| it.zones.keys()).map(|path| &**path).collect();
        known.sort_unstable();
        known.dedup();
        let path = known[paths::position(&known, "--max", &limit.path)?];
        for (name, program) in &new.programs {
            let Some(zone) = program.zones.get(path) else { continue };
            let max = zone.figures.value(Figure::Max);
            let excess @ 1.. = max.saturating_sub(limit.bytes) else { continue };
            let [max, over, most] = [max, excess, limit.bytes].map(size);
            let mut text = format!("max is {max}, which is {over} over the limit of {most}");
            let demands =
                zone.inputs.iter().flatten().map(|(label, row)| (row.value(Figure::Demand), label));
            if let Some((_, label)) = demands.max().filter(|(demand, _)| *demand > limit.bytes) {
                text += &format!(", on {}", format.quote(label));
            }
            self.fail(
                Finding::new(path, text, excess),
                Names::new(format, name, new.programs.len()),
            );
        }
        Ok(())
    }

    fn text(&self, format: Format) -> String {
        let outcome = match self.failures.len() {
            0 => "ok".to_owned(),
            failed => format!("failed with {}", counted(failed as u64, "regression")),
        };
        let checked = self.checked.join(", and ");
        let mut out = match format {
            Format::Text => format!("{outcome}: checked {checked}\n"),
            Format::Markdown => format!("**Memory check {outcome}**: checked {checked}\n"),
        };
        let (worst, rest) = self.failures.split_at(self.failures.len().min(FINDINGS));
        for failure in worst {
            out += &format.item(0, &format!("FAIL {}", failure.headline));
            out.extend(failure.details.iter().map(|(depth, line)| format.item(depth + 1, line)));
        }
        if !rest.is_empty() {
            let zones: Vec<_> = rest.iter().map(|failure| &failure.zone).collect();
            let more = counted(rest.len() as u64, "smaller regression");
            out += &format.item(0, &format!("and {more}, in {}", format.list(&zones)));
        }
        out.extend(self.notes.iter().map(|note| format.item(0, &format!("note: {note}"))));
        out.extend(self.changes.iter().map(|changes| format!("\n{changes}")));
        out
    }
}

/// The finding for a program of the baseline that left no report.
fn missing<'a>(name: &'a str, program: &Program) -> Finding<'a> {
    let total = program.zones.get(ROOT).map_or(0, |root| root.figures.value(Figure::Total));
    let name = if name.is_empty() { "the baseline's program" } else { name };
    let mut finding = Finding::new(name, "left no report".to_owned(), total);
    finding.details.push((0, findings::LESS_WORK.to_owned()));
    finding
}
