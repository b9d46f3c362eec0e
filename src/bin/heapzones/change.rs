//! The same program, zone, input or arena, and the same figure of it, before and after.

use std::collections::{BTreeMap, BTreeSet};

use crate::markup::Format;
use crate::summary::{Figure, Program, Range, Row, Summary, Zone};

/// The entries of one name. At least one is there.
pub struct Pair<'a, T> {
    pub name: &'a str,
    pub old: Option<&'a T>,
    pub new: Option<&'a T>,
}

/// All entries of either map, in order of name.
pub fn pairs<'a, T>(
    old: Option<&'a BTreeMap<String, T>>,
    new: Option<&'a BTreeMap<String, T>>,
) -> Vec<Pair<'a, T>> {
    let names: BTreeSet<_> = old.into_iter().chain(new).flat_map(BTreeMap::keys).collect();
    let entry = |map: Option<&'a BTreeMap<_, T>>, name| map?.get(name);
    names
        .into_iter()
        .map(|name| Pair { name, old: entry(old, name), new: entry(new, name) })
        .collect()
}

/// Pairs programs by name. A lone report was chosen by the user, so it goes with a lone program of
/// any name, unless that is a recorded baseline's and the report names another.
pub fn programs<'a>(old: &'a Summary, new: &'a Summary) -> Vec<Pair<'a, Program>> {
    let lone = |summary: &'a Summary| {
        summary.programs.iter().next().filter(|_| summary.programs.len() == 1)
    };
    match (lone(old), lone(new)) {
        (Some((_, before)), Some((name, after))) if old.runs.is_none() || name.is_empty() => {
            vec![Pair { name, old: Some(before), new: Some(after) }]
        }
        _ => pairs(Some(&old.programs), Some(&new.programs)),
    }
}

/// How an output names the zones of one program.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub format: Format,
    /// `None` if the output is about one program only.
    pub program: Option<&'a str>,
}

impl<'a> Names<'a> {
    pub fn new(format: Format, program: &'a str, programs: usize) -> Self {
        Self { format, program: (programs > 1).then_some(program) }
    }

    /// The zone's name, not yet quoted.
    pub fn plain(self, path: &str) -> String {
        self.program.map_or(path.to_owned(), |program| format!("{program} {path}"))
    }

    pub fn zone(self, path: &str) -> String {
        self.format.quote(&self.plain(path))
    }
}

impl<'a> Pair<'a, Program> {
    pub fn zones(&self) -> Vec<Pair<'a, Zone>> {
        pairs(self.old.map(|program| &program.zones), self.new.map(|program| &program.zones))
    }
}

impl<'a> Pair<'a, Zone> {
    pub fn figures(&self) -> Pair<'a, Row> {
        let row = |zone: Option<&'a Zone>| zone.map(|zone| &zone.figures);
        Pair { name: self.name, old: row(self.old), new: row(self.new) }
    }

    /// Empty unless both sides have the zone, and list its inputs.
    pub fn inputs(&self) -> Vec<Pair<'a, Row>> {
        match [self.old, self.new].map(|zone| zone?.inputs.as_ref()) {
            [old @ Some(_), new @ Some(_)] => pairs(old, new),
            _ => Vec::new(),
        }
    }
}

impl Pair<'_, Row> {
    /// `None` if a side has the row, but not this figure of it.
    pub fn change(&self, figure: Figure) -> Option<Change> {
        let read = |row: Option<&Row>| row.map_or(Some(Range::default()), |row| row.get(figure));
        Some(Change::new(figure, read(self.old)?, read(self.new)?.high))
    }
}

/// A figure's values. In a row that came or went, the missing one is 0.
#[derive(Clone, Copy)]
pub struct Change {
    pub figure: Figure,
    pub old: u64,
    pub new: u64,
}

impl Change {
    /// The change from the nearest value of `old`, so there is none within that range.
    pub fn new(figure: Figure, old: Range, new: u64) -> Self {
        Self { figure, old: new.clamp(old.low, old.high), new }
    }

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
