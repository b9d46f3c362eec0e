//! A thread's change of scope: which seats it leaves, and which it takes.

use super::base::memory::NoMemory;
use super::base::tag::{Key, KindId};
use super::base::word::same;
use super::cell::Cell;
use super::scope::Scope;
use super::seat::Seat;
use super::writer::Writer;
use std::iter::successors;

impl Writer {
    /// Changes the zone, the kind and the scope. The caller holds the scope until it has changed to
    /// another. On failure the thread is in no scope.
    pub(crate) fn switch_all(
        &mut self,
        cell: &'static Cell,
        kind: KindId,
        scope: Option<&'static Scope>,
    ) -> Result<(), NoMemory> {
        if same(scope, self.scope()) {
            return self.switch(cell, kind);
        }
        self.fold(false);
        (self.cell, self.kind) = (cell, kind);
        if self.scope().is_some_and(|old| !same(Some(old.shard), scope.map(|new| new.shard))) {
            self.leave_scopes();
        }
        let entered = scope.map_or(Ok(()), |scope| self.enter_scope(scope));
        if entered.is_err() {
            self.leave_scopes();
        }
        self.open_run();
        entered
    }

    /// Ends up with a seat in the scope and in each live ancestor. Any present seats are in the
    /// same shard.
    fn enter_scope(&mut self, scope: &'static Scope) -> Result<(), NoMemory> {
        let shard = scope.shard;
        let _held = shard.lock.hold();
        // A step to the child or the parent keeps the other seats, unless one may be in a scope that
        // has been buried: those must not pile up under a chain that never ends.
        let is_fresh = std::mem::replace(&mut self.burials_seen, shard.seated_burials.get())
            == self.burials_seen;
        let is_in = |seat: &&Seat| {
            same(Some(seat.scope), Some(scope)) || same(Some(seat.scope), scope.parent.get())
        };
        let kept = Seat::chain(self.seat).take(2).find(is_in).filter(|_| is_fresh);
        shard.leave(self.seat, kept);
        self.seat = kept;

        let mut below: Option<&Seat> = None;
        let scopes = successors(Some(scope), |scope| scope.parent.get());
        for scope in scopes.take_while(|&scope| !same(Some(scope), kept.map(|seat| seat.scope))) {
            let seat = scope.free_seat(&self.ledger.memory)?;
            seat.take(self.slot, kept);
            match below.replace(seat) {
                Some(below) => below.above.set(Some(seat)),
                None => self.seat = Some(seat),
            }
        }
        self.owner = Some(self.ledger.intern_owner(scope, Key::new(self.cell.id, self.kind))?);
        Ok(())
    }

    pub(super) fn leave_scopes(&mut self) {
        self.owner = None;
        if let Some(innermost) = self.seat.take() {
            let shard = innermost.scope.shard;
            let _held = shard.lock.hold();
            shard.leave(Some(innermost), None);
        }
    }
}
