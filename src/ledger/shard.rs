//! The birth, burial and reuse of scopes and their owners.
//!
//! A scope belongs to its parent's shard, so one lock covers a whole family, while the unrelated
//! scopes of different threads seldom meet.

use super::Ledger;
use super::base::list::{List, Member};
use super::base::lock::Lock;
use super::base::memory::NoMemory;
use super::base::tag::Key;
use super::base::word::{Link, Word, same};
use super::owner::Owner;
use super::scope::{BURIED, Scope};
use super::seat::Seat;
use crate::sync::constructor;

/// All methods run under `lock`.
#[repr(align(64))]
pub(super) struct Shard {
    pub(super) lock: Lock,
    /// Owners whose last block was freed. Frees push them here, as they may not take the lock.
    pub(super) returned: Link<Owner>,
    /// Buried scopes that a free had pinned when they were due for reuse.
    pinned: Link<Scope>,
    /// How many scopes have been buried while a thread sat in them.
    pub(super) seated_burials: Word,
    spare_scopes: List<Scope>,
    spare_owners: List<Owner>,
}

impl Shard {
    constructor! {
        pub(super) fn new() -> Self {
            Self {
                lock: Lock::new(),
                returned: Link::null(),
                pinned: Link::null(),
                seated_burials: Word::new(0),
                spare_scopes: List::new(),
                spare_owners: List::new(),
            }
        }
    }

    /// Leaves a thread's seats, from the innermost up to `kept`.
    #[inline]
    pub(super) fn leave(&self, innermost: Option<&'static Seat>, kept: Option<&Seat>) {
        for seat in Seat::chain(innermost).take_while(|&seat| !same(Some(seat), kept)) {
            seat.leave();
            if seat.scope.handles.get() == BURIED {
                self.review(self.retire(seat.scope));
            }
        }
    }

    /// Buries `scope` if nothing keeps it live, and then each ancestor that only it kept live.
    fn review(&self, mut scope: Option<&'static Scope>) {
        while let Some(unheld) = scope.filter(|scope| scope.handles.get() == 0) {
            if !unheld.children.is_empty() && unheld.account.lowest_limit().is_some() {
                return;
            }
            self.bury(unheld);
            scope = self.retire(unheld);
        }
    }

    /// Points everything that leads to `scope` at its parent.
    fn bury(&self, scope: &'static Scope) {
        scope.handles.set(BURIED);
        if scope.account.visitors() > 0 {
            self.seated_burials.add(1);
        }
        let parent = scope.parent.get();
        while let Some(child) = scope.children.pop() {
            child.move_to(parent);
        }
        while let Some(orphan) = scope.orphans.pop() {
            Self::hand_over(orphan, parent);
        }
        self.bury_owners(&scope.owners, parent);
    }

    /// Empties a search tree, which is at most 33 deep.
    fn bury_owners(&self, tree: &Link<Owner>, heir: Option<&'static Scope>) {
        let Some(owner) = tree.get() else { return };
        tree.set(None);
        for branch in owner.links().iter().filter(|branch| branch.get().is_some()) {
            self.bury_owners(branch, heir);
        }
        if owner.outlives_scope() {
            Self::hand_over(owner, heir);
        } else {
            self.spare(owner);
        }
    }

    fn hand_over(orphan: &'static Owner, heir: Option<&'static Scope>) {
        orphan.scope.set(heir);
        if let Some(heir) = heir {
            heir.orphans.push(orphan);
        }
    }

    fn spare(&self, owner: &'static Owner) {
        owner.scope.set(None);
        self.spare_owners.push(owner);
    }

    /// Makes a buried record spare, unless a thread still uses it. Until then it stays among its
    /// parent's children, which keeps its own `parent` link valid. Returns the parent that it left.
    fn retire(&self, scope: &'static Scope) -> Option<&'static Scope> {
        if scope.account.visitors() > 0 {
            return None;
        }
        if scope.is_pinned() {
            scope.next_pinned.set(self.pinned.get());
            self.pinned.set(Some(scope));
            return None;
        }
        let parent = scope.parent.get().inspect(|parent| parent.children.remove(scope));
        self.spare_scopes.push(scope);
        parent
    }

    /// Does the work that frees left behind.
    #[cold]
    fn tidy(&self) {
        let mut returned = self.returned.take();
        while let Some(owner) = returned {
            returned = owner.next_returned.get();
            owner.scope.get().inspect(|heir| heir.orphans.remove(owner));
            self.spare(owner);
        }
        let mut pinned = self.pinned.take();
        while let Some(scope) = pinned {
            pinned = scope.next_pinned.get();
            self.review(self.retire(scope));
        }
    }
}

impl Ledger {
    /// A scope with one handle, in `shard`, which must be its parent's if it has one.
    pub(super) fn add_scope(
        &self,
        shard: &'static Shard,
        parent: Option<&'static Scope>,
    ) -> Result<&'static Scope, NoMemory> {
        let _held = shard.lock.hold();
        if shard.returned.get().is_some() || shard.pinned.get().is_some() {
            shard.tidy();
        }
        let scope = match shard.spare_scopes.pop() {
            Some(scope) => scope,
            None => self.memory.keep(Scope::new(shard))?,
        };
        scope.revive(parent);
        Ok(scope)
    }

    /// The owner for `key` in a live scope. The caller holds the lock of the scope's shard.
    pub(super) fn intern_owner(
        &self,
        scope: &'static Scope,
        key: Key,
    ) -> Result<&'static Owner, NoMemory> {
        let vacancy = match Owner::search(scope, key) {
            Ok(owner) => return Ok(owner),
            Err(vacancy) => vacancy,
        };
        let spares = &scope.shard.spare_owners;
        let owner = match spares.pop() {
            Some(owner) => owner,
            None => {
                let [first, rest @ ..] = self.add_owners(scope.shard)?;
                rest.iter().rev().for_each(|owner| spares.push(owner));
                first
            }
        };
        owner.revive(scope, key);
        vacancy.set(Some(owner));
        Ok(owner)
    }
}

impl Scope {
    /// Adds a handle. The caller has one.
    pub(crate) fn retain(&self) {
        let _held = self.shard.lock.hold();
        self.handles.add(1);
    }

    /// Drops a handle. If it is a guard's, the thread must have left the scope.
    pub(crate) fn release(&'static self) {
        let _held = self.shard.lock.hold();
        self.handles.add(-1);
        self.shard.review(Some(self));
    }
}
