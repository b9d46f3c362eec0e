//! The census: each cell's blocks by size class, and a row for each of their kinds.

use super::ages::{AGES, AgeReading, Row};
use super::base::memory::Page;
use super::base::tag::{KindId, Tag};
use super::base::word::{Amount, Tally};
use super::cell::Cell;
use super::run::Freed;
use super::writer::Writer;
use super::zone::ZoneRecord;
use super::{CENSUS, Ledger, RUN};
use crate::sync::{Ordering, sized};
use std::ops::AddAssign;

const SIZE_CLASSES: usize = sized(64, 10);

/// Blocks allocated and freed, by the logarithm of their size.
type Sizes = [[Tally; 2]; SIZE_CLASSES];

/// One cell's part of the census.
pub(super) struct Census {
    sizes: &'static Sizes,
    kinds: Page<Page<Row, { sized(64, 2) }>, { sized(65, 1) }>,
}

/// One slot's part of a zone's blocks of one size class, or a sum of such parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct SizeReading {
    pub(crate) total: Amount,
    pub(crate) live: Amount,
}

impl AddAssign for SizeReading {
    fn add_assign(&mut self, part: Self) {
        self.total += part.total;
        self.live += part.live;
    }
}

/// Where the last event of one sort was counted. The next with the same tag, in the same run and
/// generation, goes there without a search.
#[derive(Clone, Copy)]
struct Shortcut<T> {
    tag: Tag,
    generation: i64,
    sizes: &'static Sizes,
    tallies: T,
}

/// A cohort's live blocks, and its frees.
type Deaths = Shortcut<[&'static Tally; 2]>;

/// A writer's shortcuts for its open run.
#[derive(Default)]
pub(super) struct Shortcuts {
    births: Option<Shortcut<&'static Tally>>,
    home: Option<Deaths>,
    foreign: Option<Deaths>,
}

impl<T> Shortcut<T> {
    #[inline(always)]
    fn size_class(&self, size: usize) -> &[Tally; 2] {
        &self.sizes[(size | 1).ilog2() as usize % SIZE_CLASSES]
    }
}

impl Shortcut<&'static Tally> {
    #[inline(always)]
    fn count(&self, size: usize) -> Tag {
        self.tallies.count(size as i64);
        self.size_class(size)[0].count(size as i64);
        self.tag
    }
}

impl Deaths {
    #[inline(always)]
    fn count(&self, size: usize) {
        self.tallies[0].discount(size as i64);
        self.tallies[1].count(size as i64);
        self.size_class(size)[1].count(size as i64);
    }
}

impl Writer {
    /// Counts an allocation of less than `RUN` bytes by the shortcut, if there is one. Returns its
    /// tag, and whether a fold is due.
    #[inline(always)]
    pub(crate) fn try_charge_in_census(&self, size: usize) -> Option<(Tag, bool)> {
        let births = self.shortcuts.births.as_ref()?;
        (births.generation == self.ledger.generation())
            .then(|| (births.count(size), self.slot.run.allocate(size)))
    }

    /// Counts a free by a shortcut, if there is one.
    #[inline(always)]
    pub(crate) fn try_credit_in_census(&self, tag: Tag, size: usize) -> Freed {
        let fits =
            |deaths: &&Deaths| deaths.tag == tag && deaths.generation == self.ledger.generation();
        let is_due = if let Some(deaths) = self.shortcuts.home.as_ref().filter(fits) {
            deaths.count(size);
            self.slot.run.free_home(size as i64)
        } else if let Some(deaths) = self.shortcuts.foreign.as_ref().filter(fits) {
            deaths.count(size);
            self.slot.run.free_foreign(size as i64)
        } else {
            return Freed::Unknown;
        };
        if is_due { Freed::FoldDue } else { Freed::Counted }
    }

    /// Counts a new block, and returns its tag with the birth in it. If there is no memory for its
    /// row, the census leaves the block out.
    pub(super) fn note_birth(&mut self, tag: Tag, size: usize) -> Tag {
        let Some((sizes, row)) = self.census_row(self.cell, self.kind) else {
            return tag;
        };
        let generation = self.ledger.generation();
        let births = Shortcut {
            tag: tag.born_in(generation),
            generation,
            sizes,
            tallies: row.births(generation),
        };
        self.is_plain = false;
        self.shortcuts.births.insert(births).count(size)
    }

    /// Counts a free that is about to go into one of the lanes, if the census counted the block.
    #[inline]
    pub(super) fn note_death(&mut self, tag: Tag, size: usize) {
        // The allocation happened before this free, so this is no earlier than the birth.
        let generation = self.ledger.generation();
        let Some(age) = tag.age(generation) else {
            return;
        };
        let lane = self.foreign.filter(|lane| lane.tag == tag.without_birth());
        let (cell, kind) = lane.map_or((self.cell, self.kind), |lane| (lane.cell, lane.kind));
        let Some((sizes, row)) = self.census_row(cell, kind) else {
            return;
        };
        let tallies = row.deaths(generation, (age as usize).min(AGES - 1));
        let deaths = Shortcut { tag, generation, sizes, tallies };
        deaths.count(size);
        self.is_plain = false;
        match lane {
            None => self.shortcuts.home = Some(deaths),
            Some(lane) if !lane.has_outside => self.shortcuts.foreign = Some(deaths),
            Some(_) => {}
        }
    }

    #[inline]
    fn census_row(&self, cell: &Cell, kind: KindId) -> Option<(&'static Sizes, &'static Row)> {
        let existing = |census: &Census| Some((census.sizes, census.kinds.find(kind.into())?));
        cell.census.get().and_then(existing).or_else(|| self.add_census_row(cell, kind))
    }

    #[cold]
    fn add_census_row(&self, cell: &Cell, kind: KindId) -> Option<(&'static Sizes, &'static Row)> {
        let memory = &self.ledger.memory;
        if cell.census.get().is_none() {
            let sizes = memory.keep_array(|_| [Tally::new(), Tally::new()]).ok()?;
            cell.census.set(memory.keep(Census { sizes, kinds: Page::new() }).ok());
        }
        let census = cell.census.get()?;
        let row = census.kinds.find_or_insert(kind.into(), memory, || memory.keep(Row::new()));
        Some((census.sizes, row.ok()?))
    }
}

impl Ledger {
    /// Whether an allocation of this size needs the census and nothing else of the slow path.
    #[inline(always)]
    pub(crate) fn is_census_alone(&self, size: usize) -> bool {
        size < RUN as usize && self.settings() == CENSUS
    }

    pub(crate) fn set_census(&self, on: bool) {
        if on {
            self.settings.fetch_or(CENSUS, Ordering::Relaxed);
            Self::alert(self.slots.iter());
        } else {
            self.settings.fetch_and(!CENSUS, Ordering::Relaxed);
        }
    }

    /// Relaxed: all that matters is that it never goes back along a chain of events.
    #[inline]
    pub(crate) fn generation(&self) -> i64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// Callers take turns with each other and with [`Self::read_ages`].
    pub(crate) fn end_generation(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    fn censuses(&self) -> impl Iterator<Item = (&'static ZoneRecord, &'static Census)> {
        let cells = self.slots.iter().flat_map(|slot| slot.root.subtree());
        cells.filter_map(|cell| Some((cell.zone, cell.census.get()?)))
    }

    /// Each slot's part of each zone and kind. The generation must not end meanwhile.
    pub(crate) fn read_ages(
        &self,
    ) -> impl Iterator<Item = (&'static ZoneRecord, KindId, AgeReading)> {
        let generation = self.generation();
        self.censuses().flat_map(move |(zone, census)| {
            let rows = census.kinds.entries();
            rows.map(move |(kind, row)| (zone, kind as KindId, row.read(generation)))
        })
    }

    /// Each slot's part of each zone and size class that it has used, by the class's least size.
    pub(crate) fn read_sizes(
        &self,
    ) -> impl Iterator<Item = (&'static ZoneRecord, u64, SizeReading)> {
        self.censuses().flat_map(|(zone, census)| {
            census.sizes.iter().enumerate().filter_map(move |(class, [allocated, freed])| {
                let (total, freed) = (allocated.read(), freed.read());
                let reading = SizeReading { total, live: total - freed };
                (total.blocks != 0 || freed.blocks != 0).then_some((zone, 1 << class, reading))
            })
        })
    }
}
