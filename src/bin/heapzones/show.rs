//! `heapzones show`.

use std::cmp::Reverse;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use heapzones::internal::failed_rows;
use heapzones::internal::table::{Layout, Sort, with_layout};
use heapzones::{InputStats, Report, ZoneReport};

use crate::debug_files::DebugFiles;
use crate::grid::{self, Column, PAGE};
use crate::paths::{self, is_within};
use crate::text::names::{Distinct, printable, shorten_path};
use crate::text::units::{count, counted, size};
use crate::{Result, files, warn};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A JSON report, or - for standard input
    report: PathBuf,
    /// What to make of it [default: by the extension of --output, or else table]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<ShowFormat>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only this zone and its descendants, such as /compile/parse
    #[arg(long, value_name = "PATH")]
    zone: Option<String>,
    /// List this many sites, and this many children of each zone [default: 20 sites, all zones]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Put the largest zones and sites by this figure first
    #[arg(long, value_enum, ignore_case = true, value_name = "FIGURE")]
    sort: Option<Sort>,
    /// After the table, list each phase's inputs
    #[arg(long)]
    inputs: bool,
    #[command(flatten)]
    debug_files: DebugFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum ShowFormat {
    #[value(aliases = ["text", "txt"])]
    Table,
    #[value(alias = "htm")]
    Html,
    Json,
    #[value(aliases = ["pb", "prof"])]
    Pprof,
    #[value(alias = "collapsed")]
    Folded,
    #[value(aliases = ["metrics", "om", "prom", "prometheus"])]
    Openmetrics,
}

impl ShowFormat {
    /// The format that a file's extension names.
    fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            // pprof's files are gzipped, and no others.
            extension if extension.eq_ignore_ascii_case("gz") => Some(Self::Pprof),
            extension => Self::from_str(extension, true).ok(),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let Args { report: path, format, output, zone, top, sort, inputs: with_inputs, debug_files } =
        args;
    let output = output.as_deref();
    let format = format.or(output.and_then(ShowFormat::of_file)).unwrap_or(ShowFormat::Table);
    if format != ShowFormat::Table && (top.is_some() || sort.is_some()) {
        return Err(
            "--top and --sort are for the table: the other formats hold every row".to_owned()
        );
    }
    let mut report = files::read(path)?;
    debug_files.symbolize([&mut report])?;
    if let Some(typed) = zone {
        let zone = paths::find(&report.snapshot, "--zone", typed)?.clone();
        // A table or a page can start at any zone. The other formats start at the root.
        keep_only(&mut report, &zone, !matches!(format, ShowFormat::Table | ShowFormat::Html));
    }
    let layout = Layout { top: top.map(NonZeroUsize::get), sort: *sort };
    let table = with_layout(&report, layout);
    let mut bytes = Vec::new();
    let written = match format {
        ShowFormat::Table if *with_inputs => write!(bytes, "{table}\n{}", inputs(&report)),
        ShowFormat::Table => writeln!(bytes, "{table}"),
        ShowFormat::Html => report.write_html(&mut bytes),
        ShowFormat::Json => report.write_json(&mut bytes),
        ShowFormat::Pprof => report.write_pprof(&mut bytes),
        ShowFormat::Folded => report.write_folded(&mut bytes),
        ShowFormat::Openmetrics => report.snapshot.write_openmetrics(&mut bytes),
    };
    written.map_err(|error| error.to_string())?;
    // The other formats say so themselves.
    if !report.snapshot.installed && matches!(format, ShowFormat::Pprof | ShowFormat::Folded) {
        warn(&files::not_installed(path));
    }
    files::write(output, &bytes, format == ShowFormat::Pprof)
}

/// Leaves out all that is not of `zone` or its descendants. If its ancestors stay, they hold
/// nothing else.
fn keep_only(report: &mut Report, zone: &ZoneReport, with_ancestors: bool) {
    if zone.depth == 0 {
        return;
    }
    let is_kept = |path: &str| is_within(path, &zone.path);
    let snapshot = &mut report.snapshot;
    let is_ancestor = |path: &str| with_ancestors && is_within(&zone.path, path);
    snapshot.zones.retain(|row| is_kept(&row.path) || is_ancestor(&row.path));
    for ancestor in snapshot.zones.iter_mut().filter(|row| row.depth < zone.depth) {
        (ancestor.stats, ancestor.at_peak, ancestor.phase) = (zone.stats, zone.at_peak, None);
        (ancestor.own_current, ancestor.own_total, ancestor.own_at_peak) = (0, 0, 0);
    }
    snapshot.running.retain(|run| is_kept(&run.zone));
    snapshot.requests.retain(|request| is_kept(&request.zone));
    snapshot.failures.retain(|failure| is_kept(&failure.zone));
    snapshot.failed = snapshot.failures.len() as u64;
    // These belong to no zone.
    (snapshot.arenas, snapshot.scopes, snapshot.threads) = Default::default();
    if let Some(stacks) = &mut report.stacks {
        stacks.rows.retain(|row| is_kept(&row.zone));
        failed_rows(stacks).retain(|row| is_kept(&row.zone));
    }
    if let Some(census) = &mut report.census {
        census.kinds.retain(|row| is_kept(&row.zone));
        census.sizes.retain(|row| is_kept(&row.zone));
    }
}

/// A table for each phase that has inputs, highest demand first.
fn inputs(report: &Report) -> String {
    let mut out = String::new();
    for zone in &report.snapshot.zones {
        let Some(phase) = &zone.phase else { continue };
        if phase.inputs.is_empty() && phase.inputs_left_out == 0 {
            continue;
        }
        let mut inputs: Vec<_> = phase.inputs.iter().collect();
        inputs.sort_by_key(|input| Reverse(input.demand));
        let column = |heading, cell: fn(&InputStats) -> String| {
            Column::right(heading, inputs.iter().map(|input| cell(input)))
        };
        let mut columns = vec![
            column("runs", |input| count(input.runs)),
            column("demand", |input| size(input.demand)),
            column("total", |input| size(input.total)),
            column("blocks", |input| count(input.total_blocks)),
        ];
        let (room, mut labels) = (grid::room_beside(&columns), Distinct::default());
        let labels =
            inputs.iter().map(|row| labels.fit(&printable(&row.label), room, shorten_path));
        columns.insert(0, Column::left("input", labels));

        const TITLE: &str = "Inputs of ";
        let path = shorten_path(&printable(&zone.path), PAGE - TITLE.len());
        out += &format!("\n{TITLE}{path}\n");
        grid::write(&mut out, &columns);
        if phase.inputs_left_out > 0 {
            let runs = counted(phase.inputs_left_out, "run");
            out += &format!("Left out: {runs} with labels past the limit.\n");
        }
    }
    if out.is_empty() {
        out +=
            "\nThe report lists no inputs. They are the labels given to `phase(..).label(..)`.\n";
    }
    out
}
