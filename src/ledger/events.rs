//! The slow path: allocations and frees that do not simply extend the open run.

use super::base::tag::{Aside, Claim, Key, KindId, Tag};
use super::owner::Owner;
use super::scope::Scope;
use super::seat::Seat;
use super::writer::{Foreign, Writer};
use super::zone::ZoneRecord;
use super::{CENSUS, Ledger, RUN};

/// The accounts that a counted block belongs to.
#[derive(Clone, Copy)]
pub(super) struct Accounts {
    pub(super) zone: &'static ZoneRecord,
    kind: KindId,
    pub(super) owner: Option<&'static Owner>,
}

impl Accounts {
    /// Credits the scopes that the thread is not in. Returns the depth of the innermost one that it
    /// is in, and whether there were others.
    fn credit_scopes(
        owner: Option<&'static Owner>,
        seat: Option<&'static Seat>,
        size: i64,
    ) -> (i64, bool) {
        let mut has_outside = false;
        let credit = |scope: &Scope| {
            scope.account.credit_from_outside(size);
            has_outside = true;
        };
        let joint = owner.map_or(0, |owner| Scope::visit_outside(owner, seat, credit));
        (joint, has_outside)
    }
}

impl Ledger {
    /// `None` for a block in no zone, or a tag so garbled that it names nothing.
    pub(super) fn accounts(&'static self, tag: Tag) -> Option<Accounts> {
        let (key, owner): (Key, _) = match tag.claim() {
            Claim::Unscoped(key) => (key, None),
            Claim::Scoped(id) => self.owner(id).map(|owner| (owner.key(), Some(owner)))?,
            Claim::Aside(_) => return None,
        };
        Some(Accounts { zone: self.zone(key.zone())?, kind: key.kind(), owner })
    }

    /// Credits a free for which there is no memory for a slot or a cell. It reaches every zone's
    /// and scope's `current`, but not `net`, the census or the holders at the peak.
    #[cold]
    pub(crate) fn credit_without_slot(&'static self, tag: Tag, size: usize) {
        let Some(accounts) = self.accounts(tag) else {
            return;
        };
        accounts.zone.chain().for_each(|zone| zone.account.credit_from_outside(size as i64));
        Accounts::credit_scopes(accounts.owner, None, size as i64);
        accounts.owner.inspect(|owner| owner.count(-1));
    }
}

impl Writer {
    /// Counts an allocation of any size, and returns its tag.
    #[inline]
    pub(crate) fn charge(&mut self, size: usize, exact: bool) -> Tag {
        let run = &self.slot.run;
        let mut tag = run.tag();
        if self.ledger.settings() & CENSUS != 0 {
            tag = self.note_birth(tag, size);
        }
        let is_due = if exact || size >= RUN as usize {
            // Not in the run's highs, where a reader would put it on top of an old reckoning.
            self.cell.allocated.count(size as i64);
            true
        } else {
            run.allocate(size)
        };
        self.fold_if(is_due, exact);
        tag
    }

    /// Counts an allocation that belongs to no zone, and returns its tag.
    pub(crate) fn charge_aside(&mut self, aside: Aside, size: usize) -> Tag {
        self.slot.aside_allocated[aside as usize].count(size as i64);
        Tag::aside(aside)
    }

    /// Counts a free, whatever its tag.
    #[inline]
    pub(crate) fn credit(&mut self, tag: Tag, size: usize, exact: bool) {
        let run = &self.slot.run;
        let is_due = if tag.without_birth() == run.tag() {
            self.note_death(tag, size);
            run.free_home(size as i64)
        } else if self.prepare_foreign(tag, size).is_some() {
            self.note_death(tag, size);
            run.free_foreign(size as i64)
        } else {
            return;
        };
        self.fold_if(is_due || exact, exact);
    }

    #[inline]
    fn fold_if(&mut self, is_due: bool, exact: bool) {
        if is_due {
            self.fold(exact);
            self.open_run();
        }
    }

    /// Credits the scopes of a block that the thread is not in, and gives the foreign lane to its
    /// owner. `None` if that leaves nothing to count in the lane.
    #[inline]
    fn prepare_foreign(&mut self, tag: Tag, size: usize) -> Option<Foreign> {
        let Some(lane) = self.foreign.filter(|lane| lane.tag == tag.without_birth()) else {
            return self.open_foreign(tag.without_birth(), size);
        };
        if lane.has_outside {
            Accounts::credit_scopes(lane.owner, self.seat, size as i64);
        }
        Some(lane)
    }

    fn open_foreign(&mut self, tag: Tag, size: usize) -> Option<Foreign> {
        if let Claim::Aside(aside) = tag.claim() {
            self.slot.aside_freed[aside as usize].count(size as i64);
            return None;
        }
        let Accounts { zone, kind, owner } = self.ledger.accounts(tag)?;
        let Ok(cell) = self.open_cell(zone) else {
            self.ledger.credit_without_slot(tag, size);
            return None;
        };
        if self.foreign.is_some() {
            self.refold();
        }
        let (scope_joint, has_outside) = Accounts::credit_scopes(owner, self.seat, size as i64);
        let joints = (cell.joint_depth(self.cell), scope_joint);
        self.slot.run.open_foreign(cell, (!has_outside).then_some(tag), joints);
        self.is_plain = false;
        self.foreign = Some(Foreign { tag, cell, kind, owner, has_outside });
        self.foreign
    }
}
