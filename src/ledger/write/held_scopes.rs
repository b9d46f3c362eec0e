//! One thread's counters for scopes: taking them, entering them, and letting them go.
//!
//! ```text
//!         take: compare-and-swap of `holder`           enter
//! free ---------------------------------------> held <-------> entered
//!      <---------------------------------------        leave
//!         the last hold is released
//! ```
//!
//! Only the holder writes the counters. Giving them back releases and taking them acquires, so the
//! next holder goes on from the last one's figures. A thread holds them for as long as it has a use
//! for them, which is longer than a visit. So polling a task again writes nothing that is shared.

use crate::ledger::base::counter::{Link, same};
use crate::ledger::base::memory::NoMemory;
use crate::ledger::counters::batch::Batch;
use crate::ledger::counters::local::OtherThreads;
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::lifetimes::Records;
use crate::ledger::tree::records::{Node, Scope, ScopeCounters, outwards};
use crate::sync::{Ordering, fence};

type Counters = &'static ScopeCounters;

pub(super) struct HeldScopes {
    pub(super) records: Records,
    ledger: &'static Ledger,
    batch: &'static Batch,
}

/// The nearest scope along a link that is not retired.
enum Above {
    Nothing,
    /// The thread has counters for it, and they have got one more hold.
    Held(Counters),
    /// The thread has no counters for it, and has pinned it.
    Pinned(&'static Scope),
}

impl HeldScopes {
    pub(super) fn new(ledger: &'static Ledger, batch: &'static Batch) -> Self {
        Self { records: Records::new(&ledger.slabs, &ledger.memory), ledger, batch }
    }

    /// Holds the thread's counters for a scope that the caller has a handle of, taking some if need
    /// be. It first tries those that are `entered` or `cached`, which spares a search among all
    /// threads' counters.
    #[inline(always)]
    pub(super) fn hold_scope(
        &mut self,
        scope: &'static Scope,
        entered: Option<Counters>,
        cached: impl FnOnce() -> Option<Counters>,
    ) -> Result<Counters, NoMemory> {
        let is_of = |counters: &Counters| std::ptr::eq(counters.scope.get(), scope);
        if scope.counters.get().is_some()
            && let Some(counters) = entered
                .filter(is_of)
                .or_else(|| cached().filter(is_of))
                .or_else(|| self.find(scope))
        {
            return Ok(hold(counters));
        }
        scope.users.add(1);
        self.take_chain(scope)
    }

    /// Holds the counters for the nearest scope that an owner's link leads to.
    #[inline]
    pub(super) fn hold_nearest(
        &mut self,
        link: &'static Link<Node>,
    ) -> Result<Option<Counters>, NoMemory> {
        match self.above(link, None) {
            Above::Nothing => Ok(None),
            Above::Held(counters) => Ok(Some(counters)),
            Above::Pinned(scope) => self.take_chain(scope).map(Some),
        }
    }

    /// Gives up one hold, and gives the counters back if it was the last.
    #[inline]
    pub(super) fn release(&mut self, counters: Option<Counters>) {
        match counters {
            Some(counters) if counters.holds.get() > 1 => {
                counters.holds.set(counters.holds.get() - 1)
            }
            Some(counters) => self.give_back(counters),
            None => {}
        }
    }

    #[inline(never)]
    fn give_back(&mut self, counters: Counters) {
        let mut next = Some(counters);
        while let Some(counters) = next.filter(|counters| counters.holds.get() == 1) {
            debug_assert!(!counters.owned.meter.is_running());
            let scope = counters.scope.get();
            next = counters.parent.get();
            counters.listing.holder.set(None);
            self.records.unpin_scope(scope);
        }
        next.inspect(|counters| counters.holds.set(counters.holds.get() - 1));
    }

    /// Brings the counters that are about to be entered up to date with other threads' visits.
    #[inline(always)]
    pub(super) fn prepare(&mut self, innermost: Counters) {
        for counters in outwards(Some(innermost)).take_while(|it| !it.owned.meter.is_running()) {
            let scope = counters.scope.get();
            let is_up_to_date = scope.is_concurrent.load(Ordering::Relaxed)
                || same(scope.last_inside.get(), Some(counters));
            if !(is_up_to_date && counters.was_entered.get()) {
                catch_up_with_others(self.ledger, counters, scope);
            }
        }
    }

    /// Unlinks the counters of retired scopes above `innermost`, as far as they are not entered.
    /// Otherwise they would pile up over a chain of scopes that never ends.
    #[inline]
    pub(super) fn drop_retired(&mut self, innermost: Counters) {
        let mut below = innermost;
        while let Some(parent) = below.parent.get().filter(|it| !it.owned.meter.is_running()) {
            if parent.scope.get().is_retired() {
                below.set_parent(parent.parent.get().map(hold));
                self.release(Some(parent));
            } else {
                below = parent;
            }
        }
    }

    /// The counters that this thread holds for a scope. If the scope is not pinned, its record may
    /// have been reused, and the caller must check.
    #[inline]
    fn find(&self, scope: &'static Scope) -> Option<Counters> {
        let is_held = |counters: &Counters| same(counters.listing.holder.get(), Some(self.batch));
        scope.counters().find(is_held)
    }

    #[inline]
    fn above(&mut self, link: &'static Link<Node>, child: Option<&'static Node>) -> Above {
        // Counters that are held keep their scope and its node, so this needs no shared write.
        let Some(node) = link.get() else { return Above::Nothing };
        if let Some(counters) = node.scope.get().and_then(|scope| self.find(scope))
            && same(counters.scope.get().node.get(), link.get())
        {
            return Above::Held(hold(counters));
        }
        let Some(scope) = self.records.pin_scope(link, child) else { return Above::Nothing };
        let Some(counters) = self.find(scope) else { return Above::Pinned(scope) };
        self.records.unpin_scope(scope);
        Above::Held(hold(counters))
    }

    /// Takes counters for a pinned scope, and for its ancestors as far as the thread holds none.
    #[inline(always)]
    fn take_chain(&mut self, scope: &'static Scope) -> Result<Counters, NoMemory> {
        let innermost = self.take(scope)?;
        if scope.node.get().is_some_and(|node| node.parent.get().is_some()) {
            self.take_above(innermost)?;
        }
        Ok(innermost)
    }

    #[inline(never)]
    fn take_above(&mut self, innermost: Counters) -> Result<(), NoMemory> {
        let mut below = innermost;
        while let Some(node) = below.scope.get().node.get() {
            match self.above(&node.parent, Some(node)) {
                Above::Nothing => break,
                Above::Held(counters) => {
                    below.set_parent(Some(counters));
                    self.drop_retired(below);
                    break;
                }
                Above::Pinned(scope) => {
                    let counters = self.take(scope).inspect_err(|_| self.give_back(innermost))?;
                    below.set_parent(Some(counters));
                    below = counters;
                }
            }
        }
        Ok(())
    }

    /// Takes counters for a pinned scope, which then keep the pin: those that the thread had before,
    /// or any that are free, or new ones.
    #[inline(always)]
    fn take(&mut self, scope: &'static Scope) -> Result<Counters, NoMemory> {
        let batch = Some(self.batch);
        let was_ours = |counters: &Counters| same(counters.owned.batch.get(), batch);
        let try_take = |counters: &Counters| {
            counters.listing.holder.get().is_none() && counters.listing.holder.replace(None, batch)
        };
        let taken = scope.counters().filter(was_ours).find(try_take);
        let counters = match taken.or_else(|| scope.counters().find(try_take)) {
            Some(counters) => counters,
            None => self
                .records
                .add_counters(scope, self.batch)
                .inspect_err(|_| self.records.unpin_scope(scope))?,
        };
        if !was_ours(&counters) {
            // The bound allows one window for each thread, so the last holder's must not stay
            // unpublished too.
            counters.owned.reassign(self.batch);
            counters.net.reassign(self.batch);
        }
        counters.set_parent(None);
        counters.holds.set(1);
        counters.was_entered.set(false);
        Ok(counters)
    }
}

/// Adds a hold to counters that the thread holds.
#[inline(always)]
pub(super) fn hold(counters: Counters) -> Counters {
    counters.holds.set(counters.holds.get() + 1);
    counters
}

/// Reads what earlier threads left unpublished in a scope. That keeps the peaks exact for a task
/// that moves between threads, until two are inside at once.
#[inline(always)]
fn catch_up_with_others(ledger: &Ledger, counters: Counters, scope: &Scope) {
    if !counters.was_entered.get() {
        counters.was_entered.set(true);
        // Pairs with the fence in `Scope::set_budget`.
        fence(Ordering::SeqCst);
    }
    if scope.counters().nth(1).is_some() {
        look_at_others(ledger, counters, scope);
    }
    scope.last_inside.set(Some(counters));
}

#[inline(never)]
fn look_at_others(ledger: &Ledger, counters: Counters, scope: &Scope) {
    let (mut owned, mut net) = (OtherThreads::default(), OtherThreads::default());
    for other in scope.counters().filter(|&other| !std::ptr::eq(other, counters)) {
        // A thread that has stopped its meters by now is outside, whatever it is doing.
        let is_running = || other.owned.meter.is_running();
        if is_running()
            && !other.owned.batch.get().is_some_and(Batch::try_supersede)
            && is_running()
        {
            scope.is_concurrent.store(true, Ordering::Relaxed);
            owned.add_published(&other.owned);
            net.add_published(&other.net);
        } else {
            owned.add_whole(&other.owned);
            net.add_whole(&other.net);
        }
    }
    // The exact allocator publishes every event at once, so any tolerance would only hide a change.
    let (owned, net) = if ledger.is_exact() { Default::default() } else { (owned, net) };
    counters.owned.refresh_others(owned);
    counters.net.refresh_others(net);
}
