//! Carrying a thread's zone, scope, kind and parcel to another thread.

use crate::handles::guard::Guard;
use crate::handles::request::review::enforce;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::ledger::KindId;
use crate::runtime::{self, Context, ParcelHandle, ScopeHandle};
use std::fmt;

/// A zone, a scope, a kind and a parcel, to be entered elsewhere. A new thread starts in the root,
/// with none of the others.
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
    pub(super) scope: Option<StatsScope>,
    kind: KindId,
    parcel: Option<ParcelHandle>,
}

static_assertions::assert_impl_all!(ZoneContext: Send, Sync);

impl ZoneContext {
    /// This thread's zone, scope, kind and parcel. The context keeps the scope and the parcel alive.
    pub fn current() -> Self {
        let (zone, place) = runtime::with_writer(|writer| (writer.zone().zone, writer.place()));
        Self {
            zone: Zone::of(zone),
            scope: place.scope.map(|scope| StatsScope(ScopeHandle::another(scope))),
            kind: place.kind,
            parcel: place.parcel.map(ParcelHandle::another),
        }
    }

    /// Where a new thread starts.
    #[cfg_attr(not(feature = "rayon"), allow(dead_code))]
    pub(crate) fn nowhere() -> Self {
        Self { zone: Zone::root(), scope: None, kind: 0, parcel: None }
    }

    /// Sets the thread's zone, scope, kind and parcel, also to none, until the guard is dropped.
    pub fn enter(&self) -> Guard {
        self.enter_with(true)
    }

    /// [`Self::enter`], for a guard that is dropped before this context.
    pub(crate) fn enter_briefly(&self) -> Guard {
        self.enter_with(false)
    }

    /// Runs `f` in this context.
    pub fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter_briefly();
        f()
    }

    fn enter_with(&self, is_owned: bool) -> Guard {
        Guard::new(runtime::enter(Context {
            zone: Some(self.zone.record()),
            site: None,
            scope: Some(self.scope.as_ref().map(|scope| scope.0.hold(is_owned))),
            parcel: Some(self.parcel.as_ref().map(|parcel| parcel.hold(is_owned))),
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

/// Makes `f` run in the context of this call, wherever it is called. Write it where a closure is
/// handed to another thread. The result is `Send` and `'static` if `f` is.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let index = heapzones::Zone::named("index");
/// let work = index.run(|| heapzones::carry(|| vec![1u8; 500]));
/// let _shard = std::thread::spawn(work).join().unwrap();
/// assert_eq!(index.stats().current, 500);
/// # }
/// ```
pub fn carry<R>(f: impl FnOnce() -> R) -> impl FnOnce() -> R {
    let context = ZoneContext::current();
    move || {
        context.run(|| {
            let output = f();
            enforce();
            output
        })
    }
}
