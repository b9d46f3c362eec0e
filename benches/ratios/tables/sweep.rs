//! The sweep: a summary, its worst points, and each point at depth 2 beside tracking-allocator.

use super::{Tables, print_table};
use crate::sweep::{AXES, Outcome, Point, RACES, Race, Sweep};

impl Tables<'_> {
    pub fn sweep(&self, sweep: &Sweep, worst: usize) {
        let outcomes = RACES.each_ref().map(|race| race.outcomes(sweep, self.figures));
        let races = || RACES.iter().zip(&outcomes).filter(|(_, outcomes)| !outcomes.is_empty());

        let rows: Vec<_> = races().map(|(race, outcomes)| summary(race, outcomes)).collect();
        print_table(&["The sweep, against", "points", "best", "median", "worst"], &rows);

        let rows = races().flat_map(|(race, outcomes)| {
            outcomes.iter().take(worst).map(|outcome| self.point(race, outcome))
        });
        let axes = AXES.map(|axis| axis.name);
        let header =
            [&["Its worst points, against"], &axes[..], &["heapzones", "the other", "ratio"]];
        print_table(&header.concat(), &rows.collect::<Vec<_>>());

        races().filter(|(race, _)| race.rival).for_each(|(race, _)| self.at_depth_2(race, sweep));
    }

    fn point(&self, race: &Race, outcome: &Outcome) -> Vec<String> {
        let mut row = vec![race.label.to_owned()];
        row.extend(outcome.point.0.map(str::to_owned));
        row.extend(outcome.figures.map(|figure| self.amount(figure)));
        row.push(format!("{:.2}", outcome.ratio()));
        row
    }

    /// Sizes are the columns, and a cell has a ratio for each use of scopes.
    fn at_depth_2(&self, race: &Race, sweep: &Sweep) {
        let [owners, _, sizes, steps, scopes, freers] = &sweep.0;
        let mut rows = Vec::new();
        for &freer in freers {
            for &owners in owners {
                for &steps in steps {
                    let cell = |size| {
                        let points = scopes
                            .iter()
                            .map(|scopes| Point([owners, "2", size, steps, scopes, freer]));
                        let outcomes = points.filter_map(|point| race.at(point, self.figures));
                        let ratios = outcomes.map(|outcome| format!("{:.2}", outcome.ratio()));
                        ratios.collect::<Vec<_>>().join(" ")
                    };
                    let label = format!("owners={owners} steps={steps} freer={freer}");
                    rows.push([label].into_iter().chain(sizes.iter().copied().map(cell)).collect());
                }
            }
        }
        println!("Against {}, at depth 2, with scopes={}:\n", race.label, scopes.join(","));
        print_table(&[&["Size in bytes"], &sizes[..]].concat(), &rows);
    }
}

/// `outcomes` has the worst first.
fn summary(race: &Race, outcomes: &[Outcome]) -> Vec<String> {
    let count = outcomes.len();
    let ratios = [count - 1, count / 2, 0].map(|rank| format!("{:.2}", outcomes[rank].ratio()));
    [race.label.to_owned(), count.to_string()].into_iter().chain(ratios).collect()
}
