//! The record of a scope, and how a free finds the scopes that it must credit.
//!
//! A record is *live* while it has handles, or a budget and children. Then its shard *buries* it:
//! its children and owners are pointed at its parent. It is reused once no thread sits in it or has
//! it pinned.

use super::ScopeStats;
use super::account::Account;
use super::base::list::{List, Member};
use super::base::memory::{Memory, NoMemory};
use super::base::word::{Link, Word, same};
use super::level::Level;
use super::owner::Owner;
use super::run::Flow;
use super::seat::Seat;
use super::shard::Shard;
use crate::sync::{AtomicU32, Ordering};
use std::iter::successors;

/// The value of `handles` in a buried record.
pub(super) const BURIED: i64 = -1;

pub(crate) struct Scope {
    pub(super) account: Account,
    pub(super) net: Level,
    /// The lock of a whole family of scopes, and the home of its records.
    pub(super) shard: &'static Shard,
    /// One more than the parent's at creation; it stays when ancestors drop out.
    pub(super) depth: Word,
    /// The nearest live ancestor.
    pub(super) parent: Link<Scope>,
    /// Handles and guards, or [`BURIED`].
    pub(super) handles: Word,
    /// Frees on their way through. A stale pointer can add one for a moment, even in a later life.
    pins: AtomicU32,
    seats: Link<Seat>,
    /// The root of a search tree of the scope's own owners.
    pub(super) owners: Link<Owner>,
    /// Owners of buried descendants that still have blocks.
    pub(super) orphans: List<Owner>,
    pub(super) children: List<Scope>,
    /// In the parent's `children`, or in the shard's spare records.
    links: [Link<Scope>; 2],
    /// In the shard's records that wait for a pin to go.
    pub(super) next_pinned: Link<Scope>,
}

impl Member for Scope {
    fn links(&self) -> &[Link<Self>; 2] {
        &self.links
    }
}

impl Scope {
    pub(super) fn new(shard: &'static Shard) -> Self {
        Self {
            account: Account::new(),
            net: Level::new(),
            shard,
            depth: Word::new(0),
            parent: Link::null(),
            handles: Word::new(0),
            pins: AtomicU32::new(0),
            seats: Link::null(),
            owners: Link::null(),
            orphans: List::new(),
            children: List::new(),
            links: [Link::null(), Link::null()],
            next_pinned: Link::null(),
        }
    }

    /// Begins the record's next life, with one handle. Under the shard's lock.
    pub(super) fn revive(&'static self, parent: Option<&'static Scope>) {
        self.account.reset();
        self.net.reset();
        self.seats().for_each(Seat::reset);
        self.handles.set(1);
        self.depth.set(parent.map_or(0, |parent| parent.depth.get()) + 1);
        self.move_to(parent);
    }

    /// Makes the record, which is in no list, a child of `parent`. Under the shard's lock.
    pub(super) fn move_to(&'static self, parent: Option<&'static Scope>) {
        self.parent.set(parent);
        if let Some(parent) = parent {
            parent.children.push(self);
        }
    }

    pub(super) fn seats(&self) -> impl Iterator<Item = &'static Seat> + use<> {
        successors(self.seats.get(), |seat| seat.next)
    }

    /// A seat that nobody occupies. Under the shard's lock.
    pub(super) fn free_seat(&'static self, memory: &Memory) -> Result<&'static Seat, NoMemory> {
        if let Some(seat) = self.seats().find(|seat| seat.occupant.get().is_none()) {
            return Ok(seat);
        }
        let seat = memory.keep(Seat::new(self, self.seats.get()))?;
        self.seats.set(Some(seat));
        Ok(seat)
    }

    /// Whether a free may still be using the record, asked after every link to it was redirected.
    ///
    /// This is a read-modify-write so that it is ordered with each pin: either it counts the pin,
    /// or the pinner acquires the redirection, sees it, and lets go.
    pub(super) fn is_pinned(&self) -> bool {
        self.pins.fetch_add(0, Ordering::AcqRel) != 0
    }

    fn unpin(&self) {
        // Release: the credit is complete before the record can be reset.
        self.pins.fetch_sub(1, Ordering::Release);
    }

    /// Visits the live scopes of an owner, innermost first, up to the first in which the thread
    /// sits. Returns that one's depth, or 0. Takes no lock.
    pub(super) fn visit_outside(
        owner: &'static Owner,
        innermost: Option<&'static Seat>,
        mut visit: impl FnMut(&Scope),
    ) -> i64 {
        let mut pinned: Option<&'static Scope> = None;
        let joint = loop {
            let link = pinned.map_or(&owner.scope, |scope| &scope.parent);
            let Some(scope) = link.get() else { break 0 };
            if Seat::chain(innermost).any(|seat| std::ptr::eq(seat.scope, scope)) {
                break scope.depth.get();
            }
            scope.pins.fetch_add(1, Ordering::AcqRel);
            if !same(link.get(), Some(scope)) {
                scope.unpin();
                continue;
            }
            visit(scope);
            pinned.replace(scope).inspect(|below| below.unpin());
        };
        pinned.inspect(|last| last.unpin());
        joint
    }

    #[inline(always)]
    fn sum_of_seats(&self) -> Flow {
        let mut sum = Flow::default();
        for seat in self.seats() {
            sum = sum + seat.flow();
        }
        sum
    }

    /// The totals, with all allocations read before any free.
    #[inline(always)]
    fn flow(&self) -> Flow {
        let first = self.sum_of_seats();
        // One seat is read in that order already. Seats are only ever added.
        let second = if self.seats().nth(1).is_some() { self.sum_of_seats() } else { first };
        let freed = second.freed + self.account.freed_outside();
        Flow { allocated: first.allocated, freed, released: second.released }
    }

    /// The live bytes. The caller holds the scope or sits in it.
    pub(super) fn current(&self) -> i64 {
        let flow = self.flow();
        self.account.current(flow.allocated, flow.freed)
    }

    /// The caller holds the scope.
    pub(crate) fn stats(&self) -> ScopeStats {
        let flow = self.flow();
        let highs = self.seats().map(Seat::highs);
        let (high, net_high) = highs.fold((0, 0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
        let stats = self.account.stats(flow.allocated, flow.freed, high);
        let net = flow.allocated.bytes.wrapping_sub(flow.released);
        let net = self.net.confine(net, self.account.visitors());
        ScopeStats {
            current: stats.current,
            max: stats.max,
            total: stats.total,
            current_blocks: stats.current_blocks,
            total_blocks: stats.total_blocks,
            net,
            max_net: self.net.max(net_high, net) as u64,
            arena_used: 0,
            arena_reserved: 0,
        }
    }
}
