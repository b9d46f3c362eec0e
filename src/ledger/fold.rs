//! Folding a run of events into the gauges of every account that it touched.

use super::BATCH;
use super::cell::Cell;
use super::gauge::Move;
use super::level::View;
use super::run::Moves;
use super::seat::Seat;
use super::writer::Writer;

impl Writer {
    /// Folds the open run and opens the next.
    pub(crate) fn refold(&mut self) {
        self.fold(false);
        self.open_run();
    }

    /// Folds and closes the open run. With `exact`, publishes to every account that it touched.
    #[inline]
    pub(super) fn fold(&mut self, exact: bool) {
        let run = &self.slot.run;
        let is_plain = !exact && self.seat.is_none() && self.foreign.is_none();
        if is_plain && self.fold_level_run(run.home_move()) {
            run.close();
        } else {
            self.fold_fully(exact);
        }
    }

    /// Folds a run that ended where it began and gave the process no new peak. Such a run changes
    /// no balance. Returns whether it was one.
    #[inline]
    fn fold_level_run(&self, moved: Move) -> bool {
        if moved.net != 0 {
            return false;
        }
        if moved.high != 0 {
            if self.is_summit(self.ledger.root.account.level.view(), moved) {
                return false;
            }
            self.cell
                .chain()
                .for_each(|cell| cell.gauge.touch(moved.high));
        }
        true
    }

    #[inline(never)]
    fn fold_fully(&mut self, exact: bool) {
        let run = &self.slot.run;
        let moves = run.moves();
        if self.foreign.is_some() || !self.fold_level_run(moves.home) {
            self.fold_zones(&moves, exact);
            self.fold_root(&moves, exact);
        }
        if let Some(owner) = self.owner {
            // Deeper than any joint: the home lane alone.
            let home = run.flow(i64::MAX);
            if home.allocated.blocks != 0 || home.released != 0 {
                Seat::chain(self.seat).for_each(|seat| seat.fold(run, &moves, exact));
                owner.count((home.allocated - home.freed).blocks);
            }
        }
        run.close();
        // The lane must not stay open: without a pending free, its owner's number can be reused.
        if let Some(foreign) = self.foreign.take() {
            let blocks = run.close_foreign();
            foreign.owner.inspect(|owner| owner.count(-blocks));
        }
    }

    /// Every zone but the root.
    #[inline]
    fn fold_zones(&self, moves: &Moves, exact: bool) {
        let run = &self.slot.run;
        let (number, joint) = (run.number(), run.joints().0);
        let is_below_joint = |cell: &Cell| i64::from(cell.zone.depth) > joint;
        let fold = |cell: &Cell, moved| {
            cell.gauge
                .fold(&cell.zone.account.level, moved, number, exact)
        };

        if let Some(foreign) = &self.foreign {
            let fall = Move {
                net: -moves.foreign,
                high: 0,
            };
            foreign
                .cell
                .chain()
                .take_while(|cell| is_below_joint(cell))
                .for_each(|cell| fold(cell, fall));
        }
        // Without a foreign lane the joint is stale, but both moves are the same.
        for cell in self.cell.chain().take_while(|cell| cell.parent.is_some()) {
            fold(
                cell,
                if is_below_joint(cell) {
                    moves.home
                } else {
                    moves.joint
                },
            );
        }
    }

    /// The root, and with it the record of who held what at the process's peak.
    ///
    /// The root's level puts all publications in one order and tells each which peak it follows.
    /// A cell saves its own balance the first time that it changes after a new peak.
    #[inline]
    fn fold_root(&self, moves: &Moves, exact: bool) {
        let (gauge, level) = (&self.slot.root.gauge, &self.ledger.root.account.level);
        let (moved, number) = (moves.joint, self.slot.run.number());
        let view = level.view();
        if !exact && !gauge.is_due(moved) && !self.is_summit(view, moved) {
            self.hold(moves.home.net, moves.foreign, view.peak);
            gauge.keep(moved, number);
            return;
        }
        // In two steps, up to the run's highest point and down from it, so that the level has
        // really been at any peak that the run reached.
        let pending = gauge.pending();
        let home_at_high = moved.high + moves.foreign_at_high;
        let up = level.shift(pending + moved.high);
        self.hold(home_at_high, moves.foreign_at_high, up.peak);
        let down = level.shift(moved.net - moved.high);
        self.hold(
            moves.home.net - home_at_high,
            moves.foreign - moves.foreign_at_high,
            down.peak,
        );
        gauge.published(level, up.balance + pending, moved, number);
    }

    #[inline]
    fn hold(&self, home: i64, foreign: i64, peak: i64) {
        if let Some(lane) = &self.foreign {
            lane.cell.hold(-foreign, peak);
        }
        self.cell.hold(home, peak);
    }

    /// Whether the move takes the process to a peak that is worth a shared write.
    #[inline]
    fn is_summit(&self, view: View, moved: Move) -> bool {
        let rise = view.balance + self.slot.root.gauge.pending() + moved.high - view.peak;
        rise > 0 && self.is_worth_publishing(rise, view.peak)
    }

    /// Any rise, with one thread. With more, one of a thousandth or a batch: otherwise threads that
    /// grow together would fight over the level's cache line at every fold.
    #[cold]
    fn is_worth_publishing(&self, rise: i64, peak: i64) -> bool {
        rise > BATCH.min(peak / 1024) || self.ledger.root.account.visitors() == 1
    }
}
