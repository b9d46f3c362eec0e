//! Phases: timed runs of a zone.

mod book;
mod estimator;
mod guard;
mod inputs;
mod process_peak;
mod tally;

pub use estimator::Estimator;
pub use guard::{Phase, phase};

use crate::analysis::figures::{Estimate, OpenRun, PhaseStats};
use crate::handles::zone::Zone;
use crate::runtime::library;

impl Zone {
    /// All the finished runs of this zone as a [`phase()`], on any thread, or `None` if it had none.
    pub fn phase_stats(self) -> Option<PhaseStats> {
        library(|| book::read_zone(self).stats(self))
    }

    /// Predicts a run on an input of this [`size`](Phase::size), in proportion to the zone's last
    /// 10 runs on any thread. `None` before the first.
    ///
    /// Runs without a size are left out, unless none has one: then this is their average.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let _table = heapzones::phase("index").size(100).run(|| vec![0u64; 100]);
    ///
    /// let next = heapzones::Zone::named("index").estimate(5_000).unwrap();
    /// assert_eq!(next.max, 40_000);
    /// # }
    /// ```
    pub fn estimate(self, size: usize) -> Option<Estimate> {
        library(|| book::read_zone(self).estimate(size))
    }
}

/// Reads all runs in one pass. Returns a function that hands out each zone's finished ones, and
/// those that are open. Call both functions as the library.
pub(crate) fn read_phases() -> (impl FnMut(Zone) -> Option<PhaseStats>, Vec<OpenRun>) {
    let (mut tallies, open) = book::read_all();
    (move |zone: Zone| tallies.remove(&zone.id)?.stats(zone), open)
}
