//! The leak rule, for a row of the census or of the call stacks.
//!
//! A row leaks in one of two ways. Either blocks are never freed, and *pile* up at the highest age;
//! or one block keeps being *replaced* by a larger one, as in a `Vec` or a map, and never gets old.

use crate::ledger::{AGES, Count};

/// The first generation in which a row can be a suspect: the highest age has then had three.
const FIRST_VERDICT: u64 = AGES as u64 + 1;

/// Growth must exceed this many standard errors of a row's estimate.
const ERRORS: f64 = 3.0;

/// A sampled pile has stopped once it has missed this many samples that its rate promised.
const MISSED_SAMPLES: f64 = 8.0;

/// What a row holds at the end of a generation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Holding {
    pub(crate) live_by_age: [Count; AGES],
    /// The variance of each age's bytes, if they are estimates.
    pub(crate) variance_by_age: [f64; AGES],
}

impl Holding {
    pub(crate) fn live(&self) -> Count {
        self.live_by_age.into_iter().fold(Count::default(), Count::plus)
    }

    /// Adds blocks of an age, whose bytes have this variance.
    #[cfg(feature = "stacks")]
    pub(crate) fn add(&mut self, age: usize, blocks: Count, variance: f64) {
        let age = age.min(AGES - 1);
        self.live_by_age[age] = self.live_by_age[age].plus(blocks);
        self.variance_by_age[age] += variance;
    }

    /// How far its bytes may be from the truth.
    fn error(&self) -> f64 {
        ERRORS * self.variance_by_age.iter().sum::<f64>().sqrt()
    }
}

/// What is remembered of a row's generations.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trend {
    pile: Pile,
    replacements: Replacements,
    /// All blocks, at the last end.
    live: Count,
    is_growing: bool,
}

impl Trend {
    /// The trend if `generation`, the next one, ends with `now`.
    pub(crate) fn after(mut self, generation: u64, now: &Holding) -> Self {
        let piles_up = self.pile.update(self.live, now);
        let is_replaced = self.replacements.update(generation, self.live, now);
        Self { live: now.live(), is_growing: piles_up || is_replaced, ..self }
    }

    pub(crate) fn is_growing(&self) -> bool {
        self.is_growing
    }

    /// The live bytes at the last end.
    #[cfg(feature = "stacks")]
    pub(crate) fn bytes(&self) -> u64 {
        self.live.bytes
    }
}

/// What is remembered of several rows together, between which a growing block may move: a map is
/// resized by whichever caller happens to fill it.
#[cfg(feature = "stacks")]
#[derive(Default)]
pub(crate) struct GroupTrend {
    replacements: Replacements,
    live: Count,
    /// The row that rose most in the last step.
    holder: u64,
}

#[cfg(feature = "stacks")]
impl GroupTrend {
    /// Ends `generation` with `now`, in which the row `riser` rose most. Returns the row that holds
    /// a block which keeps being replaced by a larger one, if there is one.
    pub(crate) fn update(&mut self, generation: u64, now: &Holding, riser: u64) -> Option<u64> {
        let is_replaced = self.replacements.update(generation, self.live, now);
        self.live = now.live();
        if self.replacements.last == generation {
            self.holder = riser;
        }
        is_replaced.then_some(self.holder)
    }
}

/// The blocks of the highest age.
///
/// A sampled pile rises and falls by chance, so it counts as level while it stays within its error
/// below its high. An exact pile has no error: its high is what it held at the last end.
#[derive(Clone, Copy, Default)]
struct Pile {
    high: u64,
    /// The largest variance that its bytes have had.
    variance: f64,
    /// Its blocks at the last end.
    blocks: u64,
    /// The bytes that were then one generation short of it.
    arriving: u64,
    streak: Streak,
}

/// The generations since a pile last fell, or stopped rising.
#[derive(Clone, Copy, Default)]
struct Streak {
    generations: u64,
    /// Those in which it rose.
    rises: u64,
    /// Those since the last rise.
    level: u64,
    /// The bytes that it gained.
    growth: u64,
}

impl Pile {
    /// Returns whether the pile keeps growing. `before` is all that the row held at the last end.
    fn update(&mut self, before: Count, now: &Holding) -> bool {
        let oldest = now.live_by_age[AGES - 1];
        self.variance = self.variance.max(now.variance_by_age[AGES - 1]);
        let error = ERRORS * self.variance.sqrt();
        let ceiling = oldest.bytes.saturating_add((2.0 * error) as u64);
        let gain = self.gain(before, now);

        let streak = &mut self.streak;
        streak.generations += 1;
        if gain > 0 {
            (streak.rises, streak.level) = (streak.rises + 1, 0);
            streak.growth = streak.growth.saturating_add(gain);
            self.high = oldest.bytes;
        } else {
            // It rises only when a sample arrives, so it gets the time for several to do so.
            streak.level += 1;
            let missed = streak.level as f64 * streak.growth as f64 / streak.generations as f64;
            let sample = self.variance / self.high.max(1) as f64;
            if self.high > ceiling || missed > MISSED_SAMPLES * sample {
                *streak = Streak::default();
            }
            self.high = self.high.min(ceiling);
        }
        (self.blocks, self.arriving) = (oldest.blocks, now.live_by_age[AGES - 2].bytes);
        streak.rises >= 3 && streak.growth as f64 > error
    }

    /// The bytes that the pile gained in this generation.
    ///
    /// A resize takes an old block out of the pile, which hides what arrived meanwhile. It differs
    /// from the end of a leak in that the pile has more blocks than before, or the row more bytes.
    fn gain(&self, before: Count, now: &Holding) -> u64 {
        let oldest = now.live_by_age[AGES - 1];
        if oldest.bytes > self.high {
            return oldest.bytes - self.high;
        }
        let freed = (self.high - oldest.bytes) as f64 + self.arriving as f64;
        let rise = now.live().bytes as f64 - before.bytes as f64;
        let has_more_blocks = self.variance == 0.0 && oldest.blocks > self.blocks;
        let is_resize = has_more_blocks || rise > freed / 4.0 + now.error();
        if is_resize && self.streak.rises > 0 { self.arriving } else { 0 }
    }
}

/// The generations in which larger blocks took the place of older ones: the row's *steps*.
#[derive(Clone, Copy, Default)]
struct Replacements {
    /// The most bytes that the row has held at an end.
    high: u64,
    /// The most that they have fallen from one end to the next: how much the row moves by chance.
    swing: u64,
    steps: u64,
    /// The generation of the last step.
    last: u64,
    /// The high before that step. A row that is back there has given its growth back.
    floor: u64,
    /// The most generations from one step to the next.
    longest_wait: u64,
}

impl Replacements {
    /// Returns whether the row keeps stepping up. `before` is what it held at the last end.
    fn update(&mut self, generation: u64, before: Count, now: &Holding) -> bool {
        let live = now.live().bytes;
        let wait = generation.saturating_sub(self.last);
        // At a steady rate, a block that doubles does so again by twice the generation.
        if live <= self.floor || generation > 3 * self.last + 3 {
            (self.steps, self.longest_wait) = (0, 0);
        }
        if self.is_step(generation, before, now) {
            self.longest_wait = if self.steps > 0 { self.longest_wait.max(wait) } else { 0 };
            (self.steps, self.last, self.floor) = (self.steps + 1, generation, self.high);
        }
        self.high = self.high.max(live);
        self.swing = self.swing.max(before.bytes.saturating_sub(live));

        // The second test ends a suspicion sooner if the steps began late.
        let is_awaited = generation < 3 * self.last
            && generation.saturating_sub(self.last) <= 3 * self.longest_wait + 2;
        generation >= FIRST_VERDICT && self.steps >= 2 && is_awaited
    }

    fn is_step(&self, generation: u64, before: Count, now: &Holding) -> bool {
        let live = now.live();
        let rise = live.bytes.saturating_sub(self.high) as f64;
        if rise <= (2.0 * self.swing as f64).max(now.error()) {
            return false;
        }
        if self.high == 0 {
            // A `Vec`'s first block has a stack of its own, so its first replacement opens a row.
            return generation < FIRST_VERDICT;
        }
        let survivors = live.blocks - now.live_by_age[0].blocks;
        // A cache that is filling also replaces blocks and grows, but by more blocks of one size.
        let more_blocks = (live.blocks as f64 / before.blocks as f64).max(1.0);
        let by_size = live.bytes as f64 - before.bytes as f64 * more_blocks;
        survivors < before.blocks && by_size >= rise / 2.0
    }
}
