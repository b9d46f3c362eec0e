//! The figures as Markdown. Whatever was not run is left out.

mod further;
mod memory;
mod sweep;

use crate::contestants::{CONTESTANTS, Contestant};
use crate::figures::Figures;
use crate::options::{Method, Options, group};
use crate::workloads::Group;

pub fn print(figures: &Figures, options: &Options) {
    let tables = Tables { figures, instructions: options.method == Method::Instructions };
    for (bare, label) in [("system", "`System`"), ("mimalloc", "mimalloc")] {
        let plain = group(Group::Plain).chain(group(Group::MorePlain));
        tables.ratios(bare, &format!("One owner, against {label}"), plain);
        let mixed = group(Group::Mixed).chain(group(Group::MoreMixed));
        tables.ratios(bare, &format!("Mixed owners, against {label}"), mixed);
    }
    if let Some(sweep) = &options.sweep {
        tables.sweep(sweep, options.worst);
    }
    tables.stacks();
    tables.services();
    tables.calls();
    tables.scale();
    tables.blocks();
    tables.records();
}

struct Tables<'a> {
    figures: &'a Figures,
    instructions: bool,
}

impl Tables<'_> {
    fn get(&self, contestant: &str, workload: &str) -> Option<f64> {
        self.figures.get(contestant, workload)
    }

    /// An iteration's cost with its unit.
    fn amount(&self, figure: f64) -> String {
        match (self.instructions, figure < 1e3) {
            (true, true) => format!("{figure:.1}"),
            (true, false) => format!("{figure:.0}"),
            (false, true) => format!("{figure:.1} ns"),
            (false, false) if figure < 1e5 => format!("{:.1} µs", figure / 1e3),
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

    fn ratios(&self, bare: &'static str, title: &str, columns: impl Iterator<Item = &'static str>) {
        let columns: Vec<_> = columns.filter(|name| self.get(bare, name).is_some()).collect();
        let measured = |contestant: &Contestant| {
            let cell = |workload: &&str| {
                let figure = self.get(contestant.name, workload);
                if contestant.name == bare {
                    Some(self.amount(figure?))
                } else {
                    self.ratio(figure, self.get(bare, workload))
                }
            };
            row(contestant.label, columns.iter().map(cell))
        };
        let contestants = CONTESTANTS.iter().filter(|c| c.bare == bare && c.binary != "stacks");
        let rows: Vec<_> = contestants.filter_map(measured).collect();
        print_table(&[&[title], &columns[..]].concat(), &rows);
    }
}

/// Prints the rows that have a figure.
fn print_list<const N: usize>(header: [&str; 2], rows: [(&str, Option<String>); N]) {
    let row = |(what, figure): (&str, Option<String>)| Some(vec![what.to_owned(), figure?]);
    print_table(&header, &rows.into_iter().filter_map(row).collect::<Vec<_>>());
}

/// A label and its cells, unless none of them has a figure.
fn row(label: &str, cells: impl IntoIterator<Item = Option<String>>) -> Option<Vec<String>> {
    let cells: Vec<_> = cells.into_iter().collect();
    let filled = cells.iter().any(Option::is_some);
    let cells = cells.into_iter().map(|cell| cell.unwrap_or("–".to_owned()));
    filled.then(|| [label.to_owned()].into_iter().chain(cells).collect())
}

/// Prints a table that is also aligned as plain text: labels to the left, figures to the right.
fn print_table(header: &[&str], rows: &[Vec<String>]) {
    if rows.is_empty() {
        return;
    }
    let width = |column: usize| {
        let cells = rows.iter().map(|row| row[column].chars().count());
        cells.fold(header[column].chars().count(), usize::max)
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
