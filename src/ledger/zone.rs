//! The record of a zone, and the table that finds one by its number.

use super::Ledger;
use super::account::Account;
use super::base::memory::{NoMemory, Page};
use super::base::word::Word;
use crate::sync::{constructor, sized};
use std::iter::successors;

/// How many zones may be named, besides the root.
pub(crate) const MAX_ZONES: usize = sized(1 << 16, 4);

const PAGE: usize = sized(256, 4);

/// A table by zone number. The root and each named zone can also have an `(overflow)` child.
pub(super) type ByZone<T> = Page<Page<T, PAGE>, { (2 * (MAX_ZONES + 1)).div_ceil(PAGE) }>;

pub(crate) struct ZoneRecord {
    pub(super) account: Account,
    /// Zones are numbered in order of creation, so a parent's number is below its children's.
    pub(crate) id: u32,
    pub(crate) depth: u32,
    pub(crate) parent: Option<&'static ZoneRecord>,
    pub(crate) name: &'static str,
}

impl ZoneRecord {
    constructor! {
        pub(super) fn new(id: u32, parent: Option<&'static Self>, name: &'static str) -> Self {
            let depth = match parent {
                Some(parent) => parent.depth + 1,
                None => 0,
            };
            Self { account: Account::new(), id, depth, parent, name }
        }
    }

    /// This zone, then its ancestors.
    pub(crate) fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |zone| zone.parent)
    }
}

/// All zones but the root.
pub(super) struct Zones {
    table: ByZone<ZoneRecord>,
    last_id: Word,
}

impl Zones {
    constructor! {
        pub(super) fn new() -> Self {
            Self { table: Page::new(), last_id: Word::new(0) }
        }
    }
}

impl Ledger {
    /// Adds a zone. Callers take turns.
    pub(crate) fn add_zone(
        &self,
        parent: &'static ZoneRecord,
        name: &'static str,
    ) -> Result<&'static ZoneRecord, NoMemory> {
        let id = self.zones.last_id.get() + 1;
        let make = || self.memory.keep(ZoneRecord::new(id as u32, Some(parent), name));
        let zone = self.zones.table.find_or_insert(id as usize, &self.memory, make)?;
        self.zones.last_id.set(id);
        Ok(zone)
    }

    #[inline]
    pub(crate) fn zone(&'static self, id: u32) -> Option<&'static ZoneRecord> {
        if id == 0 { Some(&self.root) } else { self.zones.table.find(id as usize) }
    }

    /// Every zone, by number.
    pub(crate) fn zones(&'static self) -> impl Iterator<Item = &'static ZoneRecord> {
        (0..=self.zones.last_id.read() as u32).map_while(|id| self.zone(id))
    }
}
