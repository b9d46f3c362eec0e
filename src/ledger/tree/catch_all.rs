//! Catch-alls: a zone and a scope that take the blocks of threads which are in neither.
//!
//! The open ones form a list, newest first, and only the newest is in force. Each change of the list
//! alerts all threads, which then pin the newest before their next event.
//!
//! ```text
//! Ledger --> CatchAll --> CatchAll --> ...     the list has one reference to each
//!             ^    |
//!   Writers --+    +--> Scope --> the opener's scope
//! ```
//!
//! A sleeping thread may keep its pin long after the close, and lets go inside the allocator. So the
//! record has a child scope of its own: the opener's scope can end on time, and the child has no
//! notes to free.

use super::ledger::Ledger;
use super::records::Scope;
use super::zone::ZoneRecord;
use crate::ledger::base::counter::{Link, same};
use crate::ledger::base::ref_count::RefCount;
use crate::ledger::base::slab::Entry;
use crate::ledger::counters::batch::Batch;

pub(crate) type CatchAll = Entry<CatchAllRecord>;

pub(crate) struct CatchAllRecord {
    /// One while it is in the list, and one for each writer that has pinned it.
    pub(crate) refs: RefCount,
    pub(crate) zone: Link<ZoneRecord>,
    /// The record has the scope's only handle.
    pub(crate) scope: Link<Scope>,
    /// The batch of the thread that opened it, whose own blocks it doesn't take.
    pub(crate) opener: Link<Batch>,
    /// The next in the list. Only those who change the list read it.
    older: Link<CatchAll>,
}

impl CatchAllRecord {
    pub(crate) fn new() -> Self {
        Self {
            refs: RefCount::new(),
            zone: Link::null(),
            scope: Link::null(),
            opener: Link::null(),
            older: Link::null(),
        }
    }
}

/// Callers take turns to change the list.
impl Ledger {
    /// Puts a catch-all in force, and takes over one reference to it.
    pub(crate) fn list_catch_all(&self, new: &'static CatchAll) {
        new.older.set(self.catch_all.get());
        self.catch_all.set(Some(new));
        self.alert_all();
    }

    /// Takes the chosen catch-alls out of the list, and leaves their references to the caller.
    pub(crate) fn unlist_catch_alls(&self, is_chosen: impl Fn(&'static CatchAll) -> bool) {
        let mut link = &self.catch_all;
        while let Some(catch_all) = link.get() {
            if is_chosen(catch_all) {
                link.set(catch_all.older.get());
            } else {
                link = &catch_all.older;
            }
        }
        self.alert_all();
    }

    /// Ends the catch-alls of the threads that have vanished in a fork, and would never close them.
    pub(crate) fn forget_catch_alls(&self, survivor: &Batch) {
        if self.catch_all.get().is_some() {
            self.unlist_catch_alls(|it| !same(it.opener.get(), Some(survivor)));
        }
    }
}
