//! Reading every zone at once, in time linear in the number of cells.

use super::base::word::Amount;
use super::cell::Cell;
use super::zone::ZoneRecord;
use super::{Ledger, Stats};

/// How often to read the holders again when a new peak spoils the reading.
const HOLDER_ATTEMPTS: usize = 3;

/// One zone's figures.
pub(crate) struct Surveyed {
    pub(crate) zone: &'static ZoneRecord,
    pub(crate) stats: Stats,
    pub(crate) own_current: u64,
    pub(crate) own_total: u64,
    pub(crate) at_peak: u64,
    pub(crate) own_at_peak: u64,
}

/// Sums over slots for one zone.
#[derive(Clone, Copy, Default)]
struct Sums {
    allocated: Amount,
    freed: Amount,
    at_peak: i64,
}

/// One zone on its way to a [`Surveyed`].
#[derive(Clone, Copy, Default)]
struct Work {
    own: Sums,
    descendants: Sums,
    high: i64,
    users: Users,
}

/// The slots that have allocated or freed in a zone or its descendants.
#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(usize),
    Several,
}

impl Users {
    fn add(&mut self, others: Self) {
        *self = match (*self, others) {
            (users, Self::None) | (Self::None, users) => users,
            (ours, theirs) if ours == theirs => ours,
            _ => Self::Several,
        };
    }
}

impl Ledger {
    /// Every zone, by number. The holders at the peak leave out runs that are still open.
    pub(crate) fn survey(&'static self) -> Vec<Surveyed> {
        let zones: Vec<_> = self.zones().collect();
        let mut work = vec![Work::default(); zones.len()];
        // All allocations before any free: see `Account::current`.
        self.each_cell(&mut work, |zone, _, cell| zone.own.allocated += cell.allocated.read());
        for slot in self.slots.iter() {
            slot.open_highs(|zone, high| {
                if let Some(zone) = work.get_mut(zone.id as usize) {
                    zone.high = zone.high.max(high);
                }
            });
        }
        self.each_cell(&mut work, |zone, slot, cell| {
            let freed = cell.all_freed();
            zone.own.freed += freed;
            zone.high = zone.high.max(cell.gauge.high());
            if freed.blocks != 0 || cell.allocated.blocks.read() != 0 {
                zone.users.add(Users::One(slot));
            }
        });
        let are_holders_sound = (0..HOLDER_ATTEMPTS).any(|_| self.read_holders(&mut work));

        // Children come after their parents, so backwards each zone is complete when it is reached.
        let finish = |zone: &'static ZoneRecord| {
            let Work { own, descendants, high, users } = work[zone.id as usize];
            let own_at_peak = own.at_peak.max(0);
            let all = Sums {
                allocated: own.allocated + descendants.allocated,
                freed: own.freed + descendants.freed,
                at_peak: own_at_peak + descendants.at_peak,
            };
            let outside = zone.account.freed_outside();
            if let Some(parent) = zone.parent {
                let parent = &mut work[parent.id as usize];
                parent.descendants.allocated += all.allocated;
                parent.descendants.freed += all.freed + outside;
                parent.descendants.at_peak += all.at_peak;
                parent.users.add(users);
                // Frees from outside are in every ancestor's figure already.
                parent.own.freed = parent.own.freed - outside;
            }
            if are_holders_sound && users == Users::Several {
                // No one thread's gauge need have seen what several held together.
                zone.account.level.max(high, all.at_peak);
            }
            let stats = zone.account.stats(all.allocated, all.freed + outside, high);
            Surveyed {
                zone,
                stats,
                own_current: (own.allocated - own.freed - outside).live().bytes.min(stats.current),
                own_total: own.allocated.total().bytes,
                at_peak: all.at_peak as u64,
                own_at_peak: own_at_peak as u64,
            }
        };
        let mut surveyed: Vec<_> = zones.into_iter().rev().map(finish).collect();
        surveyed.reverse();
        surveyed
    }

    /// Returns whether the process's peak stayed where it was meanwhile.
    fn read_holders(&self, work: &mut [Work]) -> bool {
        let peak = || self.root.account.level.view().peak;
        let before = peak();
        work.iter_mut().for_each(|zone| zone.own.at_peak = 0);
        self.each_cell(work, |zone, _, cell| zone.own.at_peak += cell.held_at(before));
        peak() == before
    }

    /// Leaves out the cells of zones that are newer than `work`.
    fn each_cell(&self, work: &mut [Work], mut visit: impl FnMut(&mut Work, usize, &Cell)) {
        for (index, slot) in self.slots.iter().enumerate() {
            for (id, cell) in slot.cells.entries() {
                if let Some(zone) = work.get_mut(id) {
                    visit(zone, index, cell);
                }
            }
        }
    }
}
