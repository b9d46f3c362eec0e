//! The leak rule, for a row of the census or of the call stacks.
//!
//! A row leaks in one of two ways. Either blocks are never freed, and *pile* up at the highest age;
//! or one block keeps being *replaced* by a larger one, as in a `Vec` or a map, and never gets old.

use crate::ledger::{AGES, Count};

/// The first generation in which a row can be a suspect: the highest age has then had three.
const FIRST_VERDICT: u64 = AGES as u64 + 1;

/// Growth must exceed this many standard errors of a row's estimate.
const ERRORS: f64 = 3.0;

/// A sampled pile has stopped once it lags by this many samples, and by half its deepest dip.
const MISSED_SAMPLES: f64 = 5.0;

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
    /// The bytes that it gained.
    growth: u64,
    /// The furthest that it has been below its high: how much it moves by chance.
    dip: u64,
    /// The bytes by which it has lately fallen short of growing at half its rate so far.
    lag: f64,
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
        let rate = streak.growth as f64 / streak.generations as f64;
        streak.lag = (streak.lag + rate / 2.0 - gain as f64).max(0.0);
        if gain > 0 {
            streak.rises += 1;
            streak.growth = streak.growth.saturating_add(gain);
            self.high = oldest.bytes;
        } else {
            streak.dip = streak.dip.max(self.high - oldest.bytes);
            // It rises only when a sample arrives, so it gets the time for several to do so.
            let sample = self.variance / self.high.max(1) as f64;
            let most_lag = MISSED_SAMPLES * sample + streak.dip as f64 / 2.0;
            if self.high > ceiling || streak.lag > most_lag {
                *streak = Streak::default();
            }
            self.high = self.high.min(ceiling);
        }
        (self.blocks, self.arriving) = (oldest.blocks, now.live_by_age[AGES - 2].bytes);
        // The error alone is not enough: given time, a level pile passes it by chance.
        streak.rises >= 3 && streak.growth as f64 > error + streak.dip as f64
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

#[cfg(all(test, feature = "stacks"))]
mod tests {
    use super::*;
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    const GENERATIONS: usize = 300;
    const RUNS: u64 = 200;
    /// The bytes that each sample stands for.
    const WEIGHT: u64 = 10_000;

    /// How many samples arrive in a generation, when they do so at random with this mean.
    fn arrivals(mean: f64, seed: &mut u64) -> u64 {
        let mut gap = || {
            *seed = BuildHasherDefault::<DefaultHasher>::new().hash_one(*seed);
            -(*seed as f64 / u64::MAX as f64).ln()
        };
        std::iter::successors(Some(gap()), |time| Some(time + gap()))
            .take_while(|&time| time < mean)
            .count() as u64
    }

    /// The share of runs that end as a suspect. In each generation the row gains `leaked` samples on
    /// average for good, and `cached` ones that live for `life` generations.
    fn share_of_suspects(leaked: f64, cached: f64, life: usize) -> f64 {
        let is_suspect = |mut seed: u64| {
            let (mut trend, mut born) = (Trend::default(), Vec::new());
            for generation in 0..GENERATIONS {
                born.push([leaked, cached].map(|mean| arrivals(mean, &mut seed)));
                let mut now = Holding::default();
                for (age, [leaked, cached]) in born.iter().rev().enumerate() {
                    let blocks = leaked + if age < life { *cached } else { 0 };
                    let bytes = blocks * WEIGHT;
                    now.add(age, Count { blocks, bytes }, (bytes * (WEIGHT - 50)) as f64);
                }
                trend = trend.after(generation as u64, &now);
            }
            trend.is_growing()
        };
        (0..RUNS).filter(|&seed| is_suspect(seed)).count() as f64 / RUNS as f64
    }

    #[test]
    fn a_full_cache_is_no_suspect_however_few_its_samples() {
        for (cached, life) in [(1.0, 10), (2.0, 10), (10.0, 10), (0.2, 30), (0.5, 30)] {
            let share = share_of_suspects(0.0, cached, life);
            assert!(share < 0.01, "{share} with {cached} samples that live for {life}");
        }
    }

    #[test]
    fn a_leak_is_a_suspect_also_in_the_row_of_a_cache() {
        for (leaked, cached) in [(0.1, 0.0), (0.5, 1.0), (0.5, 10.0), (2.0, 10.0), (2.0, 50.0)] {
            let share = share_of_suspects(leaked, cached, 10);
            assert!(share > 0.95, "{share} with {leaked} samples beside {cached}");
        }
    }
}
