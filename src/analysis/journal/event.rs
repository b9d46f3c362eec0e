//! What a journal keeps. Each event is of bounded size.

use std::cmp::Reverse;
use std::time::Duration;

use super::Thread;
use crate::analysis::figures::{Census, Cycle, KindRow, Run};
use crate::handles::zone::Zone;
use crate::ledger::Count;

/// The most bytes kept of a label or a reason.
const TEXT_BYTES: usize = 512;
/// The most census rows kept of a generation.
const ROWS: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) thread: Thread,
    pub(crate) start: Duration,
    pub(crate) end: Duration,
    pub(crate) what: What,
}

#[derive(Clone, Debug)]
pub(crate) enum What {
    Run(Zone, Run),
    /// The event's span is the pause.
    Cycle(Zone, Cycle),
    Generation(Box<Generation>),
}

/// The end of a generation.
#[derive(Clone, Debug)]
pub(crate) struct Generation {
    pub(crate) index: u64,
    pub(crate) survivors: Count,
    pub(crate) freed: Count,
    /// The leak suspects, then the rows with most bytes.
    pub(crate) rows: Vec<GenerationRow>,
}

#[derive(Clone, Debug)]
pub(crate) struct GenerationRow {
    pub(crate) zone: String,
    pub(crate) kind: Option<String>,
    pub(crate) survivors: Count,
    pub(crate) freed: Count,
    pub(crate) growing: bool,
}

impl What {
    pub(crate) fn run(zone: Zone, run: &Run) -> Self {
        let label = run.label.as_deref().map(clip);
        Self::Run(zone, Run { label, ..*run })
    }

    pub(crate) fn cycle(zone: Zone, cycle: &Cycle) -> Self {
        let reason = clip(&cycle.reason);
        Self::Cycle(zone, Cycle { reason, ..*cycle })
    }

    pub(super) fn generation(census: &Census) -> Self {
        let freed = |row: &KindRow| add_up(row.freed_by_age);
        let bytes = |row: &KindRow| row.live.bytes.saturating_add(freed(row).bytes);
        let mut rows: Vec<_> = census.kinds.iter().filter(|row| bytes(row) > 0).collect();
        rows.sort_by_key(|row| Reverse((row.growing, bytes(row))));
        let rows = rows.into_iter().take(ROWS).map(|row| GenerationRow {
            zone: clip(&row.zone),
            kind: row.kind.as_deref().map(clip),
            survivors: row.live,
            freed: freed(row),
            growing: row.growing,
        });
        Self::Generation(Box::new(Generation {
            index: census.generation,
            survivors: add_up(census.kinds.iter().map(|row| row.live)),
            freed: add_up(census.kinds.iter().map(freed)),
            rows: rows.collect(),
        }))
    }

    /// How high the memory went, for choosing which events to keep.
    pub(super) fn height(&self) -> u64 {
        match self {
            Self::Run(_, run) => run.stats.max,
            Self::Cycle(_, cycle) => cycle.before,
            Self::Generation(generation) => generation.survivors.bytes,
        }
    }
}

fn add_up(counts: impl IntoIterator<Item = Count>) -> Count {
    counts.into_iter().fold(Count::default(), Count::plus)
}

/// Keeps the end of a long text, where a path has its file name.
fn clip(text: &str) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(TEXT_BYTES)) {
        0 => text.to_owned(),
        start => ["…", &text[start..]].concat(),
    }
}
