//! Scopes: what one piece of work did.

use crate::handles::guard::Guard;
use crate::ledger::Scope;
use crate::ledger::ScopeStats;
use crate::runtime::{self, Context, Hold};
use std::fmt;

/// Runs `f` in a new scope, and returns the scope's figures with the result.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let (_kept, stats) = heapzones::measure(|| {
///     let scratch = vec![1u8; 1000];
///     scratch[..10].to_vec()
/// });
/// assert_eq!((stats.current, stats.max), (10, 1010));
/// # }
/// ```
pub fn measure<R>(f: impl FnOnce() -> R) -> (R, ScopeStats) {
    let scope = StatsScope::new();
    (scope.run(f), scope.stats())
}

/// An unnamed, short-lived account: a request, a query, a test. It is independent of zones.
///
/// Clones are one scope. Its record is reused once it has no handle or guard.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let request = heapzones::StatsScope::new();
/// let answer = request.run(|| vec![1u8; 300]);
/// assert_eq!(request.stats().current, 300);
/// drop(answer);
/// assert_eq!((request.stats().current, request.stats().max), (0, 300));
/// # }
/// ```
pub struct StatsScope(pub(crate) &'static Scope);

static_assertions::assert_impl_all!(StatsScope: Send, Sync, std::panic::UnwindSafe);

impl StatsScope {
    /// A child of the thread's current scope, if it has one. What is charged to a scope is charged
    /// to its ancestors too.
    pub fn new() -> Self {
        Self(runtime::or_abort(runtime::with_writer(|writer| writer.add_scope(writer.scope()))))
    }

    /// A scope with no parent.
    pub fn detached() -> Self {
        Self(runtime::or_abort(runtime::with_writer(|writer| writer.add_scope(None))))
    }

    /// Another handle of a scope that something else holds.
    pub(crate) fn retained(scope: &'static Scope) -> Self {
        scope.retain();
        Self(scope)
    }

    /// Makes this the thread's current scope until the guard is dropped. The guard keeps the scope
    /// alive.
    pub fn enter(&self) -> Guard {
        enter(Hold::owned(self.0))
    }

    /// [`Self::enter`], for a guard that is dropped before this handle.
    pub(crate) fn enter_briefly(&self) -> Guard {
        enter(Hold::lent(self.0))
    }

    /// Runs `f` in this scope.
    pub fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter_briefly();
        f()
    }

    /// The figures of this scope with all its descendants, on all threads.
    pub fn stats(&self) -> ScopeStats {
        self.0.stats()
    }
}

fn enter(hold: Hold) -> Guard {
    Guard::new(runtime::enter(Context { scope: Some(Some(hold)), ..Context::default() }))
}

impl Default for StatsScope {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for StatsScope {
    fn clone(&self) -> Self {
        Self::retained(self.0)
    }
}

impl Drop for StatsScope {
    fn drop(&mut self) {
        self.0.release();
    }
}

impl fmt::Debug for StatsScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StatsScope").field(&self.stats()).finish()
    }
}
