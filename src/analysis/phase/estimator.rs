//! Predicting a cost from the size of the input.

use crate::analysis::recent::Recent;

/// Predicts a cost in proportion to a size, from the last 10 samples.
///
/// It is plain arithmetic on what you record, and never allocates.
///
/// ```
/// let mut millis = heapzones::Estimator::new();
/// millis.record(100, 1.0);
/// millis.record(300, 9.0);
/// assert_eq!(millis.average(), Some(5.0));
/// assert_eq!(millis.estimate(100), Some(2.5));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Estimator {
    samples: Recent<(usize, f64)>,
}

/// Costs are added up in sixteenths, so that ten of the largest stay finite. Dividing by a power
/// of two rounds nothing.
const SCALE: f64 = 16.0;

impl Estimator {
    /// An estimator with no samples.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a sample, unless its cost is negative or not finite. The eleventh pushes out the first.
    pub fn record(&mut self, size: usize, cost: f64) {
        if cost.is_finite() && cost >= 0.0 {
            self.samples.push((size, cost));
        }
    }

    /// The mean cost, or `None` without samples.
    pub fn average(&self) -> Option<f64> {
        self.share(1.0, self.samples.newest_first().len() as f64)
    }

    /// `size` times the sum of the costs, divided by the sum of the sizes. If the sizes add up to
    /// zero it is the [`average`](Self::average).
    ///
    /// `None` without samples, or if the result is too large for an `f64`.
    pub fn estimate(&self, size: usize) -> Option<f64> {
        match self.samples.sum(|(size, _)| size as u128) {
            0 => self.average(),
            sizes => self.share(size as f64, sizes as f64),
        }
    }

    /// The sum of the costs, times `part`, divided by `whole`.
    fn share(&self, part: f64, whole: f64) -> Option<f64> {
        let samples = self.samples.newest_first();
        let costs: f64 = samples.map(|(_, cost)| cost / SCALE).sum();
        // Multiplying first keeps whole numbers exact; dividing first avoids an overflow.
        [costs * part / whole * SCALE, costs * (part / whole) * SCALE]
            .into_iter()
            .find(|cost| cost.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: impl IntoIterator<Item = (usize, f64)>) -> Estimator {
        let mut estimator = Estimator::new();
        for (size, cost) in samples {
            estimator.record(size, cost);
        }
        estimator
    }

    #[test]
    fn cost_is_in_proportion_to_size() {
        let estimator = of([(100, 1.0), (200, 2.0), (300, 3.0)]);
        assert_eq!(estimator.average(), Some(2.0));
        assert_eq!(estimator.estimate(500), Some(5.0));
    }

    #[test]
    fn it_is_the_ratio_of_the_sums_not_the_mean_of_the_ratios() {
        assert_eq!(of([(100, 1.0), (300, 9.0)]).estimate(100), Some(2.5));
    }

    #[test]
    fn without_sizes_it_is_the_average() {
        assert_eq!(of([(0, 1.0), (0, 4.0)]).estimate(77), Some(2.5));
    }

    #[test]
    fn bad_costs_are_not_samples() {
        let estimator = of([(1, -1.0), (1, f64::NAN), (1, f64::INFINITY)]);
        assert_eq!(estimator.average(), None);
        assert_eq!(estimator.estimate(1), None);
    }

    #[test]
    fn only_the_last_ten_count() {
        let estimator = of((0..=10).map(|cost| (1, f64::from(cost))));
        assert_eq!(estimator.average(), Some(5.5));
    }

    #[test]
    fn the_largest_samples_never_give_infinity() {
        let estimator = of([(usize::MAX, f64::MAX); 2]);
        assert_eq!(estimator.average(), Some(f64::MAX));
        assert_eq!(estimator.estimate(usize::MAX), Some(f64::MAX));
        assert_eq!(of([(1, f64::MAX)]).estimate(2), None);
    }
}
