//! One slot's counters for one zone.

use super::base::word::{Amount, Link, Tally, Word};
use super::census::Census;
use super::gauge::Gauge;
use super::zone::ZoneRecord;
use crate::sync::constructor;
use std::iter::successors;

/// The tallies cover the zone's own blocks and only grow, so readers add them up over a subtree and
/// never meet a count in transit. The gauge covers descendants too.
#[repr(C, align(64))]
pub(crate) struct Cell {
    pub(super) allocated: Tally,
    /// Frees in the home lane of a run.
    pub(super) freed: Tally,
    /// Frees in the foreign lane.
    pub(super) credited: Tally,
    /// The writer's epoch plus the highest run from here that was folded in it and moved nothing.
    pub(super) covered: Word,
    /// Copies of the zone's, to spare the guards' and the fold's paths a cache line.
    pub(super) id: u32,
    pub(super) depth: u32,
    pub(crate) zone: &'static ZoneRecord,
    pub(super) parent: Option<&'static Cell>,
    pub(super) gauge: Gauge,
    /// Own bytes allocated minus freed, as of the last fold.
    own: Word,
    /// `own` before it first changed after the process's peak `saved_for`.
    saved: Word,
    saved_for: Word,
    /// Nonzero while the slot's present thread is a visitor of the zone.
    pub(super) is_open: Word,
    pub(super) next_open: Link<Cell>,
    first_child: Link<Cell>,
    next_sibling: Link<Cell>,
    pub(super) census: Link<Census>,
}

static_assertions::const_assert_eq!(align_of::<Cell>(), 64);

impl Cell {
    constructor! {
        pub(crate) fn new(zone: &'static ZoneRecord, parent: Option<&'static Cell>) -> Self {
            Self {
                allocated: Tally::new(),
                freed: Tally::new(),
                credited: Tally::new(),
                covered: Word::new(0),
                id: zone.id,
                depth: zone.depth,
                zone,
                parent,
                gauge: Gauge::new(),
                own: Word::new(0),
                saved: Word::new(0),
                saved_for: Word::new(0),
                is_open: Word::new(0),
                next_open: Link::null(),
                first_child: Link::null(),
                next_sibling: Link::null(),
                census: Link::null(),
            }
        }
    }

    pub(super) fn adopt(&self, child: &'static Cell) {
        child.next_sibling.set(self.first_child.get());
        self.first_child.set(Some(child));
    }

    /// This cell, then those of the zone's ancestors.
    #[inline]
    pub(super) fn chain(&'static self) -> impl Iterator<Item = &'static Cell> {
        successors(Some(self), |cell| cell.parent)
    }

    /// The depth of the deepest zone that contains both, which are cells of one slot.
    #[inline]
    pub(super) fn joint_depth(&self, other: &Self) -> u32 {
        let mut pair = (self, other);
        loop {
            let (deeper, higher) =
                if pair.0.depth < pair.1.depth { (pair.1, pair.0) } else { pair };
            match deeper.parent {
                Some(parent) if deeper.id != higher.id => pair = (parent, higher),
                _ => return deeper.depth,
            }
        }
    }

    /// This cell and those of the zone's descendants.
    pub(super) fn subtree(&'static self) -> impl Iterator<Item = &'static Cell> {
        successors(Some(self), move |cell| {
            let mut below = cell.chain().take_while(|cell| !std::ptr::eq(*cell, self));
            cell.first_child.get().or_else(|| below.find_map(|cell| cell.next_sibling.get()))
        })
    }

    /// Bytes allocated minus those freed in the home lane.
    #[inline(always)]
    pub(super) fn home_balance(&self) -> i64 {
        self.allocated.bytes.get().wrapping_sub(self.freed.bytes.get())
    }

    pub(super) fn all_freed(&self) -> Amount {
        self.freed.read() + self.credited.read()
    }

    /// Changes the own balance at a time when the process's highest peak is `peak`.
    #[inline]
    pub(super) fn hold(&self, change: i64, peak: i64) {
        if change == 0 {
            return;
        }
        if self.saved_for.get() != peak {
            self.saved.set(self.own.get());
            self.saved_for.set(peak);
        }
        self.own.add(change);
    }

    /// For a reader: the own balance at the process's peak `peak`, or at a later one.
    pub(super) fn held_at(&self, peak: i64) -> i64 {
        // The reverse of the order in `hold`: a balance from after the peak implies its saving.
        let own = self.own.read();
        if self.saved_for.read() < peak { own } else { self.saved.read() }
    }
}
