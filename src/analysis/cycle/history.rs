//! The arithmetic of a tracer, on readings that it is handed.

use std::time::Duration;

use super::RateWindow;
use super::window::{per_second, ratio};
use crate::analysis::figures::Cycle;
use crate::analysis::recent::Recent;

/// A zone's counters at one moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) time: Duration,
    pub(super) current: u64,
    pub(super) total: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Past {
    mutator: Duration,
    pause: Duration,
    /// Live bytes when the interval began.
    start: u64,
    before: u64,
    after: u64,
}

#[derive(Debug)]
pub(super) struct History {
    /// Where the unfinished interval began.
    start: Reading,
    finished: u64,
    window: RateWindow,
    cycles: Recent<Past>,
    /// Kept apart, so that ticks don't push them out.
    collections: Recent<Past>,
}

impl History {
    pub(super) fn new(start: Reading) -> Self {
        Self {
            start,
            finished: 0,
            window: RateWindow::new(),
            cycles: Recent::default(),
            collections: Recent::default(),
        }
    }

    /// Ends the interval at `before`. A collection's pause lasts until `after`; a tick has none.
    pub(super) fn end(&mut self, reason: String, before: Reading, after: Option<Reading>) -> Cycle {
        let (allocated, mutator) = self.unfinished(before);
        let next = after.unwrap_or(before);
        let past = Past {
            mutator,
            pause: next.time.saturating_sub(before.time),
            start: self.start.current,
            before: before.current,
            after: next.current,
        };
        self.window.push(allocated, mutator);
        self.cycles.push(past);
        if after.is_some() {
            self.collections.push(past);
        }
        self.start = next;
        self.finished += 1;
        Cycle {
            index: self.finished,
            reason,
            mutator,
            pause: past.pause,
            allocated,
            before: past.before,
            after: past.after,
            throughput: self.window.bytes_per_second(),
        }
    }

    fn unfinished(&self, now: Reading) -> (u64, Duration) {
        // A total never goes back, so a smaller one has wrapped.
        let allocated = now.total.wrapping_sub(self.start.total);
        (allocated, now.time.saturating_sub(self.start.time))
    }

    pub(super) fn window(&self) -> &RateWindow {
        &self.window
    }

    pub(super) fn throughput(&self, now: Reading, recent: Duration) -> Option<f64> {
        self.window.rate_with(Some(self.unfinished(now)), recent)
    }

    pub(super) fn mutator_utilization(&self) -> Option<f64> {
        let mutator = self.cycles.sum(|past| past.mutator.as_nanos());
        let pause = self.cycles.sum(|past| past.pause.as_nanos());
        ratio(mutator, mutator + pause)
    }

    /// What pauses free is left out: a cache that evicts back to the same level each time has no
    /// growth over whole cycles, yet its next eviction is just what it wants predicted.
    pub(super) fn time_until(&self, current: u64, target: u64) -> Option<Duration> {
        let ends = self.cycles.sum(|past| past.before.into());
        let growth = ends.checked_sub(self.cycles.sum(|past| past.start.into()))?;
        let nanos = self.cycles.sum(|past| past.mutator.as_nanos());
        let rate = per_second(growth, nanos).filter(|&rate| rate > 0.0)?;
        Duration::try_from_secs_f64(target.saturating_sub(current) as f64 / rate).ok()
    }

    pub(super) fn collection_speed(&self) -> Option<f64> {
        per_second(
            self.collections.sum(|past| past.before.into()),
            self.collections.sum(|past| past.pause.as_nanos()),
        )
    }

    pub(super) fn survival(&self) -> Option<f64> {
        ratio(
            self.collections.sum(|past| past.after.into()),
            self.collections.sum(|past| past.before.into()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn at(seconds: u64, current: u64, total: u64) -> Reading {
        let time = secs(seconds);
        Reading { time, current, total }
    }

    fn tick(history: &mut History, now: Reading) -> Cycle {
        history.end("tick".into(), now, None)
    }

    #[test]
    fn a_pause_is_in_no_interval() {
        let mut history = History::new(at(10, 100, 500));
        let after = at(14, 100, 9_000);
        let first = history.end("full".into(), at(13, 400, 1_100), Some(after));
        let expected = Cycle {
            index: 1,
            reason: "full".into(),
            mutator: secs(3),
            pause: secs(1),
            allocated: 600,
            before: 400,
            after: 100,
            throughput: Some(200.0),
        };
        assert_eq!(first, expected);

        let second = tick(&mut history, at(18, 500, 9_800));
        assert_eq!((second.index, second.allocated), (2, 800));
        assert_eq!((second.mutator, second.pause), (secs(4), secs(0)));
        assert_eq!((second.before, second.after), (500, 500));
        assert_eq!(history.mutator_utilization(), Some(7.0 / 8.0));
        assert_eq!(history.collection_speed(), Some(400.0));
        assert_eq!(history.survival(), Some(0.25));
        // 700 bytes of growth in 7 seconds of work.
        assert_eq!(history.time_until(500, 1_000), Some(secs(5)));
        assert_eq!(history.time_until(500, 499), Some(secs(0)));
    }

    #[test]
    fn ticks_push_out_cycles_but_not_collections() {
        let mut history = History::new(at(0, 0, 0));
        history.end("full".into(), at(1, 80, 80), Some(at(3, 20, 80)));
        for second in 4..14 {
            tick(&mut history, at(second, 20, 80));
        }
        assert_eq!(history.mutator_utilization(), Some(1.0));
        assert_eq!(history.collection_speed(), Some(40.0));
        assert_eq!(history.survival(), Some(0.25));
    }

    #[test]
    fn churn_and_shrinking_are_not_growth() {
        let mut history = History::new(at(0, 100, 100));
        tick(&mut history, at(1, 100, 9_000));
        assert_eq!(history.time_until(100, 200), None);
        tick(&mut history, at(2, 50, 9_000));
        assert_eq!(history.time_until(50, 200), None);
    }

    #[test]
    fn an_idle_hour_shows_before_its_interval_ends() {
        let mut history = History::new(at(0, 0, 0));
        tick(&mut history, at(1, 0, 3_601));
        let now = at(3_601, 0, 3_601);
        assert_eq!(history.window().bytes_per_second(), Some(3_601.0));
        assert_eq!(history.throughput(now, secs(5)), Some(0.0));
        assert_eq!(history.throughput(now, secs(3_601)), Some(1.0));
    }

    #[test]
    fn a_stopped_clock_gives_no_rates() {
        let mut history = History::new(at(0, 0, 0));
        assert_eq!(history.survival(), None);
        let cycle = history.end("full".into(), at(0, 8, 8), Some(at(0, 2, 8)));
        assert_eq!(cycle.throughput, None);
        assert_eq!(history.throughput(at(0, 9, 15), secs(1)), None);
        assert_eq!(history.mutator_utilization(), None);
        assert_eq!(history.time_until(2, 100), None);
        assert_eq!(history.collection_speed(), None);
        assert_eq!(history.survival(), Some(0.25));
    }

    #[test]
    fn counters_near_their_limit_stay_right() {
        let mut history = History::new(at(0, 0, u64::MAX - 9));
        assert_eq!(tick(&mut history, at(3_600, 1, 10)).allocated, 20);
        // At a byte an hour, no Duration is long enough.
        assert_eq!(history.time_until(1, u64::MAX), None);

        for second in [4_000, 5_000] {
            let full = |second| at(second, u64::MAX, 10);
            history.end("full".into(), full(second), Some(full(second + 1)));
        }
        assert_eq!(history.survival(), Some(1.0));
        assert_eq!(history.collection_speed(), Some(u64::MAX as f64));
    }
}
