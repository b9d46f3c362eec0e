//! Scopes: what one piece of work did.

use crate::handles::guard::Guard;
use crate::handles::zone::child_path;
use crate::ledger::ScopeStats;
use crate::runtime::run_note::RunNote;
use crate::runtime::{self, Context, ScopeHandle, ScopeName};
use std::fmt;
use std::sync::Arc;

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
    let scope = (!runtime::is_idle()).then(StatsScope::new);
    let guard = scope.as_ref().map(StatsScope::enter_briefly);
    let result = f();
    drop(guard);
    (result, scope.map_or_else(ScopeStats::default, StatsScope::into_stats))
}

/// An account for one piece of work: a request, a query, a tenant, a test. It is independent of zones.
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
pub struct StatsScope(pub(crate) ScopeHandle);

impl Clone for StatsScope {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

static_assertions::assert_impl_all!(StatsScope: Send, Sync, std::panic::UnwindSafe);

impl StatsScope {
    /// A child of the thread's current scope, if it has one. What is charged to a scope is charged
    /// to its ancestors too.
    ///
    /// Scopes nest 256 deep. Past that a new one becomes a sibling of the current one, unless that has
    /// a budget.
    pub fn new() -> Self {
        Self(ScopeHandle::new(false, None, None))
    }

    /// A scope with no parent.
    pub fn detached() -> Self {
        Self(ScopeHandle::new(true, None, None))
    }

    /// As [`new`](Self::new), with a name. It is in [`Snapshot::scopes`](crate::Snapshot::scopes)
    /// for as long as it has a handle.
    ///
    /// Its path is the names of its named ancestors and its own, spelled as a zone's is and with the
    /// same limits of depth and length. Two scopes may have the same path.
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let tenant = heapzones::StatsScope::named("acme");
    /// let _rows = tenant.run(|| vec![1u8; 500]);
    ///
    /// let listed = &heapzones::snapshot().scopes[0];
    /// assert_eq!((listed.path.as_str(), listed.stats.current), ("/acme", 500));
    /// # }
    /// ```
    pub fn named(name: &str) -> Self {
        let outer =
            runtime::with_writer(|writer| writer.place().scope.and_then(ScopeName::nearest));
        let (path, depth) = outer.as_ref().map_or(("/", 0), |outer| (&outer.path, outer.depth));
        let name = runtime::library(|| {
            let path = runtime::name_at(depth, name)
                .map_or_else(|| path.to_owned(), |name| child_path(path, name));
            Arc::new(ScopeName { path, depth: depth.saturating_add(1) })
        });
        Self(ScopeHandle::new(false, Some(name), None))
    }

    /// A child of `parent`, wherever the thread is.
    pub(crate) fn child_of(parent: Option<&Self>) -> Self {
        Self(ScopeHandle::child_of(parent.map(|parent| &parent.0)))
    }

    /// Whether both are handles of one scope.
    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.record(), other.0.record())
    }

    /// As [`new`](Self::new), for a run of a phase.
    pub(crate) fn for_run(run: Arc<RunNote>) -> Self {
        Self(ScopeHandle::new(false, None, Some(run)))
    }

    /// Makes this the thread's current scope until the guard is dropped. The guard keeps the scope
    /// alive.
    #[inline]
    pub fn enter(&self) -> Guard {
        self.enter_with(true)
    }

    /// [`Self::enter`], for a guard that is dropped before this handle.
    #[inline]
    pub(crate) fn enter_briefly(&self) -> Guard {
        self.enter_with(false)
    }

    #[inline(never)]
    fn enter_with(&self, is_owned: bool) -> Guard {
        let scope = Some(Some(self.0.hold(is_owned)));
        Guard::new(runtime::enter(Context { scope, ..Context::default() }))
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

    /// One call, which writes the figures straight to their place.
    #[inline(never)]
    fn into_stats(self) -> ScopeStats {
        self.0.stats()
    }
}

/// The thread's current scope.
pub(crate) fn current_scope() -> Option<StatsScope> {
    ScopeHandle::current().map(StatsScope)
}

/// The nearest run that the thread's current scope is in.
pub(crate) fn current_run() -> Option<Arc<RunNote>> {
    ScopeHandle::current_run()
}

impl Default for StatsScope {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for StatsScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StatsScope").field(&self.stats()).finish()
    }
}
