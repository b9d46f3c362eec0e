//! Cycles of a real zone, by the real clock.

use std::time::Duration;

use super::RateWindow;
use super::history::{History, Reading};
use crate::analysis::figures::Cycle;
use crate::analysis::journal::{self, What};
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::library;

/// Follows how fast a zone and its descendants allocate, and what each collection wins back.
///
/// Time is cut into cycles. Each is an interval of ordinary work (the *mutator*), ended by a
/// [`tick`](Self::tick) or by a [`collect`](Self::collect) with its pause.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// use heapzones::{CycleTracer, Zone};
///
/// let zone = Zone::named("cache");
/// let mut tracer = CycleTracer::new(zone);
/// let (_hot, cold) = zone.run(|| (vec![0u8; 1_000], vec![0u8; 3_000]));
///
/// let ((), cycle) = tracer.collect("evict", || drop(cold));
/// println!("{cycle}");
/// assert_eq!((cycle.before, cycle.after), (4_000, 1_000));
/// assert_eq!(tracer.survival(), Some(0.25));
/// # }
/// ```
#[derive(Debug)]
pub struct CycleTracer {
    zone: Zone,
    history: History,
}

static_assertions::assert_impl_all!(CycleTracer: Send);

impl CycleTracer {
    /// Starts the first interval now.
    pub fn new(zone: Zone) -> Self {
        let history = History::new(read(zone));
        Self { zone, history }
    }

    /// Ends an interval with no pause: a frame, a batch, a timer's period.
    pub fn tick(&mut self) -> Cycle {
        self.end("tick", read(self.zone), None)
    }

    /// Ends an interval, and runs `f` as a pause: a collection, an eviction.
    ///
    /// The pause's time, and what is allocated meanwhile, are in no interval. If `f` panics there
    /// is no cycle, and the interval goes on.
    pub fn collect<R>(&mut self, reason: &str, f: impl FnOnce() -> R) -> (R, Cycle) {
        let before = read(self.zone);
        let result = f();
        (result, self.end(reason, before, Some(read(self.zone))))
    }

    fn end(&mut self, reason: &str, before: Reading, after: Option<Reading>) -> Cycle {
        let reason = library(|| reason.to_owned());
        let cycle = self.history.end(reason, before, after);
        journal::record(before.time, before.time + cycle.pause, || What::cycle(self.zone, &cycle));
        cycle
    }

    /// The last 10 finished intervals.
    pub fn window(&self) -> &RateWindow {
        self.history.window()
    }

    /// Bytes allocated a second, lately. It takes the unfinished interval, then whole finished
    /// ones, newest first, until their time reaches `recent`. So it falls while the zone is idle.
    pub fn throughput(&self, recent: Duration) -> Option<f64> {
        self.history.throughput(read(self.zone), recent)
    }

    /// The share of the last 10 cycles' time that was not spent in pauses, from 0 to 1.
    pub fn mutator_utilization(&self) -> Option<f64> {
        self.history.mutator_utilization()
    }

    /// How long until the zone holds `current` live bytes, if nothing is collected meanwhile.
    ///
    /// The rate is the net growth during the last 10 cycles' intervals; what their pauses freed is
    /// left out. It is `None` unless the zone is growing, and zero if it is already there.
    pub fn time_until(&self, current: u64) -> Option<Duration> {
        self.history.time_until(self.zone.stats().current, current)
    }

    /// Bytes that a second of pause gets through: the live bytes before each of the last 10
    /// collections, divided by their pauses.
    pub fn collection_speed(&self) -> Option<f64> {
        self.history.collection_speed()
    }

    /// The live bytes after each of the last 10 collections, divided by those before.
    pub fn survival(&self) -> Option<f64> {
        self.history.survival()
    }
}

fn read(zone: Zone) -> Reading {
    let stats = zone.stats();
    Reading { time: os::now(), current: stats.current, total: stats.total }
}
