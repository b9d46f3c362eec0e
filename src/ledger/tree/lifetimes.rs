//! How scopes, parcels and owners begin and end. Nothing here takes a lock or waits.
//!
//! A scope is *retired* when its last handle goes, or if it has a budget, when that of its last
//! descendant does. Its node stays as a signpost to its ancestors, and whoever passes a retired node
//! shortens the way for the next.

use super::records::{
    LotRecord, Node, NodeRecord, Owner, OwnerRecord, Parcel, ParcelRecord, Scope, ScopeCounters,
    ScopeCountersRecord, ScopeRecord,
};
use crate::ledger::base::limits::UNLIMITED;
use crate::ledger::base::memory::{Memory, NoMemory};
use crate::ledger::base::refs::{Refs, pin};
use crate::ledger::base::search::{insert, search};
use crate::ledger::base::slab::{Slab, Stash};
use crate::ledger::base::tag::ZoneAndKind;
use crate::ledger::base::word::{Link, same};
use crate::ledger::counters::batch::Batch;
use crate::ledger::counters::lot::Lot;
use crate::sync::{AtomicI64, Ordering, constructor, sized};

/// The references that a search tree has to an owner. Blocks may be freed before their thread has
/// added them to the count, so it takes more than one.
pub(crate) const IN_TREE: i64 = 1 << 61;

/// A node's `living` once it has also been taken out of its parent's.
const ENDED: i64 = -1;

const FEW: usize = sized(4, 1);
const MANY: usize = sized(128, 1);

pub(crate) struct Slabs {
    /// Unnamed and named ones apart, so that listing the named takes no time for the others.
    scopes: [Slab<ScopeRecord, FEW>; 2],
    counters: Slab<ScopeCountersRecord, FEW>,
    nodes: Slab<NodeRecord, MANY>,
    pub(crate) owners: Slab<OwnerRecord, MANY>,
    /// Apart from the owners, so that no garbled tag can name one.
    rounds: Slab<OwnerRecord, FEW>,
    lots: Slab<LotRecord, FEW>,
    parcels: Slab<ParcelRecord, FEW>,
}

impl Slabs {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                scopes: [Slab::new(), Slab::new()],
                counters: Slab::new(),
                nodes: Slab::new(),
                owners: Slab::new(),
                rounds: Slab::new(),
                lots: Slab::new(),
                parcels: Slab::new(),
            }
        }
    }

    /// Spare records too.
    pub(crate) fn all_scopes(&self) -> impl Iterator<Item = &'static Scope> {
        self.scopes.iter().flat_map(Slab::iter)
    }

    /// How many records are neither spare nor in a thread's stash. No thread may be at work.
    #[cfg(test)]
    #[allow(dead_code, reason = "the histories and the models compile this file in, and call it")]
    pub(crate) fn in_use(&self) -> usize {
        let scopes = self.scopes[0].in_use()
            + self.scopes[1].in_use()
            + self.counters.in_use()
            + self.nodes.in_use();
        scopes
            + self.owners.in_use()
            + self.rounds.in_use()
            + self.lots.in_use()
            + self.parcels.in_use()
    }

    /// Each named scope that has a handle, with one more for the caller.
    pub(crate) fn named_scopes(&self) -> impl Iterator<Item = &'static Scope> {
        self.scopes[1].iter().filter(|scope| scope.handles.try_add())
    }
}

#[derive(Default)]
struct Stashes {
    scopes: [Stash<ScopeRecord>; 2],
    counters: Stash<ScopeCountersRecord>,
    nodes: Stash<NodeRecord>,
    owners: Stash<OwnerRecord>,
    rounds: Stash<OwnerRecord>,
    lots: Stash<LotRecord>,
    parcels: Stash<ParcelRecord>,
}

/// One thread's means of making records and of letting go of them.
pub(crate) struct Records {
    pub(crate) slabs: &'static Slabs,
    pub(crate) memory: &'static Memory,
    spare: Stashes,
}

impl Records {
    pub(crate) fn new(slabs: &'static Slabs, memory: &'static Memory) -> Self {
        Self { slabs, memory, spare: Stashes::default() }
    }

    /// Leaves the thread's spare records to others.
    pub(crate) fn give_all(&mut self) {
        let Self { slabs, spare, .. } = self;
        slabs.scopes.iter().zip(&mut spare.scopes).for_each(|(slab, stash)| slab.give_all(stash));
        slabs.counters.give_all(&mut spare.counters);
        slabs.nodes.give_all(&mut spare.nodes);
        slabs.owners.give_all(&mut spare.owners);
        slabs.rounds.give_all(&mut spare.rounds);
        slabs.lots.give_all(&mut spare.lots);
        slabs.parcels.give_all(&mut spare.parcels);
    }
}

/// Scopes.
impl Records {
    /// A scope with one handle, which `annotate` sees before any other thread. The caller holds
    /// `parent`.
    #[inline]
    pub(crate) fn add_scope(
        &mut self,
        parent: Option<&'static Scope>,
        is_named: bool,
        annotate: impl FnOnce(&Scope),
    ) -> Result<&'static Scope, NoMemory> {
        let (slabs, spare, class) = (self.slabs, &mut self.spare, usize::from(is_named));
        let node = slabs.nodes.take(&mut spare.nodes, self.memory, NodeRecord::new)?;
        let scope = slabs.scopes[class]
            .take(&mut spare.scopes[class], self.memory, || ScopeRecord::new(is_named));
        let scope = scope.inspect_err(|_| slabs.nodes.give(&mut spare.nodes, node))?;

        scope.owned.reset();
        scope.net.reset();
        scope.arenas.iter().for_each(|rise| rise.reset());
        scope.is_crowded.store(false, Ordering::Relaxed);
        scope.depth.set(parent.map_or(0, |parent| parent.depth.read()) + 1);
        scope.node.set(Some(node));
        annotate(scope);
        let above = parent.and_then(|parent| parent.node.get());
        if let Some(above) = above {
            above.refs.add(1);
            above.living.add(1);
        }
        node.parent.set(above);
        node.living.set(1);
        node.refs.set(1);
        scope.users.set(1);
        node.scope.set(Some(scope));
        scope.handles.set(1);
        Ok(scope)
    }

    /// Follows the release of a scope's last handle.
    pub(crate) fn end_scope(&mut self, scope: &'static Scope) {
        let Some(node) = scope.node.get() else { return };
        self.shorten(&node.parent, Some(node));
        if node.living.get() > 1 && scope.owned.lowest_limit() == UNLIMITED {
            node.refs.add(1);
            self.retire(node);
            self.stop_living(node);
            self.release_node(node);
        } else {
            self.stop_living(node);
        }
    }

    /// Takes one from `living`, and ends each node that this leaves with none.
    fn stop_living(&mut self, node: &'static Node) {
        let mut ending = Some(node).filter(|node| node.living.release(1));
        let mut pinned = None;
        while let Some(node) = ending {
            // Nobody changes the link while `living` is zero, so this is the parent that counts it.
            ending = node.parent.get().filter(|parent| parent.living.release(1));
            ending.inspect(|parent| parent.refs.add(1));
            node.living.set(ENDED);
            self.retire(node);
            std::mem::replace(&mut pinned, ending).inspect(|node| self.release_node(node));
        }
    }

    fn retire(&mut self, node: &'static Node) {
        if let Some(scope) = node.scope.get() {
            node.scope.set(None);
            self.release_tree(&scope.owners);
            self.unpin_scope(scope);
        }
    }

    /// The nearest scope that is not retired, from an owner's link or that of the node `child`. It is
    /// kept until [`Self::unpin_scope`].
    pub(crate) fn pin_scope(
        &mut self,
        mut link: &'static Link<Node>,
        mut child: Option<&'static Node>,
    ) -> Option<&'static Scope> {
        // Most links lead straight to it. A link never comes back to a node, so if it is the same
        // afterwards, it has kept that node all the while.
        let node = link.get()?;
        if let Some(scope) = self.pin_scope_of(node) {
            if same(link.get(), Some(node)) {
                return Some(scope);
            }
            self.unpin_scope(scope);
        }
        let (mut next, mut passed, mut found) = (self.pin_node(link), None, None);
        while let Some(node) = next.take() {
            found = self.pin_scope_of(node);
            if found.is_none() {
                next = self.pin_node(&node.parent);
                self.skip(link, child, node, next);
            }
            (link, child) = (&node.parent, Some(node));
            passed.replace(node).inspect(|node| self.release_node(node));
        }
        passed.inspect(|node| self.release_node(node));
        found
    }

    /// Moves a link past a retired node, so that this can be reused.
    #[inline]
    fn shorten(&mut self, link: &'static Link<Node>, child: Option<&'static Node>) {
        if link.get().is_some_and(|node| node.scope.get().is_none()) {
            self.pin_scope(link, child).inspect(|scope| self.unpin_scope(scope));
        }
    }

    /// Tries to move a link from a retired node to its parent, both of which the caller has pinned.
    fn skip(
        &mut self,
        link: &Link<Node>,
        child: Option<&'static Node>,
        from: &'static Node,
        to: Option<&'static Node>,
    ) {
        // A living child counts in its parent, and that must move with the link.
        let living = child.filter(|child| child.living.try_add());
        let may_move = match living {
            Some(_) => to.is_none_or(|to| to.living.try_add()),
            None => child.is_none_or(|child| child.living.get() == ENDED),
        };
        if may_move {
            to.inspect(|to| to.refs.add(1));
            if let Some(left) = if link.replace(Some(from), to) { Some(from) } else { to } {
                living.inspect(|_| self.stop_living(left));
                self.release_node(left);
            }
        }
        living.inspect(|child| self.stop_living(child));
    }

    #[inline]
    fn pin_scope_of(&mut self, node: &Node) -> Option<&'static Scope> {
        pin(&node.scope, |scope| &scope.users, |scope| self.unpin_scope(scope))
    }

    #[inline]
    pub(crate) fn unpin_scope(&mut self, scope: &'static Scope) {
        if !scope.users.release(1) {
            return;
        }
        let mut next = scope.counters.get();
        scope.counters.set(None);
        while let Some(counters) = next {
            next = counters.listing.next.get();
            self.slabs.counters.give(&mut self.spare.counters, counters);
        }
        scope.node.get().inspect(|node| self.release_node(node));
        let class = usize::from(scope.is_named);
        self.slabs.scopes[class].give(&mut self.spare.scopes[class], scope);
    }

    /// New counters that `batch` holds, for a scope that the caller has pinned.
    #[inline]
    pub(crate) fn add_counters(
        &mut self,
        scope: &'static Scope,
        batch: &'static Batch,
    ) -> Result<&'static ScopeCounters, NoMemory> {
        let make = || ScopeCountersRecord::new(scope);
        let counters = self.slabs.counters.take(&mut self.spare.counters, self.memory, make)?;
        let depth = scope.depth.read() as u32;
        for (balance, account) in [(&counters.owned, &scope.owned), (&counters.net, &scope.net)] {
            balance.reset(account, depth);
            balance.batch.set(Some(batch));
        }
        counters.scope.set(scope);
        counters.listing.holder.set(Some(batch));
        scope.counters.push(counters, &counters.listing.next);
        if counters.listing.next.get().is_some() {
            scope.owned.add_part();
        }
        Ok(counters)
    }

    fn pin_node(&mut self, link: &Link<Node>) -> Option<&'static Node> {
        pin(link, |node| &node.refs, |node| self.release_node(node))
    }

    fn release_node(&mut self, node: &'static Node) {
        let mut next = Some(node);
        while let Some(node) = next.filter(|node| node.refs.release(1)) {
            next = node.parent.get();
            self.slabs.nodes.give(&mut self.spare.nodes, node);
        }
    }
}

/// Owners. The caller holds the scope and the parcel that it names.
impl Records {
    /// A scope's owner for a zone and a kind.
    #[inline(always)]
    pub(crate) fn owner_in_scope(
        &mut self,
        scope: &'static Scope,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let is_wanted = |owner: &Owner| owner.zone_and_kind() == pair;
        search(&scope.owners, pair.0.into(), is_wanted)
            .or_else(|_| self.add_owner_in_scope(scope, pair))
    }

    #[inline(never)]
    fn add_owner_in_scope(
        &mut self,
        scope: &'static Scope,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let (new, is_wanted) =
            (self.add_owner(Some(scope), pair)?, |it: &Owner| it.zone_and_kind() == pair);
        Ok(self.kept(new, insert(&scope.owners, pair.0.into(), is_wanted, new)))
    }

    /// One thread's owner in a parcel's round, which the caller has pinned.
    pub(crate) fn owner_in_parcel(
        &mut self,
        (parcel, round): (&'static Parcel, &'static Owner),
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
        batch: &'static Batch,
    ) -> Result<&'static Owner, NoMemory> {
        let node = scope.and_then(|scope| scope.node.get());
        let key = u64::from(pair.0) | node.map_or(0, |node| u64::from(node.number) << 32);
        let is_wanted = |owner: &Owner| {
            let thread = owner.lot.get().and_then(|lot| lot.lot.batch.get());
            owner.zone_and_kind() == pair
                && same(owner.node.get(), node)
                && same(thread, Some(batch))
        };
        search(round.members(), key, is_wanted).or_else(|_| {
            let new = self.add_owner(scope, pair)?;
            self.add_lot(new, Some((parcel, batch)))
                .inspect_err(|_| self.release_owner(new, IN_TREE))?;
            Ok(self.kept(new, insert(round.members(), key, is_wanted, new)))
        })
    }

    fn kept(&mut self, new: &'static Owner, found: &'static Owner) -> &'static Owner {
        if !std::ptr::eq(new, found) {
            self.release_owner(new, IN_TREE);
        }
        found
    }

    fn add_owner(
        &mut self,
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let owner =
            self.slabs.owners.take(&mut self.spare.owners, self.memory, OwnerRecord::new)?;
        Self::open(owner, scope, pair, IN_TREE);
        Ok(owner)
    }

    fn open(owner: &Owner, scope: Option<&'static Scope>, pair: ZoneAndKind, refs: i64) {
        owner.node.set(scope.and_then(|scope| scope.node.get()).inspect(|node| node.refs.add(1)));
        owner.zone_and_kind.set(pair.0.into());
        owner.was_put_out.store(false, Ordering::Relaxed);
        owner.refs.set(refs);
    }

    fn add_lot(
        &mut self,
        owner: &Owner,
        opener: Option<(&'static Parcel, &'static Batch)>,
    ) -> Result<(), NoMemory> {
        let make = || LotRecord { lot: Lot::new(), parcel: Link::null() };
        let lot = self.slabs.lots.take(&mut self.spare.lots, self.memory, make)?;
        let (parcel, batch) = opener.unzip();
        lot.lot.reset(batch);
        lot.parcel.set(parcel.inspect(|parcel| parcel.refs.add(1)));
        owner.lot.set(Some(lot));
        Ok(())
    }

    /// Empties a search tree that nobody can search any more.
    fn release_tree(&mut self, link: &Link<Owner>) {
        let Some(owner) = link.get() else { return };
        link.set(None);
        owner.branches.iter().for_each(|branch| self.release_tree(branch));
        if owner.refs.get() > IN_TREE {
            self.shorten(&owner.node, None);
        }
        self.release_owner(owner, IN_TREE);
    }

    #[inline]
    pub(crate) fn release_owner(&mut self, owner: &'static Owner, refs: i64) {
        if owner.refs.release(refs) {
            self.close(owner);
            self.slabs.owners.give(&mut self.spare.owners, owner);
        }
    }

    fn close(&mut self, owner: &Owner) {
        // A swap, since a thread that came by a garbled tag may be shortening the link.
        if owner.node.get().is_some() {
            owner.node.swap(None).inspect(|node| self.release_node(node));
        }
        if let Some(lot) = owner.lot.get() {
            owner.lot.set(None);
            lot.parcel.get().inspect(|parcel| self.release_parcel(parcel));
            self.slabs.lots.give(&mut self.spare.lots, lot);
        }
    }
}

/// Parcels.
impl Records {
    /// A parcel with one handle.
    pub(crate) fn add_parcel(&mut self) -> Result<&'static Parcel, NoMemory> {
        let make = || ParcelRecord {
            handles: Refs::new(),
            refs: Refs::new(),
            round: Link::null(),
            bytes: AtomicI64::new(0),
        };
        let round = self.add_round(None, ZoneAndKind(0))?;
        let parcel = self.slabs.parcels.take(&mut self.spare.parcels, self.memory, make);
        let parcel = parcel.inspect_err(|_| self.release_round(round))?;
        parcel.bytes.store(0, Ordering::Relaxed);
        parcel.round.set(Some(round));
        parcel.refs.set(1);
        parcel.handles.set(1);
        Ok(parcel)
    }

    /// Follows the release of a parcel's last handle. Its round stays, for the blocks that it holds.
    pub(crate) fn end_parcel(&mut self, parcel: &'static Parcel) {
        parcel.round.get().inspect(|round| self.release_tree(round.members()));
        self.release_parcel(parcel);
    }

    fn release_parcel(&mut self, parcel: &'static Parcel) {
        if parcel.refs.release(1) {
            parcel.round.swap(None).inspect(|round| self.release_round(round));
            self.slabs.parcels.give(&mut self.spare.parcels, parcel);
        }
    }

    /// A round with one reference, whose blocks this zone and scope hold.
    pub(crate) fn add_round(
        &mut self,
        scope: Option<&'static Scope>,
        pair: ZoneAndKind,
    ) -> Result<&'static Owner, NoMemory> {
        let round =
            self.slabs.rounds.take(&mut self.spare.rounds, self.memory, OwnerRecord::new)?;
        Self::open(round, scope, pair, 1);
        self.add_lot(round, None).inspect_err(|_| self.release_round(round))?;
        Ok(round)
    }

    /// The present round, which is kept until [`Self::release_round`].
    pub(crate) fn pin_round(&mut self, parcel: &Parcel) -> Option<&'static Owner> {
        pin(&parcel.round, |round| &round.refs, |round| self.release_round(round))
    }

    pub(crate) fn release_round(&mut self, round: &'static Owner) {
        if round.refs.release(1) {
            self.release_tree(round.members());
            self.close(round);
            self.slabs.rounds.give(&mut self.spare.rounds, round);
        }
    }
}
