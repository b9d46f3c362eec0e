//! When the governor stops requests.
//!
//! It has two figures. The *heap* is what the allocator has counted, and falls as soon as a stopped
//! request is dropped. The *usage* is what the system charges against the limit. That may stay high
//! after a stop, since allocators keep freed pages for reuse.

use super::announce::Announcer;
use crate::handles::request::stops::{SharedBudget, Stops};
use crate::os;
use crate::os::pressure::MemoryLimit;
use crate::os::purge::release_free_pages;
use crate::runtime::{self, shortage};
use std::sync::Arc;
use std::time::Duration;

/// How often at most free pages are released while the heap isn't falling.
const RELEASE_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Rule {
    limit: Arc<MemoryLimit>,
    threshold: Threshold,
    /// The highest heap since free pages were last released, and when that was.
    released: (u64, Option<Duration>),
    announcer: Announcer,
}

impl Rule {
    pub(super) fn new(limit: Arc<MemoryLimit>, announcer: Announcer) -> Self {
        Self { threshold: Threshold::new(limit.bytes), limit, released: (0, None), announcer }
    }

    /// Stops requests if either figure is too high. Returns by how many bytes the heap may change
    /// before the rule should be applied again. Call it as the library.
    pub(super) fn apply(&mut self, stops: &mut Stops) -> u64 {
        let (heap, mut usage) = (heap_bytes(), self.usage());
        if self.is_release_due(heap, usage) {
            release_free_pages();
            self.released = (heap, Some(os::now()));
            usage = self.usage();
        }
        self.threshold.follow(usage);
        let (for_heap, for_usage) = (self.threshold.for_heap, self.threshold.for_usage());
        let is_covered = [
            heap > for_heap && stops.stop_largest(SharedBudget::Process, for_heap, heap_bytes),
            usage > for_usage
                && stops.stop_largest(SharedBudget::Process, for_usage, || self.usage()),
        ];
        if is_covered.contains(&true) || !stops.victims.is_empty() {
            self.threshold.note_stop(usage);
        }
        stops.victims.drain(..).for_each(|victim| self.announcer.tell(victim, heap.max(usage)));

        // With overhead, a block can take twice its size.
        let room =
            for_heap.saturating_sub(heap).min(self.threshold.for_usage().saturating_sub(usage));
        (room / 2).max(self.limit.bytes / 200)
    }

    /// If the system stops telling, the heap alone decides.
    fn usage(&self) -> u64 {
        self.limit.usage().ok().flatten().unwrap_or(0)
    }

    /// Whether to have the allocator return its free pages, so that nobody is stopped for those.
    fn is_release_due(&mut self, heap: u64, usage: u64) -> bool {
        let (highest, when) = &mut self.released;
        *highest = heap.max(*highest);
        let has_fallen = *highest - heap > self.limit.bytes / 50;
        let is_overdue = when.is_none_or(|when| os::now().saturating_sub(when) > RELEASE_PERIOD);
        usage > self.threshold.for_heap && has_fallen
            || usage > self.threshold.for_usage() && is_overdue
    }
}

/// The live bytes of the heap. Charges are left out: they may stand for files or for a GPU's memory,
/// and otherwise the usage has them.
fn heap_bytes() -> u64 {
    let books = runtime::bookkeeping();
    books.counted.bytes - books.charged
}

/// The levels above which requests are stopped.
struct Threshold {
    limit: u64,
    for_heap: u64,
    /// The usage at the last stop, or its lowest since then, while that is above `for_heap`.
    retained: Option<u64>,
}

impl Threshold {
    fn new(limit: u64) -> Self {
        Self { limit, for_heap: shortage::stop_level(limit), retained: None }
    }

    /// After a stop, the usage must rise further: by a quarter of what is left below the limit. So
    /// pages that the allocator has kept stop nobody, and the level still stays under the limit.
    fn for_usage(&self) -> u64 {
        self.retained
            .map_or(self.for_heap, |retained| retained + self.limit.saturating_sub(retained) / 4)
    }

    fn follow(&mut self, usage: u64) {
        self.retained = self.retained.map(|it| it.min(usage)).filter(|&it| it > self.for_heap);
    }

    fn note_stop(&mut self, usage: u64) {
        self.retained = Some(usage).filter(|&it| it > self.for_heap);
    }
}

#[cfg(test)]
mod tests {
    use super::Threshold;

    #[test]
    fn after_a_stop_the_usage_must_rise_further_until_it_has_fallen_again() {
        let mut threshold = Threshold::new(1000);
        threshold.follow(900);
        assert_eq!((threshold.for_heap, threshold.for_usage()), (850, 850));
        threshold.note_stop(900);
        threshold.follow(920);
        assert_eq!(threshold.for_usage(), 925);
        threshold.follow(860);
        assert_eq!(threshold.for_usage(), 895);
        threshold.follow(850);
        threshold.follow(900);
        assert_eq!(threshold.for_usage(), 850);
    }
}
