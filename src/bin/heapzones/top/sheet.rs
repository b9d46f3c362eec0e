//! The rows of one view, before they are sorted, filtered or cut to a width.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

/// How many readings a row remembers.
pub const HISTORY: usize = 240;

#[derive(Clone, Default)]
pub struct Sheet {
    pub headings: &'static [&'static str],
    /// How many of the columns, from the left, are names. The others are figures.
    pub names: usize,
    /// The column to sort by at first, or `None` if the order has a meaning.
    pub sorted_by: Option<usize>,
    /// If the figures are estimates, a note that says from what.
    pub estimated: Option<String>,
    /// A parent comes before its children.
    pub rows: Vec<Row>,
}

#[derive(Clone, Default)]
pub struct Row {
    /// Finds the same row in another reading.
    pub key: String,
    /// The parent's place in the sheet.
    pub parent: Option<usize>,
    /// The path of the zone that it belongs to, or `NO_ZONE` for the root's own blocks.
    pub zone: Option<String>,
    /// Its names in full. The filter searches this.
    pub title: String,
    pub warning: Option<&'static str>,
    pub cells: Vec<Cell>,
    pub trend: Trend,
    /// For a site, the places of its stacks in the report.
    pub stacks: Vec<usize>,
}

/// The cells of one column are of one kind, or `None`, which sorts as the least.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    None,
    /// Printable text that loses its middle if it is too long.
    Name(String),
    /// Printable text that loses its start.
    Path(String),
    Bytes(u64),
    Count(u64),
    Time(Duration),
    PerMille(u64),
    BytesPerSecond(u64),
    /// The row's history, drawn small.
    History,
}

/// How a row has changed.
#[derive(Clone, Default)]
pub struct Trend {
    /// Its live bytes at each reading, or for a thread its rate. The latest is last.
    pub history: VecDeque<u64>,
    /// The bytes and blocks that it allocated in a second, between the last two readings.
    pub rates: Option<(u64, u64)>,
    allocated: (u64, u64),
}

impl Trend {
    pub fn byte_rate(&self) -> Cell {
        self.rates.map_or(Cell::None, |(bytes, _)| Cell::BytesPerSecond(bytes))
    }

    pub fn block_rate(&self) -> Cell {
        self.rates.map_or(Cell::None, |(_, blocks)| Cell::Count(blocks))
    }

    pub fn remember(mut self, value: Option<u64>) -> Self {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.extend(value);
        self
    }
}

/// The trends of the reading before.
pub struct Past {
    trends: HashMap<String, Trend>,
    elapsed: Option<Duration>,
}

impl Past {
    pub fn new(sheet: Sheet, elapsed: Option<Duration>) -> Self {
        let trends = sheet.rows.into_iter().map(|row| (row.key, row.trend)).collect();
        Self { trends, elapsed: elapsed.filter(|elapsed| !elapsed.is_zero()) }
    }

    /// Carries on the trend of a row that has now allocated so many bytes and blocks in all.
    pub fn advance(&mut self, key: &str, bytes: u64, blocks: u64) -> Trend {
        let old = self.trends.remove(key);
        let rates = old.as_ref().zip(self.elapsed).and_then(|(old, elapsed)| {
            let rate = |new: u64, old| {
                Some((new.checked_sub(old)? as f64 / elapsed.as_secs_f64()).round() as u64)
            };
            rate(bytes, old.allocated.0).zip(rate(blocks, old.allocated.1))
        });
        Trend { history: old.unwrap_or_default().history, rates, allocated: (bytes, blocks) }
    }
}
