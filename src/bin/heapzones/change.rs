//! The same zone, and the same figure, in two reports.

use std::collections::HashMap;

use heapzones::{Snapshot, ZoneReport};

use crate::text::units::size;

/// A path's rows. At least one is there.
pub struct Pair<'a> {
    pub path: &'a str,
    pub old: Option<&'a ZoneReport>,
    pub new: Option<&'a ZoneReport>,
}

/// The zones of `new` in order, then those that only `old` has.
pub fn pairs<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<Pair<'a>> {
    let mut unmatched: HashMap<_, _> = old.zones.iter().map(|zone| (&zone.path, zone)).collect();
    let mut pairs = Vec::new();
    for zone in &new.zones {
        pairs.push(Pair { path: &zone.path, old: unmatched.remove(&zone.path), new: Some(zone) });
    }
    for zone in old.zones.iter().filter(|zone| unmatched.contains_key(&zone.path)) {
        pairs.push(Pair { path: &zone.path, old: Some(zone), new: None });
    }
    pairs
}

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Max,
    /// The highest max of a run.
    RunMax,
    Total,
    Current,
}

impl Figure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Max => "max",
            Self::RunMax => "run max",
            Self::Total => "total",
            Self::Current => "current",
        }
    }

    pub fn of(self, zone: &ZoneReport) -> Option<u64> {
        match self {
            Self::Max => Some(zone.stats.max),
            Self::RunMax => zone.phase.as_ref().map(|phase| phase.max),
            Self::Total => Some(zone.stats.total),
            Self::Current => Some(zone.stats.current),
        }
    }
}

/// A figure's values. In a zone that came or went, the missing one is 0.
#[derive(Clone, Copy)]
pub struct Change {
    pub figure: Figure,
    pub old: u64,
    pub new: u64,
}

impl Pair<'_> {
    /// `None` if a report has the zone, but not this figure of it.
    pub fn change(&self, figure: Figure) -> Option<Change> {
        let read = |zone: Option<&ZoneReport>| zone.map_or(Some(0), |zone| figure.of(zone));
        Some(Change { figure, old: read(self.old)?, new: read(self.new)? })
    }
}

impl Change {
    pub fn amount(self) -> u64 {
        self.new.abs_diff(self.old)
    }

    fn sign(self) -> char {
        if self.new < self.old { '-' } else { '+' }
    }

    /// `+1.5 KiB`.
    pub fn in_bytes(self) -> String {
        format!("{}{}", self.sign(), size(self.amount()))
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
