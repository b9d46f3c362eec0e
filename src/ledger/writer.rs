//! One thread's private side of its slot: where it is, and how it goes elsewhere.

use super::base::memory::NoMemory;
use super::base::tag::{Key, KindId, Tag};
use super::cell::Cell;
use super::census::Shortcuts;
use super::owner::Owner;
use super::run::Run;
use super::scope::Scope;
use super::seat::Seat;
use super::shard::Shard;
use super::slot::Slot;
use super::zone::ZoneRecord;
use super::{HARD_BUDGETS, Ledger, ZONE_BUDGETS};
use crate::sync::{Ordering, sized};

/// How many cells a guard finds with one load.
const RECENT: usize = sized(32, 2);

/// Tells the compiler to lay the calling branch out of the way.
#[cold]
#[inline(always)]
fn unlikely() {}

/// The owner whose blocks the foreign lane frees.
#[derive(Clone, Copy)]
pub(super) struct Foreign {
    pub(super) tag: Tag,
    pub(super) cell: &'static Cell,
    pub(super) kind: KindId,
    pub(super) owner: Option<&'static Owner>,
    /// The owner has live scopes that the thread is not in, which each free credits at once.
    pub(super) has_outside: bool,
}

/// The right to write one slot. It counts between [`Writer::start`] and [`Writer::finish`], and
/// may then pass to another thread. Between calls it always has a run open.
pub(crate) struct Writer {
    pub(super) ledger: &'static Ledger,
    pub(super) slot: &'static Slot,
    /// Open cells, by the low bits of their zones' numbers. The root's fills the gaps.
    recent: [&'static Cell; RECENT],
    /// The current zone's cell.
    pub(super) cell: &'static Cell,
    pub(super) kind: KindId,
    /// The seat in the current scope, and that scope's owner for the current zone and kind.
    pub(super) seat: Option<&'static Seat>,
    pub(super) owner: Option<&'static Owner>,
    /// The shard's `seated_burials` when the seats were last chosen.
    pub(super) burials_seen: i64,
    pub(super) foreign: Option<Foreign>,
    /// Grows whenever one of the zones' gauges changes its balance.
    pub(super) epoch: i64,
    /// The high that the run was opened with.
    pub(super) opening_high: i64,
    pub(super) shortcuts: Shortcuts,
    /// False if the run has a scope, a foreign lane or shortcuts, or if the gate may be open while
    /// some zone has a hard budget.
    pub(super) is_plain: bool,
    /// The cells that are open, each child before its parent.
    open_cells: Option<&'static Cell>,
    /// For scopes without a parent.
    shard: &'static Shard,
}

impl Writer {
    /// Adds a slot to the ledger.
    pub(crate) fn new(ledger: &'static Ledger) -> Result<Self, NoMemory> {
        let index = ledger.slots.iter().count();
        let slot = &ledger.slots.add(&ledger.memory, Slot::new(ledger)?)?.value;
        Ok(Self {
            ledger,
            slot,
            recent: [slot.root; RECENT],
            cell: slot.root,
            epoch: 0,
            opening_high: 0,
            is_plain: false,
            shortcuts: Shortcuts::default(),
            kind: 0,
            seat: None,
            owner: None,
            burials_seen: 0,
            foreign: None,
            open_cells: None,
            shard: &ledger.shards[index % ledger.shards.len()],
        })
    }

    /// Begins in the root, with no scope and no kind.
    pub(crate) fn start(&mut self) {
        (self.cell, self.kind) = (self.slot.root, 0);
        self.end_epoch();
        self.visit(self.cell);
        self.open_run();
    }

    /// Publishes everything, so that the bound counts only living threads.
    pub(crate) fn finish(&mut self) {
        self.fold(false);
        self.leave_scopes();
        self.recent.fill(self.slot.root);
        while let Some(cell) = self.open_cells {
            self.open_cells = cell.next_open.get();
            cell.gauge.close(&cell.zone.account.level);
            cell.zone.account.visitors.fetch_sub(1, Ordering::AcqRel);
            cell.is_open.set(0);
        }
    }

    #[inline]
    pub(crate) fn run(&self) -> &'static Run {
        &self.slot.run
    }

    #[inline]
    pub(crate) fn root(&self) -> &'static Cell {
        self.slot.root
    }

    /// The current zone's cell.
    #[inline]
    pub(crate) fn cell(&self) -> &'static Cell {
        self.cell
    }

    #[inline]
    pub(crate) fn scope(&self) -> Option<&'static Scope> {
        self.seat.map(|seat| seat.scope)
    }

    #[inline]
    pub(crate) fn kind(&self) -> KindId {
        self.kind
    }

    /// A new scope with one handle. The caller holds `parent`.
    pub(crate) fn add_scope(
        &self,
        parent: Option<&'static Scope>,
    ) -> Result<&'static Scope, NoMemory> {
        self.ledger.add_scope(parent.map_or(self.shard, |parent| parent.shard), parent)
    }

    /// This slot's cell for a zone, valid until [`Self::finish`].
    #[inline]
    pub(crate) fn open_cell(
        &mut self,
        zone: &'static ZoneRecord,
    ) -> Result<&'static Cell, NoMemory> {
        self.find_cell(zone.id).map_or_else(|| self.open_new_cell(zone), Ok)
    }

    /// [`Self::open_cell`], if the thread has been in the zone before.
    #[inline(always)]
    pub(crate) fn find_cell(&mut self, zone: u32) -> Option<&'static Cell> {
        let recent = &mut self.recent[zone as usize % RECENT];
        if recent.id != zone {
            unlikely();
            *recent = self.slot.cells.find(zone as usize).filter(|cell| cell.is_open.get() != 0)?;
        }
        Some(*recent)
    }

    #[cold]
    fn open_new_cell(&mut self, zone: &'static ZoneRecord) -> Result<&'static Cell, NoMemory> {
        let Some(parent) = zone.parent else {
            return Ok(self.slot.root);
        };
        let parent = self.open_cell(parent)?;
        let memory = &self.ledger.memory;
        let make = || memory.keep(Cell::new(zone, Some(parent))).inspect(|cell| parent.adopt(cell));
        let cell = self.slot.cells.find_or_insert(zone.id as usize, memory, make)?;
        self.visit(cell);
        Ok(cell)
    }

    fn visit(&mut self, cell: &'static Cell) {
        cell.zone.account.visitors.fetch_add(1, Ordering::AcqRel);
        cell.gauge.open(&cell.zone.account.level);
        cell.is_open.set(1);
        cell.next_open.set(self.open_cells.replace(cell));
    }

    /// Changes the zone, if that leaves nothing to fold and no budget to look at. Returns whether
    /// it did.
    #[inline(always)]
    pub(crate) fn try_switch(&mut self, cell: &'static Cell) -> bool {
        if std::ptr::eq(cell, self.cell) {
            return true;
        }
        if !self.is_plain || !self.is_covered() {
            return false;
        }
        let run = &self.slot.run;
        run.close();
        self.cell = cell;
        let tag = Tag::unscoped(Key::new(cell.id, self.kind));
        self.opening_high = run.open(cell, tag, false, self.covered());
        true
    }

    /// Whether changing the zone alone would need neither memory nor a lock.
    #[inline]
    pub(crate) fn has_owner_for(&self, cell: &Cell) -> bool {
        self.seat.is_none_or(|seat| Owner::search(seat.scope, Key::new(cell.id, self.kind)).is_ok())
    }

    /// Changes the zone and the kind. On failure nothing has changed.
    #[inline(never)]
    pub(crate) fn switch(&mut self, cell: &'static Cell, kind: KindId) -> Result<(), NoMemory> {
        let owner = match self.seat {
            Some(seat) => Some(self.find_owner(seat.scope, Key::new(cell.id, kind))?),
            None => None,
        };
        let epoch = self.epoch;
        self.fold(false);
        (self.cell, self.kind, self.owner) = (cell, kind, owner);
        // With no balance changed, only another zone's budget can be nearer than before.
        self.open_run_minding(if self.epoch == epoch { ZONE_BUDGETS } else { HARD_BUDGETS });
        Ok(())
    }

    #[inline(always)]
    fn find_owner(&self, scope: &'static Scope, key: Key) -> Result<&'static Owner, NoMemory> {
        Owner::search(scope, key).or_else(|_| self.add_owner(scope, key))
    }

    #[cold]
    fn add_owner(&self, scope: &'static Scope, key: Key) -> Result<&'static Owner, NoMemory> {
        let _held = scope.shard.lock.hold();
        self.ledger.intern_owner(scope, key)
    }

    /// Follows every [`Self::fold`] but the last.
    #[inline]
    pub(super) fn open_run(&mut self) {
        self.open_run_minding(HARD_BUDGETS);
    }

    /// Opens a run, and looks at the budgets if one of these settings is on.
    #[inline(always)]
    fn open_run_minding(&mut self, settings: u32) {
        let tag = match self.owner {
            Some(owner) => owner.tag(),
            None => Tag::unscoped(Key::new(self.cell.id, self.kind)),
        };
        self.opening_high = match self.owner {
            // The scopes have not seen what the zones have.
            Some(_) => self.slot.run.open(self.cell, tag, true, 0),
            None => self.slot.run.open(self.cell, tag, false, self.covered()),
        };
        self.shortcuts = Shortcuts::default();
        let on = self.ledger.settings();
        self.is_plain = self.owner.is_none() && on & ZONE_BUDGETS == 0;
        if on & settings != 0 {
            self.review_gate();
        }
    }

    /// The root's live bytes, without the unpublished moves of other threads.
    pub(crate) fn process_level(&self) -> u64 {
        let own = self.slot.root.gauge.pending() + self.slot.run.moves().joint.net;
        (self.ledger.root.account.level.balance() + own).max(0) as u64
    }
}
