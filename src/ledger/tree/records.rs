//! The records of scopes and parcels, which are reused. Each arrow holds a reference.
//!
//! ```text
//! block's tag --> Owner --> Node --> Node --> ...    a node for each scope, up to its ancestors
//!                  | ^      ^ |
//!                  | |      | v                      down only until the scope is retired
//!                  | +----- Scope <-- ScopeCounters  while a thread holds them
//!                  v
//!                 Lot --> Parcel --> Owner           the round: its holder, and its other owners
//! ```
//!
//! A scope's counters are large, and are reused as soon as it is retired and no thread holds them.
//! Only the owner, and for a time the node, remain for as long as its blocks do. `lifetimes/` has
//! the rules.

use crate::ledger::base::counter::{Counter, Link, ThreadCell};
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::base::ref_count::RefCount;
use crate::ledger::base::search::Branches;
use crate::ledger::base::slab::Entry;
use crate::ledger::base::tag::{Tag, ZoneAndKind};
use crate::ledger::counters::account::Account;
use crate::ledger::counters::batch::{Batch, NETS, SCOPES};
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::counters::lot::{Lot, LotMeter};
use crate::ledger::counters::shared::{Part, Sum};
use crate::sync::{AtomicBool, AtomicI64, AtomicPtr, AtomicU64, Ordering};
use std::iter::successors;

pub(crate) type Scope = Entry<ScopeRecord>;
pub(crate) type ScopeCounters = Entry<ScopeCountersRecord>;
pub(crate) type Node = Entry<NodeRecord>;
pub(crate) type Owner = Entry<OwnerRecord>;
pub(crate) type ParcelLot = Entry<LotRecord>;
pub(crate) type Parcel = Entry<ParcelRecord>;

pub(crate) struct ScopeRecord {
    /// The account of the blocks that were allocated in the scope.
    pub(crate) owned: Account,
    /// The account of all that threads inside the scope allocated or freed.
    pub(crate) net: Account,
    /// Counts the scope's handles and guards. At zero it can be retired.
    pub(crate) handles: RefCount,
    /// Counts the node's link to the scope, pins, and counters that threads hold. At zero the
    /// record is reused.
    pub(crate) users: RefCount,
    pub(crate) node: Link<Node>,
    /// One more than the number of ancestors that the scope had when it was made, or more.
    pub(crate) depth: Counter,
    /// The head of a list of counters, as many as threads have held at once.
    pub(crate) counters: Link<ScopeCounters>,
    /// The root of a search tree of the scope's owners, by zone and kind.
    pub(crate) owners: Link<Owner>,
    /// The counters that were entered last. It is not kept up once the scope `is_concurrent`.
    pub(crate) last_inside: Link<ScopeCounters>,
    /// Whether two threads have been inside at once, so that its peaks need only be within the
    /// bound. Relaxed: it only spares work.
    pub(crate) is_concurrent: AtomicBool,
    /// Set by [`Self::keep_for_descendants`]. Relaxed: the release of a handle passes it on.
    pub(crate) is_kept: AtomicBool,
    /// The rise of the bytes that arenas use, and of those that they reserve.
    pub(crate) arenas: [Rise; 2],
    /// What the runtime attaches to a scope: its name, its run and its request. They are set before
    /// the scope is shared.
    pub(crate) notes: [AtomicPtr<()>; 3],
    /// Whether readers can find it without a handle, as they do named scopes and requests.
    pub(crate) is_listed: bool,
}

impl ScopeRecord {
    pub(crate) fn new(is_listed: bool) -> Self {
        Self {
            owned: Account::new(),
            net: Account::new(),
            handles: RefCount::new(),
            users: RefCount::new(),
            node: Link::null(),
            depth: Counter::new(0),
            counters: Link::null(),
            owners: Link::null(),
            last_inside: Link::null(),
            is_concurrent: AtomicBool::new(false),
            is_kept: AtomicBool::new(false),
            arenas: [(); 2].map(|()| Rise([0; 2].map(AtomicU64::new))),
            notes: [std::ptr::null_mut(); 3].map(AtomicPtr::new),
            is_listed,
        }
    }

    #[inline]
    pub(crate) fn counters(&self) -> impl Iterator<Item = &'static ScopeCounters> + use<> {
        successors(self.counters.get(), |counters| counters.listing.next.get())
    }

    /// Gives a new scope its first handle.
    #[inline]
    pub(crate) fn open(&self) {
        self.handles.set(1);
    }

    #[inline]
    pub(crate) fn is_retired(&self) -> bool {
        self.node.get().is_none_or(|node| node.scope.get().is_none())
    }

    /// Keeps the scope above its descendants after its last handle has gone, as a budget does.
    pub(crate) fn keep_for_descendants(&self) {
        self.is_kept.store(true, Ordering::Relaxed);
    }

    /// Whether the scope is retired only once none of its descendants has a handle.
    #[inline]
    pub(crate) fn waits_for_descendants(&self) -> bool {
        self.owned.lowest_limit() != UNLIMITED || self.is_kept.load(Ordering::Relaxed)
    }

    /// Each thread's share of the blocks that were allocated in the scope.
    #[inline]
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        self.counters().map(|counters| counters.owned.part())
    }

    #[inline]
    pub(crate) fn sum(&self) -> Sum {
        self.owned.sum(|| self.parts())
    }

    #[inline]
    pub(crate) fn net_sum(&self) -> Sum {
        self.net.sum(|| self.counters().map(|counters| counters.net.part()))
    }
}

/// How far a sum is above its lowest value so far, and the most that it has been. Relaxed: only the
/// order of changes to each word counts.
pub(crate) struct Rise([AtomicU64; 2]);

impl Rise {
    pub(crate) fn reset(&self) {
        self.0.iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }

    pub(crate) fn add(&self, change: i64) {
        let after = |height: u64| height.saturating_add_signed(change);
        let [height, highest] = &self.0;
        let update =
            height.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| Some(after(it)));
        highest.fetch_max(update.map_or(0, after), Ordering::Relaxed);
    }

    pub(crate) fn highest(&self) -> u64 {
        self.0[1].load(Ordering::Relaxed)
    }
}

/// One thread's counters for a scope. They outlast a visit, and also take the frees that the thread
/// makes from outside.
#[repr(C)]
pub(crate) struct ScopeCountersRecord {
    pub(crate) owned: LocalBalance,
    pub(crate) net: LocalBalance,
    pub(in crate::ledger) scope: ThreadCell<&'static Scope>,
    /// The same thread's counters for the nearest ancestor, leaving out any that are retired.
    pub(in crate::ledger) parent: ThreadCell<Option<&'static ScopeCounters>>,
    /// The thread's private reference count: for being inside, for cached owners, and for
    /// children's counters.
    pub(in crate::ledger) holds: ThreadCell<u32>,
    /// Whether the thread has entered them since it took them.
    pub(in crate::ledger) was_entered: ThreadCell<bool>,
    pub(crate) listing: Listing,
}

/// What other threads read to find their own counters, on a cache line that is seldom written.
#[repr(align(64))]
pub(crate) struct Listing {
    /// The batch of the thread that holds the counters. Without one, any thread may take them.
    pub(crate) holder: Link<Batch>,
    pub(crate) next: Link<ScopeCounters>,
}

impl ScopeCountersRecord {
    pub(crate) fn new(scope: &'static Scope) -> Self {
        Self {
            owned: LocalBalance::new(&scope.owned, SCOPES),
            net: LocalBalance::new(&scope.net, NETS),
            scope: ThreadCell::new(scope),
            parent: ThreadCell::new(None),
            holds: ThreadCell::new(0),
            was_entered: ThreadCell::new(false),
            listing: Listing { holder: Link::null(), next: Link::null() },
        }
    }

    #[inline]
    pub(crate) fn set_parent(&self, parent: Option<&'static ScopeCounters>) {
        self.parent.set(parent);
        self.owned.parent.set(parent.map(|parent| &parent.owned));
        self.net.parent.set(parent.map(|parent| &parent.net));
    }
}

/// Yields `innermost`, and then the same thread's counters for each ancestor.
#[inline]
pub(crate) fn outwards(
    innermost: Option<&'static ScopeCounters>,
) -> impl Iterator<Item = &'static ScopeCounters> {
    successors(innermost, |counters| counters.parent.get())
}

/// The scopes of one thread's counters, from the innermost outwards.
pub(crate) struct ScopeChain(pub(crate) Option<&'static ScopeCounters>);

impl Iterator for ScopeChain {
    type Item = &'static Scope;

    #[inline]
    fn next(&mut self) -> Option<&'static Scope> {
        let counters = self.0?;
        self.0 = counters.parent.get();
        Some(counters.scope.get())
    }
}

/// A scope's place in the tree. It outlives the scope, so that frees can still find the ancestors.
pub(crate) struct NodeRecord {
    pub(crate) refs: RefCount,
    /// One while the scope has a handle, plus one for each child whose own count is above zero.
    pub(crate) live_count: RefCount,
    /// An ancestor's node. All scopes that lie between are retired.
    pub(crate) parent: Link<Node>,
    /// The scope, until it is retired.
    pub(crate) scope: Link<Scope>,
}

impl NodeRecord {
    pub(crate) fn new() -> Self {
        Self {
            refs: RefCount::new(),
            live_count: RefCount::new(),
            parent: Link::null(),
            scope: Link::null(),
        }
    }
}

/// What the tag of a block in a scope or a parcel stands for.
pub(crate) struct OwnerRecord {
    /// Counts the owner's live blocks, the search tree that it is in, and references in threads'
    /// caches.
    pub(crate) refs: RefCount,
    /// The node of the owner's scope, or of an ancestor once that scope is retired.
    pub(crate) node: Link<Node>,
    /// The owner's lot, if it is in a parcel.
    pub(crate) lot: Link<ParcelLot>,
    pub(crate) zone_and_kind: Counter,
    pub(crate) branches: [Link<Owner>; 2],
    /// Whether some thread's cache has evicted the owner. Relaxed: it only guides the caches' size.
    pub(crate) was_evicted: AtomicBool,
}

static_assertions::const_assert!(cfg!(test) || size_of::<Owner>() <= 64);

impl OwnerRecord {
    pub(crate) fn new() -> Self {
        Self {
            refs: RefCount::new(),
            node: Link::null(),
            lot: Link::null(),
            zone_and_kind: Counter::new(0),
            branches: [Link::null(), Link::null()],
            was_evicted: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn zone_and_kind(&self) -> ZoneAndKind {
        ZoneAndKind(self.zone_and_kind.read() as u32)
    }

    /// For an owner in a parcel's round, which the caller has pinned: its thread's meter.
    pub(crate) fn lot_meter(&self) -> Option<&'static LotMeter> {
        Some(self.lot.get()?.meter.get()?)
    }

    /// For a round: the root of a search tree of the owners that were opened in it.
    pub(crate) fn members(&self) -> &Link<Owner> {
        &self.branches[0]
    }
}

impl Owner {
    #[inline]
    pub(crate) fn tag(&self) -> Tag {
        Tag::scoped(self.number)
    }
}

impl Branches for Owner {
    #[inline]
    fn branches(&self) -> &[Link<Self>; 2] {
        &self.branches
    }
}

pub(crate) struct LotRecord {
    pub(crate) lot: Lot,
    /// Set while the owner is among its round's members, and used only under a pin of that round.
    pub(crate) meter: Link<Entry<LotMeter>>,
    /// The lot's parcel. It is empty in a round's own lot, since the parcel has a reference to
    /// that.
    pub(crate) parcel: Link<Parcel>,
}

pub(crate) struct ParcelRecord {
    /// Counts the parcel's handles and guards.
    pub(crate) handles: RefCount,
    /// One for all the handles, and one for each lot that leads here.
    pub(crate) refs: RefCount,
    /// The present *round*, which is the time since the last adoption. It is stored as an owner
    /// that no tag names: its zone and scope are the adopter's, and its lot has the adopted blocks.
    pub(crate) round: Link<Owner>,
    /// All lots' bytes, as far as they are booked. Relaxed: it orders nothing.
    pub(crate) bytes: AtomicI64,
}
