//! The part of a thread's state that readers see. It outlives the thread, and the next inherits it.

use super::Ledger;
use super::base::memory::NoMemory;
use super::base::word::Tally;
use super::cell::Cell;
use super::run::Run;
use super::zone::{ByZone, ZoneRecord};

#[repr(C)]
pub(super) struct Slot {
    pub(super) run: Run,
    pub(super) root: &'static Cell,
    /// Allocations and frees of blocks in no zone, by [`super::Aside`].
    pub(super) aside_allocated: [Tally; 2],
    pub(super) aside_freed: [Tally; 2],

    pub(super) cells: &'static ByZone<Cell>,
}

static_assertions::const_assert_eq!(align_of::<Slot>(), 64);

impl Slot {
    pub(super) fn new(ledger: &'static Ledger) -> Result<Self, NoMemory> {
        let cells: &ByZone<Cell> = ledger.memory.keep_page()?;
        let root = cells.find_or_insert(0, &ledger.memory, || {
            ledger.memory.keep(Cell::new(&ledger.root, None))
        })?;
        Ok(Self {
            run: Run::new(root),
            root,
            aside_allocated: [Tally::new(), Tally::new()],
            aside_freed: [Tally::new(), Tally::new()],
            cells,
        })
    }

    #[inline]
    pub(super) fn cell(&self, zone: u32) -> Option<&'static Cell> {
        self.cells.find(zone as usize)
    }

    /// For a reader: reports the peak that the open run gives each zone that contains it. Together
    /// with the gauges' highs, read afterwards, that covers all that the thread has done.
    pub(super) fn open_highs(&self, mut report: impl FnMut(&'static ZoneRecord, i64)) {
        let Some(run) = self.run.glimpse() else {
            return;
        };
        for cell in run.home.chain() {
            let is_joint = i64::from(cell.depth) <= run.zone_joint;
            let high =
                cell.gauge.high_with(run.number, if is_joint { run.joint_high } else { run.high });
            if !self.run.is_still(&run) {
                return;
            }
            if let Some(high) = high {
                report(cell.zone, high);
            }
        }
    }
}
