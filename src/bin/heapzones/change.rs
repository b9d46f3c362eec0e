//! The same zone, input or arena, and the same figure of it, in two reports.

use std::collections::HashMap;

use heapzones::{InputStats, PhaseStats, Snapshot, ZoneReport};

use crate::text::units::{count, size};

/// The rows of one name. At least one is there.
pub struct Pair<'a, T> {
    pub name: &'a str,
    pub old: Option<&'a T>,
    pub new: Option<&'a T>,
}

pub type ZonePair<'a> = Pair<'a, ZoneReport>;

/// The rows of `new` in order, then those that only `old` has.
pub fn pairs<'a, T>(old: &'a [T], new: &'a [T], name: fn(&T) -> &str) -> Vec<Pair<'a, T>> {
    let mut unmatched: HashMap<_, _> = old.iter().map(|row| (name(row), row)).collect();
    let mut pairs = Vec::new();
    for row in new {
        pairs.push(Pair { name: name(row), old: unmatched.remove(name(row)), new: Some(row) });
    }
    for row in old.iter().filter(|row| unmatched.contains_key(name(row))) {
        pairs.push(Pair { name: name(row), old: Some(row), new: None });
    }
    pairs
}

pub fn zone_pairs<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<ZonePair<'a>> {
    pairs(&old.zones, &new.zones, |zone| &zone.path)
}

/// What `--figures` can list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Max,
    Demand,
    Total,
    Current,
    Blocks,
    Runs,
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

    pub fn list(figures: &[Self]) -> String {
        figures.iter().map(|figure| figure.name()).collect::<Vec<_>>().join(", ")
    }

    pub fn is_bytes(self) -> bool {
        !matches!(self, Self::Blocks | Self::Runs)
    }

    pub fn text(self, value: u64) -> String {
        if self.is_bytes() { size(value) } else { count(value) }
    }
}

/// A row of a report, which has some of the figures.
pub trait Row {
    fn get(&self, figure: Figure) -> Option<u64>;
}

impl Row for ZoneReport {
    fn get(&self, figure: Figure) -> Option<u64> {
        match figure {
            Figure::Max => Some(self.stats.max),
            Figure::Demand => Some(self.phase.as_ref()?.demand),
            Figure::Total => Some(self.stats.total),
            Figure::Current => Some(self.stats.current),
            Figure::Blocks => Some(self.stats.total_blocks),
            Figure::Runs => Some(self.phase.as_ref()?.runs),
            Figure::Inputs => None,
        }
    }
}

impl Row for InputStats {
    fn get(&self, figure: Figure) -> Option<u64> {
        match figure {
            Figure::Demand => Some(self.demand),
            Figure::Total => Some(self.total),
            Figure::Blocks => Some(self.total_blocks),
            Figure::Runs => Some(self.runs),
            Figure::Max | Figure::Current | Figure::Inputs => None,
        }
    }
}

impl<T: Row> Pair<'_, T> {
    /// `None` if a report has the row, but not this figure of it.
    pub fn change(&self, figure: Figure) -> Option<Change> {
        let read = |row: Option<&T>| row.map_or(Some(0), |row| row.get(figure));
        Some(Change { figure, old: read(self.old)?, new: read(self.new)? })
    }
}

impl<'a> ZonePair<'a> {
    /// The figure's name in the phases' table, which says "demand" only where arenas make it
    /// differ from the run max.
    pub fn heading(&self, figure: Figure) -> &'static str {
        let mut phases = [self.old, self.new].into_iter().filter_map(|zone| zone?.phase.as_ref());
        match figure {
            Figure::Demand if phases.all(|phase| phase.demand == phase.max) => "run max",
            _ => figure.name(),
        }
    }

    /// `None` unless both reports have runs of the zone, and list their inputs.
    pub fn inputs(&self) -> Option<Vec<Pair<'a, InputStats>>> {
        let of = |zone: Option<&'a ZoneReport>| zone?.phase.as_ref().filter(|p| lists_inputs(p));
        Some(pairs(&of(self.old)?.inputs, &of(self.new)?.inputs, |input| &input.label))
    }
}

/// A report from before `inputs` has labels on its worst runs alone.
fn lists_inputs(phase: &PhaseStats) -> bool {
    let had_one = phase.worst.iter().any(|run| run.label.is_some() && !run.panicked);
    !had_one || !phase.inputs.is_empty() || phase.inputs_left_out > 0
}

/// A figure's values. In a row that came or went, the missing one is 0.
#[derive(Clone, Copy)]
pub struct Change {
    pub figure: Figure,
    pub old: u64,
    pub new: u64,
}

impl Change {
    pub fn amount(self) -> u64 {
        self.new.abs_diff(self.old)
    }

    pub fn growth(self) -> u64 {
        self.new.saturating_sub(self.old)
    }

    fn sign(self) -> char {
        if self.new < self.old { '-' } else { '+' }
    }

    /// `+1.5 KiB` or `-1,000`.
    pub fn signed(self) -> String {
        format!("{}{}", self.sign(), self.figure.text(self.amount()))
    }

    /// `+12.5%`, with more decimals for a small change.
    pub fn in_percent(self) -> String {
        let percent = 100.0 * self.amount() as f64 / self.old as f64;
        match percent {
            _ if self.old == 0 => "from 0".to_owned(),
            ..0.005 => "~0%".to_owned(),
            ..10.0 => format!("{}{percent:.2}%", self.sign()),
            ..1e4 => format!("{}{percent:.1}%", self.sign()),
            _ => ">+9999%".to_owned(),
        }
    }
}
