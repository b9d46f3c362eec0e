//! Repeats a batch of work, against the clock or a fixed number of times.

use crate::threads::pin;
use cpu_time::ThreadTime;
use std::time::{Duration, Instant};

/// Long enough to hide the clock's cost, and short enough to fit between interruptions.
const SAMPLE: Duration = Duration::from_millis(1);

enum Mode {
    /// Take samples for this long, and print the best one's nanoseconds an iteration.
    Time(Duration),
    /// Work for this long on the first core, and print the processor's nanoseconds an iteration.
    Share(Duration),
    /// Run this many batches, and print how many iterations that was.
    Count(u64),
}

/// What the command line asks for.
pub struct Bench {
    workload: String,
    mode: Mode,
}

impl Bench {
    pub fn from_args() -> Self {
        const USAGE: &str = "expected WORKLOAD time|share MILLISECONDS, or WORKLOAD count BATCHES";
        let mut args = std::env::args().skip(1);
        let mut next = || args.next().expect(USAGE);
        let (workload, mode, amount) = (next(), next(), next().parse().expect(USAGE));
        let mode = match mode.as_str() {
            "time" => Mode::Time(Duration::from_millis(amount)),
            "share" => Mode::Share(Duration::from_millis(amount)),
            "count" => Mode::Count(amount),
            _ => panic!("{USAGE}"),
        };
        Self { workload, mode }
    }

    pub fn workload(&self) -> &str {
        &self.workload
    }

    pub(crate) fn is_timed(&self) -> bool {
        matches!(self.mode, Mode::Time(_))
    }

    /// Repeats `batch`, which does `iterations` iterations a call, and prints the result.
    pub fn run(&self, iterations: usize, batch: &mut dyn FnMut()) {
        match self.mode {
            Mode::Time(limit) => println!("{}", best_nanos(limit, batch) / iterations as f64),
            Mode::Share(limit) => println!("{}", mean_nanos(limit, batch) / iterations as f64),
            Mode::Count(batches) => {
                (0..batches).for_each(|_| batch());
                println!("{}", batches * iterations as u64);
            }
        }
    }
}

/// The time of a batch in the fastest sample.
fn best_nanos(limit: Duration, batch: &mut dyn FnMut()) -> f64 {
    let mut sample = |batches: u32| {
        let start = Instant::now();
        (0..batches).for_each(|_| batch());
        start.elapsed() / batches
    };
    // The first batch finds an empty heap, so it only warms up.
    sample(1);
    let start = Instant::now();
    let mut best = sample(1);
    while start.elapsed() < limit {
        let batches = SAMPLE.div_duration_f64(best).clamp(1.0, 1e4);
        best = best.min(sample(batches as u32));
    }
    best.as_nanos() as f64
}

/// The processor time of a batch, on the first core.
fn mean_nanos(limit: Duration, batch: &mut dyn FnMut()) -> f64 {
    pin(0);
    batch();
    let (start, used, mut batches) = (Instant::now(), ThreadTime::now(), 0);
    while start.elapsed() < limit {
        batch();
        batches += 1;
    }
    used.elapsed().as_nanos() as f64 / f64::from(batches)
}
