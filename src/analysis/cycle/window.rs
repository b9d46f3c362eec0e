//! A rate over the last few intervals.

use std::time::Duration;

use crate::analysis::recent::Recent;

/// A rate in bytes a second, over the last 10 intervals.
///
/// It is plain arithmetic on what you push, and never allocates. To follow a zone's allocations,
/// use a [`CycleTracer`](crate::CycleTracer).
///
/// ```
/// use std::time::Duration;
///
/// let mut window = heapzones::RateWindow::new();
/// window.push(100, Duration::from_secs(8));
/// window.push(100, Duration::from_secs(2));
/// assert_eq!(window.bytes_per_second(), Some(20.0));
/// assert_eq!(window.bytes_per_second_over(Duration::from_secs(2)), Some(50.0));
/// ```
#[derive(Clone, Debug, Default)]
pub struct RateWindow {
    intervals: Recent<(u64, Duration)>,
}

impl RateWindow {
    /// An empty window.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an interval. The eleventh pushes out the first.
    pub fn push(&mut self, bytes: u64, time: Duration) {
        self.intervals.push((bytes, time));
    }

    /// All the intervals' bytes divided by all their time, or `None` if that time is zero.
    pub fn bytes_per_second(&self) -> Option<f64> {
        per_second(
            self.intervals.sum(|(bytes, _)| bytes.into()),
            self.intervals.sum(|(_, time)| time.as_nanos()),
        )
    }

    /// The rate of the newest intervals: it takes whole ones, at least one, until their time
    /// reaches `recent`. `None` if their time is zero.
    pub fn bytes_per_second_over(&self, recent: Duration) -> Option<f64> {
        self.rate_with(None, recent)
    }

    /// The rate over `recent`, as if `unfinished` were one more interval, and the newest.
    pub(super) fn rate_with(
        &self,
        unfinished: Option<(u64, Duration)>,
        recent: Duration,
    ) -> Option<f64> {
        let (mut all_bytes, mut nanos) = (0, 0);
        for (bytes, time) in unfinished.into_iter().chain(self.intervals.newest_first()) {
            all_bytes += u128::from(bytes);
            nanos += time.as_nanos();
            if nanos >= recent.as_nanos() {
                break;
            }
        }
        per_second(all_bytes, nanos)
    }
}

pub(super) fn per_second(bytes: u128, nanos: u128) -> Option<f64> {
    ratio(bytes * 1_000_000_000, nanos)
}

/// The quotient, which is always finite, or `None` for a division by zero.
pub(super) fn ratio(part: u128, whole: u128) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(intervals: impl IntoIterator<Item = (u64, u64)>) -> RateWindow {
        let mut window = RateWindow::new();
        for (bytes, millis) in intervals {
            window.push(bytes, Duration::from_millis(millis));
        }
        window
    }

    fn over(window: &RateWindow, millis: u64) -> Option<f64> {
        window.bytes_per_second_over(Duration::from_millis(millis))
    }

    #[test]
    fn a_recent_rate_takes_whole_intervals_newest_first() {
        let short = window([(100, 8), (100, 2)]);
        assert_eq!(over(&short, 0), Some(50_000.0));
        assert_eq!(over(&short, 2), Some(50_000.0));
        assert_eq!(over(&short, 3), Some(20_000.0));

        let long = window([(1_000, 100), (28_000, 800)]);
        assert_eq!(over(&long, 800), Some(35_000.0));
        assert_eq!(over(&long, 801), Some(29_000_000.0 / 900.0));
    }

    #[test]
    fn the_eleventh_interval_pushes_out_the_first() {
        let mut window = window((1..=10).map(|bytes| (bytes, 1)));
        assert_eq!(window.bytes_per_second(), Some(5_500.0));
        window.push(100, Duration::from_millis(1));
        assert_eq!(window.bytes_per_second(), Some(15_400.0));
    }

    #[test]
    fn no_time_gives_no_rate() {
        for window in [window([]), window([(5, 0), (0, 0)])] {
            assert_eq!(window.bytes_per_second(), None);
            assert_eq!(over(&window, 1), None);
        }
        assert_eq!(over(&window([(1, 1), (5, 0)]), 1), Some(6_000.0));
    }

    #[test]
    fn the_largest_counters_do_not_overflow() {
        let mut window = window([(u64::MAX, 1_000); 10]);
        assert_eq!(window.bytes_per_second(), Some(u64::MAX as f64));
        for _ in 0..10 {
            window.push(u64::MAX, Duration::MAX);
        }
        assert_eq!(window.bytes_per_second(), Some(1.0));
        assert_eq!(window.bytes_per_second_over(Duration::MAX), Some(1.0));
    }
}
