//! The census's counters: each cell's blocks by size class, and by kind and age.
//!
//! Ending a generation only adds one to a number. A row remembers the generation in which it was
//! last written; its writer ages it on the next event, and a reader ages its own copy.

use super::cell::Cell;
use super::memory::Page;
use super::tag::{KindId, Tag};
use super::word::{Amount, Tally, Word};
use super::writer::Writer;
use super::zone::ZoneRecord;
use super::{CENSUS, Ledger};
use crate::sync::{Ordering, sized};
use std::array::from_fn;
use std::ops::AddAssign;

/// The number of ages. The last is for good.
pub(crate) const AGES: usize = sized(8, 3);

const SIZE_CLASSES: usize = sized(48, 10);

/// One cell's part of the census.
pub(super) struct Census {
    /// Blocks allocated and freed, by the logarithm of their size.
    sizes: &'static [[Tally; 2]; SIZE_CLASSES],
    kinds: Page<Page<Row, { sized(64, 2) }>, { sized(65, 1) }>,
}

/// One cell's blocks of one kind.
struct Row {
    /// Twice the generation that the row has reached, plus the index of its cohorts. Ageing writes
    /// the other cohorts and then this, so a reader never finds a block in transit.
    stamp: Word,
    allocated: Tally,
    /// Never reset, so a free that races with the end of a generation is in one report or the next.
    freed_by_age: [Tally; AGES],
    cohorts: [Cohorts; 2],
}

struct Cohorts {
    /// `allocated` when the row reached its generation. All since is of age 0.
    allocated_before: Tally,
    /// Earlier allocations less all frees. Negative where other threads allocated the blocks.
    by_age: [Tally; AGES],
}

/// One slot's part of a zone's blocks of one kind, or a sum of such parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct AgeReading {
    pub(crate) total: Amount,
    pub(crate) live_by_age: [Amount; AGES],
    /// In all generations.
    pub(crate) freed_by_age: [Amount; AGES],
}

/// One slot's part of a zone's blocks of one size class, or a sum of such parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct SizeReading {
    pub(crate) total: Amount,
    pub(crate) live: Amount,
}

impl AddAssign for AgeReading {
    fn add_assign(&mut self, part: Self) {
        self.total += part.total;
        for age in 0..AGES {
            self.live_by_age[age] += part.live_by_age[age];
            self.freed_by_age[age] += part.freed_by_age[age];
        }
    }
}

impl AddAssign for SizeReading {
    fn add_assign(&mut self, part: Self) {
        self.total += part.total;
        self.live += part.live;
    }
}

impl Row {
    fn new() -> Self {
        let tallies = || from_fn(|_| Tally::new());
        Self {
            stamp: Word::new(0),
            allocated: Tally::new(),
            freed_by_age: tallies(),
            cohorts: from_fn(|_| Cohorts {
                allocated_before: Tally::new(),
                by_age: tallies(),
            }),
        }
    }

    /// All allocations, and the live blocks by their age in `generation`.
    fn aged(&self, stamp: i64, generation: i64) -> (Amount, [Amount; AGES]) {
        let cohorts = &self.cohorts[(stamp & 1) as usize];
        let years = (generation - (stamp >> 1)).clamp(0, AGES as i64) as usize;
        let older = |age: usize| (age + years).min(AGES - 1);
        let allocated = self.allocated.read();
        let mut live = [Amount::default(); AGES];
        live[older(0)] = allocated - cohorts.allocated_before.read();
        for (age, cohort) in cohorts.by_age.iter().enumerate() {
            live[older(age)] += cohort.read();
        }
        (allocated, live)
    }

    /// For the writer: the cohorts, aged to `generation`.
    #[inline]
    fn cohorts_in(&self, generation: i64) -> &Cohorts {
        if self.stamp.get() >> 1 != generation {
            self.advance(generation);
        }
        &self.cohorts[(self.stamp.get() & 1) as usize]
    }

    #[cold]
    fn advance(&self, generation: i64) {
        let stamp = self.stamp.get();
        let (allocated, live) = self.aged(stamp, generation);
        let side = !stamp & 1;
        let cohorts = &self.cohorts[side as usize];
        cohorts.allocated_before.set(allocated);
        cohorts
            .by_age
            .iter()
            .zip(live)
            .for_each(|(cohort, live)| cohort.set(live));
        self.stamp.set(generation << 1 | side);
    }

    /// While `generation` stands still the writer can only catch up with it, so the loop ends.
    fn read(&self, generation: i64) -> AgeReading {
        loop {
            let stamp = self.stamp.read();
            let (total, live_by_age) = self.aged(stamp, generation);
            if self.stamp.read() == stamp {
                let freed_by_age = self.freed_by_age.each_ref().map(Tally::read);
                return AgeReading {
                    total,
                    live_by_age,
                    freed_by_age,
                };
            }
        }
    }
}

impl Census {
    #[inline]
    fn size_class(&self, size: usize) -> &[Tally; 2] {
        &self.sizes[((size | 1).ilog2() as usize).min(SIZE_CLASSES - 1)]
    }
}

impl Writer {
    /// Counts a new block, and returns its tag with the birth in it. If there is no memory for its
    /// row, the census leaves the block out.
    #[inline]
    pub(super) fn note_birth(&self, tag: Tag, size: usize) -> Tag {
        let Some((census, row)) = self.census_row(self.cell, self.kind) else {
            return tag;
        };
        let generation = self.ledger.generation();
        row.cohorts_in(generation);
        row.allocated.count(size as i64);
        census.size_class(size)[0].count(size as i64);
        tag.born_in(generation)
    }

    /// Counts a free, if the census counted the block.
    #[inline]
    pub(super) fn note_death(&self, cell: &Cell, kind: KindId, tag: Tag, size: usize) {
        // The allocation happened before this free, so this is no earlier than the birth.
        let generation = self.ledger.generation();
        let Some(age) = tag.age(generation) else {
            return;
        };
        let Some((census, row)) = self.census_row(cell, kind) else {
            return;
        };
        let age = (age as usize).min(AGES - 1);
        row.cohorts_in(generation).by_age[age].discount(size as i64);
        row.freed_by_age[age].count(size as i64);
        census.size_class(size)[1].count(size as i64);
    }

    #[inline]
    fn census_row(&self, cell: &Cell, kind: KindId) -> Option<(&'static Census, &'static Row)> {
        let existing = |census: &'static Census| Some((census, census.kinds.find(kind.into())?));
        cell.census
            .get()
            .and_then(existing)
            .or_else(|| self.add_census_row(cell, kind))
    }

    #[cold]
    fn add_census_row(&self, cell: &Cell, kind: KindId) -> Option<(&'static Census, &'static Row)> {
        let memory = &self.ledger.memory;
        if cell.census.get().is_none() {
            let sizes = memory.keep_array(|_| [Tally::new(), Tally::new()]).ok()?;
            cell.census.set(
                memory
                    .keep(Census {
                        sizes,
                        kinds: Page::new(),
                    })
                    .ok(),
            );
        }
        let census = cell.census.get()?;
        let row = census
            .kinds
            .find_or_insert(kind.into(), memory, || memory.keep(Row::new()));
        Some((census, row.ok()?))
    }
}

impl Ledger {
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
            census
                .sizes
                .iter()
                .enumerate()
                .filter_map(move |(class, [allocated, freed])| {
                    let (total, freed) = (allocated.read(), freed.read());
                    let reading = SizeReading {
                        total,
                        live: total - freed,
                    };
                    (total.blocks != 0 || freed.blocks != 0).then_some((zone, 1 << class, reading))
                })
        })
    }
}
