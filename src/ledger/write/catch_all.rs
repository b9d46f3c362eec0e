//! One thread's side of the [catch-alls](crate::ledger::tree::catch_all).
//!
//! A thread is *caught* while its writer is in a catch-all's zone and scope, although its guards say
//! that it is in neither. Its blocks are then counted as any others in that place, on the fast path.
//! [`Writer::zone`], [`Writer::place`] and [`Writer::scopes`] go on giving what the guards say, so that
//! nothing which the thread makes inherits the catch-all.

use super::position::Place;
use super::writer::Writer;
use crate::ledger::base::counter::same;
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::ref_count::pin;
use crate::ledger::base::slab::LocalFreeList;
use crate::ledger::tree::catch_all::{CatchAll, CatchAllRecord};
use crate::ledger::tree::records::Scope;
use crate::ledger::tree::zone::{ZoneCounters, ZoneRecord};

impl Writer {
    /// Has other threads' blocks charged to `zone` and `scope`, while those threads are in no zone and
    /// no scope. The caller holds the scope, and takes turns with all who open or close one.
    pub(crate) fn open_catch_all(
        &mut self,
        zone: &'static ZoneRecord,
        scope: &'static Scope,
    ) -> Result<&'static CatchAll, NoMemory> {
        let ledger = self.thread.ledger;
        let child = self.records().add_scope(Some(scope), false)?;
        child.open();
        let (slab, free_list) = (&ledger.slabs.catch_alls, &mut LocalFreeList::<_>::default());
        let new = slab.take(free_list, &ledger.memory, CatchAllRecord::new);
        let new = new.inspect_err(|_| self.release_scope(child))?;
        new.zone.set(Some(zone));
        new.scope.set(Some(child));
        new.opener.set(Some(self.batch()));
        new.refs.set(1);
        ledger.list_catch_all(new);
        Ok(new)
    }

    /// No allocation that happens after this call is charged to the catch-all. The caller takes turns
    /// with all who open or close one.
    pub(crate) fn close_catch_all(&mut self, catch_all: &'static CatchAll) {
        self.thread.ledger.unlist_catch_alls(|it| std::ptr::eq(it, catch_all));
        self.release_catch_all(catch_all);
    }

    /// Whether the thread knows of an open catch-all. If so, its writer must follow each guard at
    /// once, since a free counts in the `net` of the scope that the writer is in.
    #[inline(always)]
    pub(crate) fn has_catch_all(&self) -> bool {
        self.catch_all.is_some()
    }

    /// Switches to the catch-all that is in force, if that has changed.
    pub(super) fn follow_catch_all(&mut self) {
        let link = &self.thread.ledger.catch_all;
        if !same(link.get(), self.catch_all) {
            let newest = pin(link, |it| &it.refs, |it| self.release_catch_all(it));
            self.set_catch_all(newest);
        }
    }

    /// Takes over a pin of `new`, and releases the old catch-all once the writer has left its
    /// scope.
    pub(super) fn set_catch_all(&mut self, new: Option<&'static CatchAll>) {
        let old = std::mem::replace(&mut self.catch_all, new);
        // Without memory for an owner, the thread's blocks are in no scope or parcel.
        let _ = self.go_or_be_caught(self.zone());
        self.unpark();
        old.inspect(|old| self.release_catch_all(old));
    }

    /// Goes to `zone` and the guards' place, or to the catch-all if those are no zone and no scope.
    #[cold]
    #[inline(never)]
    pub(super) fn go_or_be_caught(&mut self, zone: &'static ZoneCounters) -> Result<(), NoMemory> {
        let is_nowhere = std::ptr::eq(zone, self.root()) && self.place().scope.is_none();
        self.is_caught = is_nowhere && self.enter_catch_all().is_some();
        if self.is_caught {
            return Ok(());
        }
        let place = self.place();
        self.position.go(&mut self.thread, zone, place)
    }

    /// Moves the writer to the catch-all. `None` if there is none for this thread, or no memory to
    /// enter it.
    fn enter_catch_all(&mut self) -> Option<()> {
        let catch_all = self.catch_all.filter(|it| !same(it.opener.get(), Some(self.batch())))?;
        let zone = self.open_zone(catch_all.zone.get()?).ok()?;
        let place = Place { scope: catch_all.scope.get(), ..self.place() };
        self.position.go(&mut self.thread, zone, place).ok()
    }

    fn release_catch_all(&mut self, catch_all: &'static CatchAll) {
        if catch_all.refs.release(1) {
            catch_all.scope.get().inspect(|scope| self.release_scope(scope));
            self.thread
                .ledger
                .slabs
                .catch_alls
                .give(&mut LocalFreeList::<_, 0>::default(), catch_all);
        }
    }

    fn release_scope(&mut self, scope: &'static Scope) {
        if scope.handles.release(1) {
            self.end_scope(scope);
        }
    }
}
