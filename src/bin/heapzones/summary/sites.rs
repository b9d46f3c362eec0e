//! A zone's call stacks, added up by the line of the user's own code that they come from.

use std::array;
use std::collections::BTreeMap;

use heapzones::{Frame, StackRow, Stacks};

use crate::text::names::{printable, shorten};

/// Longer names of functions are cut to this many columns, which keeps baselines small.
const FUNCTION_COLUMNS: usize = 72;

/// A figure of a site.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Live,
    AtPeak,
    Total,
    Blocks,
}

impl Measure {
    pub const ALL: [Self; 4] = [Self::Live, Self::AtPeak, Self::Total, Self::Blocks];
}

/// A value for each [`Measure`].
pub type Amounts = [u64; Measure::ALL.len()];

/// Where a site is. Its text is printable.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
}

#[derive(Default)]
pub struct Site {
    pub amounts: Amounts,
    /// The sites in dependencies that it calls. A baseline doesn't keep them.
    pub inside: BTreeMap<Place, Amounts>,
}

#[derive(Default)]
pub struct Sites {
    pub listed: BTreeMap<Place, Site>,
    /// The most that any site had which a baseline left out.
    pub unlisted: Amounts,
}

impl Place {
    fn of(frame: &Frame) -> Self {
        let function = printable(frame.function.as_deref().unwrap_or("(unknown)"));
        let function = shorten(&function, FUNCTION_COLUMNS);
        Self { file: frame.file.as_deref().map(printable), line: frame.line, function }
    }
}

impl Sites {
    pub(super) fn add(&mut self, row: &StackRow) {
        let amounts = [row.live.bytes, row.at_peak.bytes, row.total.bytes, row.total.blocks];
        let add =
            |sums: &mut Amounts| *sums = array::from_fn(|at| sums[at].saturating_add(amounts[at]));
        let innermost = row.site().map(Place::of);
        let place = innermost.clone().unwrap_or_else(|| unnamed(row));
        let inside = innermost.filter(|innermost| *innermost != place);
        let site = self.listed.entry(place).or_default();
        add(&mut site.amounts);
        if let Some(inside) = inside {
            add(site.inside.entry(inside).or_default());
        }
    }

    /// Takes one more run into each site's mean.
    pub(super) fn merge(&mut self, run: &Self, earlier_runs: u32) {
        for place in run.listed.keys() {
            self.listed.entry(place.clone()).or_default();
        }
        let earlier = u128::from(earlier_runs);
        for (place, site) in &mut self.listed {
            let other = run.listed.get(place).map(|site| site.amounts).unwrap_or_default();
            for (mean, value) in site.amounts.iter_mut().zip(other) {
                let sum = u128::from(*mean) * earlier + u128::from(value);
                *mean = sum.div_ceil(earlier + 1) as u64;
            }
        }
    }
}

fn unnamed(_row: &StackRow) -> Place {
    Place { file: None, line: None, function: "(unknown)".to_owned() }
}

/// The mean number of bytes between samples, up to a factor of two, or 0 if the stacks are exact.
///
/// A report doesn't state it, and it changes during a run. This is the lowest power of two at which
/// the report's blocks would have given no more samples than were taken.
pub(super) fn interval(stacks: &Stacks) -> u64 {
    let expected_samples = |interval: u64| -> f64 {
        let rows = stacks.rows.iter().filter(|row| row.total.blocks > 0);
        rows.map(|row| {
            let (bytes, blocks) = (row.total.bytes as f64, row.total.blocks as f64);
            -blocks * (-bytes / blocks / interval as f64).exp_m1()
        })
        .sum()
    };
    let mut intervals = (0..40).map(|power| 1 << power).filter(|_| !stacks.exact);
    intervals.find(|&interval| expected_samples(interval) <= stacks.samples as f64).unwrap_or(0)
}
