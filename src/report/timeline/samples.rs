//! A bounded series of readings of every zone.

use std::cmp::Reverse;
use std::time::Duration;

/// The most samples kept, and the most readings in all of them (16 bytes each).
const MOST_SAMPLES: usize = 2_048;
const MOST_READINGS: usize = 1 << 21;
/// Thinning needs this many to work with, however many zones there are.
const LEAST_ROOM: usize = 16;

/// A zone's bytes, without its descendants.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    pub(super) current: u64,
    pub(super) total: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) time: Duration,
    /// A zone has the same column in every sample. Those created later are past the end.
    pub(super) zones: Vec<Reading>,
}

impl Sample {
    pub(super) fn get(&self, column: usize) -> Reading {
        self.zones.get(column).copied().unwrap_or_default()
    }

    /// The process's live bytes.
    pub(super) fn level(&self) -> u64 {
        let currents = self.zones.iter().map(|zone| zone.current);
        currents.fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Samples {
    /// Oldest first.
    pub(super) kept: Vec<Sample>,
    /// How many thinning has dropped.
    pub(super) dropped: u64,
    /// The process's `max` at the last sample.
    max: u64,
    /// When that was reached, to within a period. `None` if before the first sample.
    pub(super) peak_time: Option<Duration>,
}

impl Samples {
    /// Adds a sample, taken when the process's `max` was as given.
    pub(super) fn push(&mut self, sample: Sample, max: u64) {
        // `reset_peaks` lowers it, and that makes a new peak too.
        if let Some(last) = self.kept.last().filter(|_| max != self.max) {
            // The peak lies between the two. Unless this sample is near it, guess the middle.
            let caught = sample.level() >= max - max / 50;
            let middle = (last.time + sample.time) / 2;
            self.peak_time = Some(if caught { sample.time } else { middle });
        }
        self.max = max;

        let room = (MOST_READINGS / sample.zones.len().max(1)).clamp(LEAST_ROOM, MOST_SAMPLES);
        if self.kept.len() >= room {
            self.thin(room / 8);
        }
        self.kept.push(sample);
    }

    /// Keeps the first sample and `few` each of: the newest, those where the largest zones were
    /// highest, and the process's highest and lowest in equal stretches of time.
    fn thin(&mut self, few: usize) {
        let samples = &self.kept;
        let mut keep = vec![false; samples.len()];
        keep[0] = true;
        keep[samples.len() - few..].fill(true);

        let mut highs = self.highs();
        highs.sort_by_key(|&(bytes, _)| Reverse(bytes));
        for &(_, at) in highs.iter().take(few) {
            keep[at] = true;
        }

        let since_first = |at: usize| (samples[at].time - samples[0].time).as_nanos();
        // Widths only ever double, so a later stretch is made of whole earlier ones. Shifting
        // borders would wear holes into the past.
        let width = (since_first(samples.len() - 1) / few as u128 + 1).next_power_of_two();
        let levels: Vec<_> = samples.iter().map(Sample::level).enumerate().collect();
        for stretch in levels.chunk_by(|a, b| since_first(a.0) / width == since_first(b.0) / width)
        {
            let highest = stretch.iter().min_by_key(|(_, level)| Reverse(level));
            let lowest = stretch.iter().min_by_key(|(_, level)| level);
            for &(at, _) in highest.into_iter().chain(lowest) {
                keep[at] = true;
            }
        }

        self.dropped += keep.iter().filter(|&&keep| !keep).count() as u64;
        let mut keep = keep.into_iter();
        self.kept.retain(|_| keep.next() == Some(true));
    }

    /// For each column, its highest live bytes and the first sample that has them.
    pub(super) fn highs(&self) -> Vec<(u64, usize)> {
        let mut highs = Vec::new();
        for (at, sample) in self.kept.iter().enumerate() {
            highs.resize(highs.len().max(sample.zones.len()), (0, 0));
            for (high, zone) in highs.iter_mut().zip(&sample.zones) {
                if zone.current > high.0 {
                    *high = (zone.current, at);
                }
            }
        }
        highs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(second: u64, currents: &[u64]) -> Sample {
        let reading = |&current| Reading { current, total: 0 };
        Sample { time: Duration::from_secs(second), zones: currents.iter().map(reading).collect() }
    }

    #[test]
    fn thinning_keeps_the_ends_the_peaks_and_all_of_the_past() {
        let mut samples = Samples::default();
        for second in 0..100_000 {
            let currents = match second {
                1_234 => [9_000, 0],
                // The second zone's peak, at a level that is ordinary for the process.
                5_678 => [1_000, 3],
                _ => [1_000 + second % 7, 0],
            };
            samples.push(sample(second, &currents), 0);
            assert!(samples.kept.len() <= MOST_SAMPLES);
        }
        let times: Vec<_> = samples.kept.iter().map(|s| s.time.as_secs()).collect();
        for second in [0, 1_234, 5_678, 99_999] {
            assert!(times.contains(&second), "{second} is gone");
        }
        // 256 stretches need a width of 2^39 ns, or 550 s, and none may be empty.
        assert!(times.windows(2).all(|pair| pair[1] - pair[0] < 2 * 550));
        assert_eq!(samples.dropped + times.len() as u64, 100_000);
    }

    #[test]
    fn many_zones_get_fewer_samples() {
        let mut samples = Samples::default();
        for second in 0..40 {
            samples.push(sample(second, &[second; 65_536]), 0);
            assert!(samples.kept.len() * 65_536 <= MOST_READINGS);
        }
    }

    #[test]
    fn the_peak_is_placed_where_the_max_last_changed() {
        let mut samples = Samples::default();
        let mut push = |second, level, max| {
            samples.push(sample(second, &[level]), max);
            samples.peak_time.map(|time| time.as_secs())
        };
        assert_eq!(push(0, 10, 50), None);
        assert_eq!(push(10, 20, 50), None);
        assert_eq!(push(20, 60, 60), Some(20));
        assert_eq!(push(30, 10, 90), Some(25));
        assert_eq!(push(40, 90, 90), Some(25));
        assert_eq!(push(50, 30, 30), Some(50), "after `reset_peaks`");
    }
}
