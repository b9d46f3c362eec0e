//! The tree of phases, and each one's worst input.

use super::tree::{self, Node};
use crate::analysis::figures::PhaseStats;
use crate::analysis::snapshot::ZoneReport;
use crate::report::grid::{self, Column, PAGE};
use crate::text::names::{file_name, printable, shorten_path, width};
use crate::text::units::{count, duration, share, size};

const WORST: &str = "worst input";
const PANICKED: &str = " (panicked)";

/// A zone's path, and its runs.
type Row<'a> = (&'a str, &'a PhaseStats);

pub(super) fn write(out: &mut String, zones: &[ZoneReport]) {
    let rows: Vec<Row> =
        zones.iter().filter_map(|zone| Some((zone.path.as_str(), zone.phase.as_ref()?))).collect();
    if rows.is_empty() {
        return;
    }
    let nodes: Vec<Node> = tree::nest(rows.iter().map(|(path, _)| *path))
        .map(|(depth, name)| Node { name: printable(name), depth })
        .collect();

    // Names come first. A column that finds no room goes into a further table, beside them again.
    let mut columns = vec![Column::left("phase", tree::draw(&nodes, PAGE / 2))];
    let mut make_room = |columns: &mut Vec<Column>, needed| {
        if grid::room_beside(columns) < needed && columns.len() > 1 {
            grid::write(out, columns);
            out.push('\n');
            columns.truncate(1);
        }
    };
    for column in figures(&rows, &nodes) {
        make_room(&mut columns, column.width());
        columns.push(column);
    }
    let labels = || rows.iter().map(|(_, phase)| Label::worst(phase));
    if let Some(needed) = labels().flatten().map(|label| label.least_width()).max() {
        make_room(&mut columns, needed.max(WORST.len()));
        let room = grid::room_beside(&columns);
        let cells = labels().map(|label| label.map_or("-".to_owned(), |label| label.fit(room)));
        columns.push(Column::left(WORST, cells));
    }
    grid::write(out, &columns);
    write_panics(out, &rows);
}

/// A phase shows one peak: the one that ranks its inputs, and that `heapzones check` judges.
fn figures(rows: &[Row], nodes: &[Node]) -> [Column; 5] {
    let column = |heading, cell: &dyn Fn(&PhaseStats) -> String| {
        Column::right(heading, rows.iter().map(|(_, phase)| cell(phase)))
    };
    // Without arenas, a run's demand is its max.
    let has_arenas = rows.iter().any(|(_, phase)| used_an_arena(phase));
    [
        column("runs", &|phase| count(phase.runs)),
        column("time", &|phase| duration(phase.time)),
        Column::right("% time", time_shares(rows, nodes)),
        column(if has_arenas { "demand" } else { "run max" }, &|phase| size(phase.demand)),
        column("avg. kept", &|phase| size(phase.retained / phase.runs.max(1))),
    ]
}

/// Each phase's share of the time that all threads spent in phases. Phases that ran in parallel can
/// take longer together than the phase that they are in, which then counts as their sum.
fn time_shares(rows: &[Row], nodes: &[Node]) -> impl Iterator<Item = String> {
    let mut seconds = vec![0.0; rows.len()];
    // Backwards, so that children come first. For each depth, the sum of the siblings so far.
    let mut sums = vec![0.0; nodes.iter().map(|node| node.depth + 2).max().unwrap_or(1)];
    for (index, ((_, phase), node)) in rows.iter().zip(nodes).enumerate().rev() {
        seconds[index] = phase.time.as_secs_f64().max(std::mem::take(&mut sums[node.depth + 1]));
        sums[node.depth] += seconds[index];
    }
    seconds.into_iter().map(move |part| share(part, sums[0]))
}

fn used_an_arena(phase: &PhaseStats) -> bool {
    phase.demand != phase.max || phase.worst.iter().any(|run| run.stats.arena_used > 0)
}

/// The input of a phase's worst run.
struct Label {
    text: String,
    mark: &'static str,
}

impl Label {
    fn worst(phase: &PhaseStats) -> Option<Self> {
        let run = phase.worst.first()?;
        let mark = if run.panicked { PANICKED } else { "" };
        Some(Self { text: printable(run.label.as_deref()?), mark })
    }

    /// The fewest columns that show its file name whole.
    fn least_width(&self) -> usize {
        width(&self.text).min(width(file_name(&self.text)) + 1) + self.mark.len()
    }

    fn fit(&self, room: usize) -> String {
        shorten_path(&self.text, room.saturating_sub(self.mark.len())) + self.mark
    }
}

/// Names the phases with a run that panicked, as far as their worst runs show. Such a run ranks
/// last, but its bytes, a backtrace's among them, are in the phase's figures.
fn write_panics(out: &mut String, rows: &[Row]) {
    let mut gap = "\n";
    for (path, phase) in rows {
        let Some(run) = phase.worst.iter().find(|run| run.panicked) else {
            continue;
        };
        let fit = |text| shorten_path(&printable(text), PAGE / 3);
        let input =
            run.label.as_deref().map_or(String::new(), |label| format!(" on {}", fit(label)));
        *out += &format!("{}A run of {} panicked{input}.\n", std::mem::take(&mut gap), fit(path));
    }
}
