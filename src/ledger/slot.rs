//! The part of a thread's state that readers see. It outlives the thread, and the next inherits it.

use super::cell::Cell;
use super::memory::Page;
use super::run::Run;
use super::word::Tally;
use super::zone::{ByZone, ZoneRecord};

#[repr(C)]
pub(super) struct Slot {
    pub(super) run: Run,
    pub(super) root: &'static Cell,
    /// Allocations and frees of blocks in no zone, by [`super::Aside`].
    pub(super) aside_allocated: [Tally; 2],
    pub(super) aside_freed: [Tally; 2],
    /// All cells but the root's.
    pub(super) cells: ByZone<Cell>,
}

static_assertions::const_assert_eq!(align_of::<Slot>(), 64);

impl Slot {
    pub(super) fn new(root: &'static Cell) -> Self {
        Self {
            run: Run::new(root),
            root,
            aside_allocated: [Tally::new(), Tally::new()],
            aside_freed: [Tally::new(), Tally::new()],
            cells: Page::new(),
        }
    }

    #[inline]
    pub(super) fn cell(&self, zone: &ZoneRecord) -> Option<&'static Cell> {
        if zone.id == 0 {
            Some(self.root)
        } else {
            self.cells.find(zone.id as usize)
        }
    }

    /// For a reader: reports the peak that the open run gives each zone that contains it. Together
    /// with the gauges' highs, read afterwards, that covers all that the thread has done.
    pub(super) fn open_highs(&self, mut report: impl FnMut(&'static ZoneRecord, i64)) {
        let Some(run) = self.run.glimpse() else {
            return;
        };
        for cell in run.home.chain() {
            let is_joint = i64::from(cell.zone.depth) <= run.zone_joint;
            let high = cell
                .gauge
                .high_with(run.number, if is_joint { run.joint_high } else { run.high });
            if !self.run.is_still(&run) {
                return;
            }
            if let Some(high) = high {
                report(cell.zone, high);
            }
        }
    }
}
