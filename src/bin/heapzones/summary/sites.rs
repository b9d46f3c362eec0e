//! A zone's call stacks, added up by the line of the user's own code that they come from.

use std::array;
use std::collections::BTreeMap;

use heapzones::internal::{raw_name, relative_file};
use heapzones::{Frame, StackRow, Stacks};

use crate::text::names::{printable, shorten};

/// Longer names of functions are cut to this many columns, which keeps baselines small.
const FUNCTION_COLUMNS: usize = 72;

const UNKNOWN: &str = "(unknown)";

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
    /// Whether they differed between runs.
    pub varied: bool,
}

impl Place {
    /// Whether it means the same in another build, as the name of a raw stack doesn't.
    pub fn is_named(&self) -> bool {
        self.file.is_some() || !self.function.starts_with('(')
    }

    fn unnamed(row: &StackRow) -> Self {
        Self { file: None, line: None, function: raw_name(row).unwrap_or(UNKNOWN.to_owned()) }
    }

    fn of(frame: &Frame) -> Self {
        let function = printable(frame.function.as_deref().unwrap_or(UNKNOWN));
        let function = shorten(&function, FUNCTION_COLUMNS);
        Self { file: relative_file(frame).as_deref().map(printable), line: frame.line, function }
    }
}

impl Sites {
    pub(super) fn add(&mut self, row: &StackRow) {
        let amounts = [row.live.bytes, row.at_peak.bytes, row.total.bytes, row.total.blocks];
        let add =
            |sums: &mut Amounts| *sums = array::from_fn(|at| sums[at].saturating_add(amounts[at]));
        let innermost = row.site().map(Place::of);
        let place = row.own_site().or(row.site()).map_or_else(|| Place::unnamed(row), Place::of);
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
            self.varied |= site.amounts != other;
            for (mean, value) in site.amounts.iter_mut().zip(other) {
                let sum = u128::from(*mean) * earlier + u128::from(value);
                *mean = sum.div_ceil(earlier + 1) as u64;
            }
        }
    }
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
    let is_exact = stacks.exact && stacks.dropped == 0;
    let mut intervals = (0..40).map(|power| 1 << power).filter(|_| !is_exact);
    intervals.find(|&interval| expected_samples(interval) <= stacks.samples as f64).unwrap_or(0)
}
