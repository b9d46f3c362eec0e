//! How scopes begin and end.
//!
//! ```text
//!        last handle               last pin or hold               last link to the node
//! open ---------------> retired --------------------> only a node -----------------------> reused
//! ```
//!
//! A scope that has a budget, or is kept for its descendants, is retired only when those have lost
//! their handles too. A node's `live_count` tracks that.
//!
//! After retirement, frees of the scope's blocks count for its nearest ancestor that is not
//! retired. The node stays to lead there, and whoever passes a retired node moves the link past it,
//! as in path compression. So an endless chain of scopes takes bounded memory.
//!
//! Any thread may do any of this, without a lock. The thread whose release takes a count to zero
//! makes the transition, so each happens once. Links move by compare-and-swap, only ever towards
//! the root, and whoever follows one pins the target and then checks the link again.

use super::Records;
use crate::ledger::base::counter::{Link, same};
use crate::ledger::base::memory::NoMemory;
use crate::ledger::base::ref_count::pin;
use crate::ledger::counters::batch::Batch;
use crate::ledger::tree::records::{
    Node, NodeRecord, Scope, ScopeCounters, ScopeCountersRecord, ScopeRecord,
};
use crate::sync::Ordering;

/// A node's `live_count` once it has also been subtracted from its parent's.
const ENDED: i64 = -1;

impl Records {
    /// Makes a scope, which no other thread finds before [`ScopeRecord::open`]. The caller holds
    /// `parent`.
    #[inline(always)]
    pub(crate) fn add_scope(
        &mut self,
        parent: Option<&'static Scope>,
        is_listed: bool,
    ) -> Result<&'static Scope, NoMemory> {
        let (slabs, spare, class) = (self.slabs, &mut self.spare, usize::from(is_listed));
        let node = slabs.nodes.take(&mut spare.nodes, self.memory, NodeRecord::new)?;
        let scope = slabs.scopes[class]
            .take(&mut spare.scopes[class], self.memory, || ScopeRecord::new(is_listed));
        let scope = scope.inspect_err(|_| slabs.nodes.give(&mut spare.nodes, node))?;

        scope.owned.reset();
        scope.net.reset_figures();
        scope.arenas.iter().for_each(|rise| rise.reset());
        scope.is_concurrent.store(false, Ordering::Relaxed);
        scope.is_kept.store(false, Ordering::Relaxed);
        scope.depth.set(parent.map_or(0, |parent| parent.depth.read()) + 1);
        scope.node.set(Some(node));
        let above = parent.and_then(|parent| parent.node.get());
        if let Some(above) = above {
            above.refs.add(1);
            above.live_count.add(1);
        }
        node.parent.set(above);
        node.live_count.set(1);
        node.refs.set(1);
        scope.users.set(1);
        node.scope.set(Some(scope));
        Ok(scope)
    }

    /// Retires a scope whose last handle has gone, or leaves that to its last descendant.
    #[inline(always)]
    pub(crate) fn end_scope(&mut self, scope: &'static Scope) {
        let Some(node) = scope.node.get() else { return };
        self.shorten(&node.parent, Some(node));
        if node.live_count.get() > 1 && !scope.waits_for_descendants() {
            self.end_before_children(node);
        } else {
            self.release_live_count(node);
        }
    }

    #[inline(never)]
    fn end_before_children(&mut self, node: &'static Node) {
        node.refs.add(1);
        self.retire(node);
        self.release_live_count(node);
        self.release_node(node);
    }

    /// Takes one from a node's `live_count`, and retires each scope upwards that this leaves with
    /// none.
    fn release_live_count(&mut self, node: &'static Node) {
        let mut ending = Some(node).filter(|node| node.live_count.release(1));
        let mut pinned = None;
        while let Some(node) = ending {
            // Nobody changes the link while `live_count` is zero, so this is the parent that counts it.
            ending = node.parent.get().filter(|parent| parent.live_count.release(1));
            ending.inspect(|parent| parent.refs.add(1));
            node.live_count.set(ENDED);
            self.retire(node);
            std::mem::replace(&mut pinned, ending).inspect(|node| self.release_node(node));
        }
    }

    /// Retires a node's scope, unless that has been done. Owners that outlive it are linked to the
    /// node's parent.
    #[inline(always)]
    fn retire(&mut self, node: &'static Node) {
        if let Some(scope) = node.scope.get() {
            node.scope.set(None);
            self.release_tree(
                &scope.owners,
                #[inline(always)]
                move |records, link| {
                    let parent = records.pin_node(&node.parent);
                    records.skip(link, None, node, parent);
                    parent.inspect(|parent| records.release_node(parent));
                },
            );
            self.unpin_scope(scope);
        }
    }

    /// Pins the nearest scope that is not retired, until [`Self::unpin_scope`]. `link` is an
    /// owner's, or else that of the node `child`.
    pub(crate) fn pin_scope(
        &mut self,
        mut link: &'static Link<Node>,
        mut child: Option<&'static Node>,
    ) -> Option<&'static Scope> {
        // Most links lead straight to such a scope. A link never returns to a node, so if it is the
        // same afterwards, it has kept that node all the while.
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

    /// Moves a link past a retired node, so that the node can be reused.
    #[inline]
    pub(super) fn shorten(&mut self, link: &'static Link<Node>, child: Option<&'static Node>) {
        if link.get().is_some_and(|node| node.scope.get().is_none()) {
            self.pin_scope(link, child).inspect(|scope| self.unpin_scope(scope));
        }
    }

    /// Tries to move a link from a retired node to its parent, both of which the caller has pinned.
    #[inline]
    fn skip(
        &mut self,
        link: &Link<Node>,
        child: Option<&'static Node>,
        from: &'static Node,
        to: Option<&'static Node>,
    ) {
        // A living child counts in its parent, and that must move with the link.
        let live_count = child.filter(|child| child.live_count.try_add());
        let may_move = match live_count {
            Some(_) => to.is_none_or(|to| to.live_count.try_add()),
            None => child.is_none_or(|child| child.live_count.get() == ENDED),
        };
        if may_move {
            to.inspect(|to| to.refs.add(1));
            if let Some(left) = if link.replace(Some(from), to) { Some(from) } else { to } {
                live_count.inspect(|_| self.release_live_count(left));
                self.release_node(left);
            }
        }
        live_count.inspect(|child| self.release_live_count(child));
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
        let class = usize::from(scope.is_listed);
        self.slabs.scopes[class].give(&mut self.spare.scopes[class], scope);
    }

    /// Adds counters to a scope that the caller has pinned, held by the thread that has `batch`.
    #[inline(always)]
    pub(crate) fn add_counters(
        &mut self,
        scope: &'static Scope,
        batch: &'static Batch,
    ) -> Result<&'static ScopeCounters, NoMemory> {
        let make = || ScopeCountersRecord::new(scope);
        let counters = self.slabs.counters.take(&mut self.spare.counters, self.memory, make)?;
        for (balance, account) in [(&counters.owned, &scope.owned), (&counters.net, &scope.net)] {
            balance.reset(account);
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

    #[inline]
    fn pin_node(&mut self, link: &Link<Node>) -> Option<&'static Node> {
        pin(link, |node| &node.refs, |node| self.release_node(node))
    }

    pub(super) fn release_node(&mut self, node: &'static Node) {
        let mut next = Some(node);
        while let Some(node) = next.filter(|node| node.refs.release(1)) {
            next = node.parent.get();
            self.slabs.nodes.give(&mut self.spare.nodes, node);
        }
    }
}
