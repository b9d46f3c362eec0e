//! Reading one zone, without the help of any other thread and without allocating.

use super::base::tag::Aside;
use super::base::word::Amount;
use super::cell::Cell;
use super::zone::ZoneRecord;
use super::{Count, Ledger, Stats};

impl Ledger {
    /// What a zone and its descendants have allocated, and then what has been freed of it.
    fn zone_sums(&self, zone: &ZoneRecord) -> (Amount, Amount) {
        let sum = |read: fn(&Cell) -> Amount| {
            let cells =
                self.slots.iter().filter_map(|slot| slot.cell(zone.id)).flat_map(Cell::subtree);
            cells.fold(Amount::default(), |sum, cell| sum + read(cell))
        };
        let allocated = sum(|cell| cell.allocated.read());
        (allocated, sum(Cell::all_freed) + zone.account.freed_outside())
    }

    pub(super) fn zone_current(&self, zone: &ZoneRecord) -> i64 {
        let (allocated, freed) = self.zone_sums(zone);
        zone.account.current(allocated, freed)
    }

    pub(crate) fn zone_stats(&self, zone: &ZoneRecord) -> Stats {
        let (allocated, freed) = self.zone_sums(zone);
        let mut high = 0;
        for slot in self.slots.iter() {
            let Some(cell) = slot.cell(zone.id) else {
                continue;
            };
            slot.open_highs(|open, open_high| {
                if open.id == zone.id {
                    high = high.max(open_high);
                }
            });
            high = high.max(cell.gauge.high());
        }
        zone.account.stats(allocated, freed, high)
    }

    /// The live blocks that belong to no zone, for one reason.
    pub(crate) fn aside(&self, aside: Aside) -> Count {
        let mut live = Amount::default();
        for slot in self.slots.iter() {
            live += slot.aside_allocated[aside as usize].read();
        }
        for slot in self.slots.iter() {
            live = live - slot.aside_freed[aside as usize].read();
        }
        live.live()
    }
}
