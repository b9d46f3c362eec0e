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
}

/// The blocks of the highest age.
#[derive(Clone, Copy, Default)]
struct Pile {
    /// The blocks of that age at the last end.
    oldest: Count,
    /// The bytes that were then one generation short of it.
    arriving: u64,
    streak: Streak,
}

/// The generations since a pile began to rise, without a fall.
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
        let (oldest, variance) = (now.live_by_age[AGES - 1], now.variance_by_age[AGES - 1]);
        let gain = self.gain(before, now);
        let Streak { generations, rises, level, growth } = self.streak;
        let is_clear = |growth: u64| growth as f64 > ERRORS * variance.sqrt();

        // A sampled pile rises only when a sample arrives, so for a while a level one may still
        // be growing. An exact one has no variance, and gets no such time.
        let sample = variance / oldest.bytes.max(1) as f64;
        let missed = (level + 1) as f64 * growth as f64 / generations.max(1) as f64;
        let has_stopped = is_clear(growth) && missed >= MISSED_SAMPLES * sample;

        let generations = generations + 1;
        self.streak = if gain > 0 {
            Streak { generations, rises: rises + 1, level: 0, growth: growth.saturating_add(gain) }
        } else if rises > 0 && oldest.bytes == self.oldest.bytes && !has_stopped {
            Streak { generations, rises, level: level + 1, growth }
        } else {
            Streak::default()
        };
        (self.oldest, self.arriving) = (oldest, now.live_by_age[AGES - 2].bytes);
        self.streak.rises >= 3 && is_clear(self.streak.growth)
    }

    /// The bytes that the pile gained in this generation.
    ///
    /// A resize takes an old block out of the pile, which hides what arrived meanwhile. It differs
    /// from the end of a leak in that the pile has more blocks than before, or the row more bytes.
    fn gain(&self, before: Count, now: &Holding) -> u64 {
        let oldest = now.live_by_age[AGES - 1];
        if oldest.bytes > self.oldest.bytes {
            return oldest.bytes - self.oldest.bytes;
        }
        let freed = (self.oldest.bytes - oldest.bytes).saturating_add(self.arriving);
        let is_resize = oldest.blocks > self.oldest.blocks
            || now.live().bytes > before.bytes.saturating_add(freed / 4);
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
        let wait = generation - self.last;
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
        let is_awaited =
            generation < 3 * self.last && generation - self.last <= 3 * self.longest_wait + 2;
        generation >= FIRST_VERDICT && self.steps >= 2 && is_awaited
    }

    fn is_step(&self, generation: u64, before: Count, now: &Holding) -> bool {
        let live = now.live();
        let rise = live.bytes.saturating_sub(self.high) as f64;
        let error = now.variance_by_age.iter().sum::<f64>().sqrt();
        if rise <= (2.0 * self.swing as f64).max(ERRORS * error) {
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
