//! The figures as Markdown, beside their targets. Whatever was not run is left out.

use crate::Figures;
use crate::plan::{CONTESTANTS, Contestant, SIX};

/// The targets for the workloads of [`SIX`], as ratios of time.
const MUST_REACH: [f64; 6] = [1.30, 1.35, 1.50, 2.00, 1.40, 1.08];
const AIM: [f64; 6] = [1.12, 1.20, 1.25, 1.50, 1.20, 1.02];

/// What a far-off hard budget may add to [`MUST_REACH`].
const BUDGET_ALLOWANCE: f64 = 0.10;

pub fn print(figures: &Figures, instructions: bool) {
    let tables = Tables { figures, instructions };
    tables.ratios("system", "Cost against `System`");
    tables.ratios("mimalloc", "Cost against mimalloc");
    tables.further();
}

struct Tables<'a> {
    figures: &'a Figures,
    instructions: bool,
}

impl Tables<'_> {
    fn get(&self, contestant: &'static str, workload: &'static str) -> Option<f64> {
        self.figures.get(&(contestant, workload)).copied()
    }

    /// An iteration's cost with its unit.
    fn amount(&self, figure: f64) -> String {
        match (self.instructions, figure < 1e4) {
            (true, true) => format!("{figure:.1}"),
            (true, false) => format!("{figure:.0}"),
            (false, true) => format!("{figure:.1} ns"),
            (false, false) => format!("{:.2} ms", figure / 1e6),
        }
    }

    /// A ratio; instruction counts are steady enough to show beside it.
    fn ratio(&self, figure: Option<f64>, bare: Option<f64>) -> Option<String> {
        let ratio = figure? / bare?;
        let decimals = if ratio < 100.0 { 2 } else { 0 };
        Some(if self.instructions {
            format!("{} ({ratio:.decimals$})", self.amount(figure?))
        } else {
            format!("{ratio:.decimals$}")
        })
    }

    fn ratios(&self, bare: &'static str, title: &str) {
        let columns = SIX.into_iter().chain(["naga"]);
        let columns: Vec<_> = columns.filter(|name| self.get(bare, name).is_some()).collect();
        let row = |label: &str, cell: &dyn Fn(&'static str) -> Option<String>| {
            let cells: Vec<_> = columns.iter().map(|name| cell(name)).collect();
            let filled = cells.iter().any(Option::is_some);
            let cells = cells.into_iter().map(|cell| cell.unwrap_or("–".to_owned()));
            filled.then(|| [label.to_owned()].into_iter().chain(cells).collect())
        };
        let measured = |contestant: &Contestant| {
            row(contestant.label, &|workload| {
                let figure = self.get(contestant.name, workload);
                if contestant.name == bare {
                    Some(self.amount(figure?))
                } else {
                    self.ratio(figure, self.get(bare, workload))
                }
            })
        };
        let contestants = CONTESTANTS.iter().filter(|contestant| contestant.bare == bare);
        let mut rows: Vec<_> = contestants.filter_map(measured).collect();
        if !self.instructions {
            let mut target = |label, targets: [f64; 6]| {
                rows.extend(row(label, &|workload| {
                    let column = SIX.iter().position(|&name| name == workload)?;
                    Some(format!("{:.2}", targets[column]))
                }));
            };
            if bare == "system" {
                target("must reach", MUST_REACH);
                if SIX.iter().any(|name| self.get("budget", name).is_some()) {
                    target(
                        "must reach with a budget",
                        MUST_REACH.map(|ratio| ratio + BUDGET_ALLOWANCE),
                    );
                }
            }
            target("aim", AIM);
        }
        print_table(&[&[title], &columns[..]].concat(), &rows);
    }

    fn further(&self) {
        let ours = |workload| self.get("heapzones", workload);
        let system = |workload| self.get("system", workload);
        let against =
            |contestant, workload, bare| self.ratio(self.get(contestant, workload), system(bare));
        let alone = |workload| Some(self.amount(ours(workload)?));
        let extra = |workload| Some(ours(workload)? - system(workload)?);
        let kib = |workload| Some(format!("{:.2} KiB", extra(workload)? / 1024.0));
        let pairs = |contestant, workload| against(contestant, workload, "pair");
        let rate = |nanos: Option<f64>| {
            nanos.filter(|_| !self.instructions).map(|nanos| format!("{:.0}", 1e9 / nanos))
        };
        #[rustfmt::skip]
        let rows = [
            ("`zone(\"name\")` round a pair, against the bare pair", pairs("heapzones", "named"), "3"),
            ("`measure` round a pair", pairs("heapzones", "measure"), "8"),
            ("`phase` round a pair", pairs("heapzones", "phase"), "25"),
            ("not installed: `zone(\"name\")` round a pair", pairs("uninstalled", "named"), "–"),
            ("not installed: `measure` round a pair", pairs("uninstalled", "measure"), "–"),
            ("not installed: `phase` round a pair", pairs("uninstalled", "phase"), "–"),
            ("syn with the census on", against("census", "syn", "syn"), "1.15"),
            ("one thread allocates and another frees", against("heapzones", "remote", "remote"), "1.40"),
            ("pair at depth 8 with 10,000 zones, against depth 2", self.ratio(self.get("deep", "pair"), ours("pair")), "1.00"),
            ("`snapshot` of 1,000 zones on 8 threads", alone("snapshot"), "1 ms"),
            ("`snapshot` of 10,000 zones on 8 threads", alone("snapshot-zones"), "10 ms"),
            ("`snapshot` of 1,000 zones on 80 threads", alone("snapshot-threads"), "10 ms"),
            ("a request to the server example, against `System`", against("heapzones", "server", "server"), "–"),
            ("its requests a second, with the allocator", rate(ours("server")), "–"),
            ("its requests a second, without", rate(system("server")), "–"),
            ("resident memory added to a block", extra("block-bytes").map(|bytes| format!("{bytes:.1} B")), "8 B"),
            ("resident memory added to a thread that uses three zones", kib("thread-bytes"), "32 KiB"),
            ("resident memory of a zone that one thread uses", kib("zone-bytes"), "1 KiB"),
        ];
        // The targets are for time, so they would mislead beside instructions.
        let width = if self.instructions { 2 } else { 3 };
        let row = |(what, figure, target): (&str, Option<String>, &str)| {
            Some([what.to_owned(), figure?, target.to_owned()][..width].to_vec())
        };
        let rows: Vec<_> = rows.into_iter().filter_map(row).collect();
        print_table(&["Further costs", "heapzones", "target"][..width], &rows);
    }
}

/// Prints a table that is also aligned as plain text: labels to the left, figures to the right.
fn print_table(header: &[&str], rows: &[Vec<String>]) {
    if rows.is_empty() {
        return;
    }
    let width = |column: usize| {
        let cells = rows.iter().map(|row| row[column].chars().count());
        cells.fold(header[column].len(), usize::max)
    };
    let print_row = |cell: &dyn Fn(usize) -> String| {
        print!("| {:<1$} |", cell(0), width(0));
        (1..header.len()).for_each(|column| print!(" {:>1$} |", cell(column), width(column)));
        println!();
    };
    print_row(&|column| header[column].to_owned());
    print_row(&|column| "-".repeat(width(column) - 1) + if column == 0 { "-" } else { ":" });
    for row in rows {
        print_row(&|column| row[column].clone());
    }
    println!();
}
