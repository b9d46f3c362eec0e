//! One cell's blocks of one kind, by age.
//!
//! Ending a generation only adds one to a number. A row remembers the generation in which it was
//! last written; its writer ages it on the next event, and a reader ages its own copy.

use super::base::word::{Amount, Tally, Word};
use crate::sync::sized;
use std::array::from_fn;
use std::ops::AddAssign;

/// The number of ages. The last is for good.
pub(crate) const AGES: usize = sized(8, 3);

pub(super) struct Row {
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

impl AddAssign for AgeReading {
    fn add_assign(&mut self, part: Self) {
        self.total += part.total;
        for age in 0..AGES {
            self.live_by_age[age] += part.live_by_age[age];
            self.freed_by_age[age] += part.freed_by_age[age];
        }
    }
}

impl Row {
    pub(super) fn new() -> Self {
        let tallies = || from_fn(|_| Tally::new());
        Self {
            stamp: Word::new(0),
            allocated: Tally::new(),
            freed_by_age: tallies(),
            cohorts: from_fn(|_| Cohorts { allocated_before: Tally::new(), by_age: tallies() }),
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

    /// For the writer: where allocations are counted in `generation`.
    pub(super) fn births(&self, generation: i64) -> &Tally {
        self.cohorts_in(generation);
        &self.allocated
    }

    /// For the writer: the live blocks of an age in `generation`, and where their frees are counted.
    pub(super) fn deaths(&self, generation: i64, age: usize) -> [&Tally; 2] {
        [&self.cohorts_in(generation).by_age[age], &self.freed_by_age[age]]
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
        cohorts.by_age.iter().zip(live).for_each(|(cohort, live)| cohort.set(live));
        self.stamp.set(generation << 1 | side);
    }

    /// While `generation` stands still the writer can only catch up with it, so the loop ends.
    pub(super) fn read(&self, generation: i64) -> AgeReading {
        loop {
            let stamp = self.stamp.read();
            let (total, live_by_age) = self.aged(stamp, generation);
            if self.stamp.read() == stamp {
                let freed_by_age = self.freed_by_age.each_ref().map(Tally::read);
                return AgeReading { total, live_by_age, freed_by_age };
            }
        }
    }
}
