//! The figures of a zone, an input or an arena.

use crate::text::units::{count, size};

/// What `--figures` can list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Max,
    Demand,
    Total,
    Current,
    Blocks,
    Runs,
    /// Stands for the figures of a phase's inputs. No [`Row`] has a value for it.
    Inputs,
}

impl Figure {
    pub const ALL: [Self; 7] = {
        use Figure::*;
        [Max, Demand, Total, Current, Blocks, Runs, Inputs]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Max => "max",
            Self::Demand => "demand",
            Self::Total => "total",
            Self::Current => "current",
            Self::Blocks => "blocks",
            Self::Runs => "runs",
            Self::Inputs => "inputs",
        }
    }

    pub fn is_bytes(self) -> bool {
        !matches!(self, Self::Blocks | Self::Runs)
    }

    /// Whether it is a high-water mark. The other figures are sums.
    pub fn is_peak(self) -> bool {
        matches!(self, Self::Max | Self::Demand)
    }

    pub fn text(self, value: u64) -> String {
        if self.is_bytes() { size(value) } else { count(value) }
    }
}

/// The lowest and the highest value of a figure over some runs.
#[derive(Clone, Copy, Default)]
pub struct Range {
    pub low: u64,
    pub high: u64,
}

impl Range {
    pub fn of(value: u64) -> Self {
        Self { low: value, high: value }
    }

    pub fn spread(self) -> u64 {
        self.high - self.low
    }
}

/// The figures that one zone, input or arena has.
#[derive(Clone, Default)]
pub struct Row([Option<Range>; Figure::Inputs as usize]);

impl Row {
    pub fn get(&self, figure: Figure) -> Option<Range> {
        *self.0.get(figure as usize)?
    }

    /// The highest value of a figure, or 0 if the row lacks it.
    pub fn value(&self, figure: Figure) -> u64 {
        self.get(figure).unwrap_or_default().high
    }

    pub fn set(&mut self, figure: Figure, range: Option<Range>) {
        self.0[figure as usize] = range;
    }

    pub(super) fn varied(&self) -> bool {
        self.0.iter().flatten().any(|range| range.spread() > 0)
    }

    /// Adds the values of another process of the same run. Of peaks, the highest counts.
    pub(super) fn add(&mut self, values: [(Figure, u64); 2]) {
        for (figure, value) in values {
            let so_far = self.value(figure);
            let all =
                if figure.is_peak() { so_far.max(value) } else { so_far.saturating_add(value) };
            self.set(figure, Some(Range::of(all)));
        }
    }

    /// Widens the ranges by those of another run. A figure that one side lacks was 0 there.
    pub(super) fn merge(&mut self, run: &Self) {
        for (range, other) in self.0.iter_mut().zip(run.0) {
            if range.is_some() || other.is_some() {
                let [a, b] = [*range, other].map(Option::unwrap_or_default);
                *range = Some(Range { low: a.low.min(b.low), high: a.high.max(b.high) });
            }
        }
    }
}
