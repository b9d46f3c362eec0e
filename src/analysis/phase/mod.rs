//! Phases: timed runs of a zone.

mod buffers;
mod estimator;
mod guard;
mod running;
mod tally;

pub use estimator::Estimator;
pub use guard::{Phase, phase};

use crate::analysis::figures::{Estimate, PhaseStats};
use crate::handles::zone::Zone;
use crate::runtime::library;

impl Zone {
    /// All the finished runs of this zone as a [`phase`], on any thread, or `None` if it had none.
    pub fn phase_stats(self) -> Option<PhaseStats> {
        library(|| buffers::merge_zone(self).into_stats())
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
        library(|| buffers::merge_zone(self).estimate(size))
    }
}

/// Reads all zones' runs in one pass, and returns a function that hands out each zone's, once.
/// Call both as the library.
pub(crate) fn read_phases() -> impl FnMut(Zone) -> Option<PhaseStats> {
    let mut tallies = buffers::merge_all();
    move |zone| tallies.remove(&zone.id)?.into_stats()
}

/// The runs that have not ended, on any thread. Call it as the library.
pub(crate) fn read_open_runs() -> Vec<crate::analysis::figures::OpenRun> {
    Vec::new()
}
