//! Carrying a thread's zone, scope and kind to another thread.

use crate::handles::guard::Guard;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::ledger::{KindId, Scope};
use crate::runtime::{self, Context, Hold};
use std::fmt;

/// A zone, a scope and a kind, to be entered elsewhere. A new thread starts in the root with no
/// scope and no kind.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let index = heapzones::Zone::named("index");
/// let context = index.run(heapzones::ZoneContext::current);
/// let worker = std::thread::spawn(move || context.run(|| vec![1u8; 500]));
/// let _shard = worker.join().unwrap();
/// assert_eq!(index.stats().current, 500);
/// # }
/// ```
#[derive(Clone)]
pub struct ZoneContext {
    zone: Zone,
    scope: Option<StatsScope>,
    kind: KindId,
}

static_assertions::assert_impl_all!(ZoneContext: Send, Sync);

impl ZoneContext {
    /// This thread's zone, scope and kind. The context keeps the scope alive.
    pub fn current() -> Self {
        runtime::with_writer(|writer| Self {
            zone: Zone::of(writer.cell().zone),
            scope: writer.scope().map(StatsScope::retained),
            kind: writer.kind(),
        })
    }

    /// Sets the thread's zone, scope and kind, also to none, until the guard is dropped.
    pub fn enter(&self) -> Guard {
        self.enter_with(Hold::owned)
    }

    /// [`Self::enter`], for a guard that is dropped before this context.
    pub(crate) fn enter_briefly(&self) -> Guard {
        self.enter_with(Hold::lent)
    }

    /// Runs `f` in this context.
    pub fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter_briefly();
        f()
    }

    fn enter_with(&self, hold: fn(&'static Scope) -> Hold) -> Guard {
        let scope = self.scope.as_ref().map(|scope| hold(scope.0));
        Guard::new(runtime::enter(Context {
            zone: Some(self.zone.record()),
            scope: Some(scope),
            kind: Some(self.kind),
        }))
    }
}

impl fmt::Debug for ZoneContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZoneContext")
            .field("zone", &self.zone)
            .field("scope", &self.scope)
            .field("kind", &runtime::kind_by_id(self.kind).map(|kind| kind.name))
            .finish()
    }
}
