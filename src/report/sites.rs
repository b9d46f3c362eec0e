//! Stacks, added up by the line that reports list them under.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use crate::analysis::figures::{Frame, StackRow};
use crate::ledger::Count;
use crate::text::names::printable;

/// The rows of one zone that have one own site, or one site if they have no own.
#[derive(Debug)]
pub struct Site<'a> {
    /// The zone's path.
    pub zone: &'a str,
    /// `None` for a raw stack, which is a site by itself, and for the rows that have no site.
    pub frame: Option<&'a Frame>,
    /// The sums of its rows.
    pub figures: Figures,
    /// The indexes of its rows.
    pub rows: Vec<usize>,
    /// For an own site, the sites inside dependencies that it called, largest first.
    pub beneath: Vec<Site<'a>>,
    /// What to call it if it has no frame.
    name: Option<String>,
}

/// The figures of some rows, added up. They may come from a file, so the sums saturate.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "they are those of a `StackRow`")]
pub struct Figures {
    pub live: Count,
    pub at_peak: Count,
    pub total: Count,
    pub temporary: Count,
    /// Whether any of the rows is a leak suspect.
    pub growing: bool,
}

/// The sites of all zones, largest first: by their bytes at the peak, then live, then in total.
pub fn sites(rows: &[StackRow]) -> Vec<Site<'_>> {
    let key = |row| (StackRow::lead(row).map(Frame::place), &row.zone, name(row));
    let mut sites = group(rows, 0..rows.len(), StackRow::lead, key);
    for site in &mut sites {
        let calls_out = |&index: &usize| rows[index].site() != rows[index].lead();
        let callers = site.rows.iter().copied().filter(calls_out);
        site.beneath = group(rows, callers, StackRow::site, |row| row.site().map(Frame::place));
    }
    sites
}

fn name(row: &StackRow) -> Option<String> {
    if row.frames.is_empty() { Some("(no frames)".to_owned()) } else { row.raw_name() }
}

fn group<'a, K: Eq + Hash>(
    rows: &'a [StackRow],
    indexes: impl Iterator<Item = usize>,
    frame: fn(&StackRow) -> Option<&Frame>,
    key: impl Fn(&'a StackRow) -> K,
) -> Vec<Site<'a>> {
    let (mut sites, mut numbers) = (Vec::new(), HashMap::new());
    for index in indexes {
        let row = &rows[index];
        let number = *numbers.entry(key(row)).or_insert_with(|| {
            sites.push(Site {
                zone: &row.zone,
                frame: frame(row),
                figures: Figures::default(),
                rows: Vec::new(),
                beneath: Vec::new(),
                name: name(row),
            });
            sites.len() - 1
        });
        let &StackRow { live, at_peak, total, temporary, growing, .. } = row;
        let site = &mut sites[number];
        site.figures = site.figures.plus(Figures { live, at_peak, total, temporary, growing });
        site.rows.push(index);
    }
    sites.sort_by_key(|site| {
        Reverse([site.figures.at_peak, site.figures.live, site.figures.total].map(|it| it.bytes))
    });
    sites
}

impl Site<'_> {
    /// `src/db.rs:12`, or a word in parentheses if there is no frame. Empty if the frame has no file.
    pub fn place(&self) -> String {
        match self.frame {
            Some(frame) => place(frame).unwrap_or_default(),
            None => self.name.clone().unwrap_or_else(|| "(unknown)".to_owned()),
        }
    }

    /// The function, or nothing.
    pub fn function(&self) -> String {
        self.frame.and_then(|frame| frame.function.as_deref()).map(printable).unwrap_or_default()
    }
}

/// A frame's file and line, as in `src/db.rs:12`.
pub fn place(frame: &Frame) -> Option<String> {
    let line = frame.line.map_or(String::new(), |line| format!(":{line}"));
    Some(printable(&frame.relative_file()?) + &line)
}

impl Figures {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            live: self.live.saturating_plus(other.live),
            at_peak: self.at_peak.saturating_plus(other.at_peak),
            total: self.total.saturating_plus(other.total),
            temporary: self.temporary.saturating_plus(other.temporary),
            growing: self.growing || other.growing,
        }
    }
}
