//! Folding a run of events into the gauges of every account that it touched.

use super::cell::Cell;
use super::gauge::Move;
use super::level::View;
use super::run::Moves;
use super::seat::Seat;
use super::writer::{Foreign, Writer};
use super::{BATCH, RUN};

/// Above any high that the fast path leaves in a run.
const EPOCH: i64 = 2 * RUN + 1;

/// A worker, the main thread that waits for it, and a recorder.
const FEW: i64 = 3;

impl Writer {
    /// Folds the open run and opens the next.
    #[inline(never)]
    pub(crate) fn refold(&mut self) {
        self.fold(false);
        self.open_run();
    }

    /// Folds and closes the open run. With `exact`, publishes to every account that it touched.
    #[inline(always)]
    pub(super) fn fold(&mut self, exact: bool) {
        if exact || self.foreign.is_some() {
            self.fold_both_lanes(exact);
        } else {
            self.fold_home_lane();
        }
    }

    /// How far a run from the current cell can go up without making a new peak in any zone, since one
    /// that went as far was folded at the same balances.
    #[inline(always)]
    pub(super) fn covered(&self) -> i64 {
        (self.cell.covered.get() - self.epoch).max(0)
    }

    /// Whether folding the home lane would change no zone.
    #[inline(always)]
    pub(super) fn is_covered(&self) -> bool {
        self.slot.run.is_level_under(self.opening_high)
    }

    /// Says that a balance has changed, so that no earlier run covers a later one.
    #[inline]
    pub(super) fn end_epoch(&mut self) {
        self.epoch = self.epoch.wrapping_add(EPOCH);
    }

    /// The common case, in which every account sees the same move.
    #[inline(always)]
    fn fold_home_lane(&mut self) {
        if !self.is_covered() {
            self.fold_home_zones();
        }
        if self.owner.is_some() && !self.slot.run.is_home_untouched() {
            self.fold_home_scopes();
        }
        self.slot.run.close();
    }

    #[inline(never)]
    fn fold_home_zones(&mut self) {
        let moves = Moves::alike(self.slot.run.home_move());
        if moves.home.net == 0 && moves.home.high <= self.covered() {
            return;
        }
        self.fold_zones(&moves, None, false);
        if self.fold_root(&moves, None, false) || moves.home.net != 0 {
            self.end_epoch();
        } else {
            self.cell.covered.set(self.epoch + moves.home.high);
        }
    }

    #[inline(never)]
    fn fold_home_scopes(&self) {
        self.fold_scopes(&Moves::alike(self.slot.run.home_move()), false);
    }

    #[inline(never)]
    fn fold_both_lanes(&mut self, exact: bool) {
        let run = &self.slot.run;
        let (moves, lane) = (run.moves(), self.foreign.take());
        self.fold_zones(&moves, lane.as_ref(), exact);
        self.fold_root(&moves, lane.as_ref(), exact);
        self.end_epoch();
        self.fold_scopes(&moves, exact);
        run.close();
        // The lane must not stay open: without a pending free, its owner's number can be reused.
        if let Some(lane) = lane {
            let blocks = run.close_foreign();
            lane.owner.inspect(|owner| owner.count(-blocks));
        }
    }

    #[inline(always)]
    fn fold_scopes(&self, moves: &Moves, exact: bool) {
        let Some(owner) = self.owner else { return };
        let run = &self.slot.run;
        let home = run.home_flow();

        for seat in Seat::chain(self.seat) {
            let (flow, is_joint) = if moves.foreign == 0 {
                (home, true)
            } else {
                run.flow(home, seat.scope.depth.get())
            };
            let owned = if is_joint { moves.joint } else { moves.home };
            seat.fold(run.number(), flow, owned, moves.joint, exact);
        }
        owner.count((home.allocated - home.freed).blocks);
    }

    /// Every zone but the root.
    #[inline(always)]
    fn fold_zones(&self, moves: &Moves, lane: Option<&Foreign>, exact: bool) {
        let number = self.slot.run.number();
        let fold_up = |mut cell: &'static Cell, depth: u32, moved: Move| {
            while let Some(parent) = cell.parent.filter(|_| cell.depth > depth) {
                cell.gauge.fold(&cell.zone.account.level, moved, number, exact);
                cell = parent;
            }
            cell
        };
        let mut joint = self.cell;
        if let Some(lane) = lane {
            let depth = self.slot.run.zone_joint();
            fold_up(lane.cell, depth, Move { net: -moves.foreign, high: 0 });
            joint = fold_up(self.cell, depth, moves.home);
        }
        fold_up(joint, 0, moves.joint);
    }

    /// The root, and with it the record of who held what at the process's peak. Returns whether it
    /// published.
    ///
    /// The root's level puts all publications in one order and tells each which peak it follows.
    /// A cell saves its own balance the first time that it changes after a new peak.
    #[inline(always)]
    fn fold_root(&self, moves: &Moves, lane: Option<&Foreign>, exact: bool) -> bool {
        let gauge = &self.slot.root.gauge;
        let view = self.ledger.root.account.level.view();
        let is_due = exact || gauge.is_due(moves.joint) || self.is_summit(view, moves.joint);
        if is_due {
            self.publish_root(*moves, lane);
        } else {
            self.hold(moves.home.net, lane, moves.foreign, view.peak);
            gauge.keep(moves.joint, self.slot.run.number());
        }
        is_due
    }

    /// In two steps, up to the run's highest point and down from it, so that the level has really
    /// been at any peak that the run reached.
    #[inline(never)]
    fn publish_root(&self, moves: Moves, lane: Option<&Foreign>) {
        let (gauge, level) = (&self.slot.root.gauge, &self.ledger.root.account.level);
        let Moves { home, joint, foreign, foreign_at_high } = moves;
        let (pending, home_at_high) = (gauge.pending(), joint.high + foreign_at_high);
        let up = level.shift(pending + joint.high);
        self.hold(home_at_high, lane, foreign_at_high, up.peak);
        let down = level.shift(joint.net - joint.high);
        self.hold(home.net - home_at_high, lane, foreign - foreign_at_high, down.peak);
        gauge.published(level, up.balance + pending, joint, self.slot.run.number());
    }

    #[inline(always)]
    fn hold(&self, home: i64, lane: Option<&Foreign>, foreign: i64, peak: i64) {
        if let Some(lane) = lane {
            lane.cell.hold(-foreign, peak);
        }
        self.cell.hold(home, peak);
    }

    /// Whether the move takes the process to a peak that is worth a shared write.
    ///
    /// Any is, for a thread that has the level to itself: the only one, or the busy one of a few.
    /// Otherwise it must be higher by a thousandth or a batch, or threads that grow together would
    /// fight over the level's cache line at every fold.
    #[inline(always)]
    fn is_summit(&self, view: View, moved: Move) -> bool {
        let gauge = &self.slot.root.gauge;
        let rise = view.balance + gauge.pending() + moved.high - view.peak;
        let is_alone =
            || gauge.agrees_with(view.balance) && self.ledger.root.account.visitors() <= FEW;
        rise > 0 && (rise > BATCH.min(view.peak >> 10) || is_alone())
    }
}
