//! Parcels: handing memory over to whoever holds it now.

use crate::handles::guard::Guard;
use crate::runtime::{self, Context, ParcelHandle};
use std::fmt;

/// A group of blocks that another zone and scope can take over in one step, however many there are.
///
/// The blocks are charged as usual until [`adopt`](Self::adopt) is called. Clones are one parcel. When
/// the last goes, the blocks stay where they are.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// use heapzones::{Parcel, Zone};
///
/// let (parse, cache) = (Zone::named("parse"), Zone::named("cache"));
/// let parcel = Parcel::new();
/// let _rows = parse.run(|| parcel.run(|| vec![1u8; 5000]));
///
/// cache.run(|| parcel.adopt());
/// assert_eq!((parse.stats().current, cache.stats().current), (0, 5000));
/// assert_eq!((parse.stats().total, cache.stats().total), (5000, 0));
/// # }
/// ```
#[derive(Clone)]
pub struct Parcel(ParcelHandle);

static_assertions::assert_impl_all!(Parcel: Send, Sync, std::panic::UnwindSafe);

impl Parcel {
    /// An empty parcel.
    pub fn new() -> Self {
        Self(ParcelHandle::new())
    }

    /// Collects what this thread allocates until the guard is dropped. The innermost parcel wins. A
    /// block that is reallocated outside it leaves it.
    pub fn enter(&self) -> Guard {
        self.enter_with(true)
    }

    /// Runs `f` in this parcel.
    pub fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter_with(false);
        f()
    }

    fn enter_with(&self, is_owned: bool) -> Guard {
        let parcel = Some(Some(self.0.hold(is_owned)));
        Guard::new(runtime::enter(Context { parcel, ..Context::default() }))
    }

    /// Its live bytes, whoever holds them.
    pub fn bytes(&self) -> u64 {
        runtime::with_writer(|writer| writer.parcel_bytes(self.0.record()))
    }

    /// Moves all its live blocks to the caller's zone and scope, where their frees are then credited.
    ///
    /// `current`, `max`, `at_peak` and budgets follow the blocks. `total`, `net`, the census and the
    /// call stacks stay with whoever allocated them. An account that holds them both before and after
    /// sees no change. No budget refuses it.
    ///
    /// It may be called any number of times, from inside the parcel too, and while other threads free
    /// the blocks. Those that are allocated afterwards are charged as usual until the next call.
    pub fn adopt(&self) {
        runtime::or_abort(runtime::with_writer(|writer| writer.adopt(self.0.record())));
    }
}

impl Default for Parcel {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Parcel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parcel").field("bytes", &self.bytes()).finish()
    }
}

/// Runs `f` in no scope or parcel, and in the same zone. It is for what a request happens to
/// allocate for everyone, such as a shared cache's table or a lazy static.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let (_table, request) = heapzones::measure(|| heapzones::unscoped(|| vec![1u8; 5000]));
/// assert_eq!(request.total, 0);
/// # }
/// ```
pub fn unscoped<R>(f: impl FnOnce() -> R) -> R {
    let nothing = Context { scope: Some(None), parcel: Some(None), ..Context::default() };
    let _guard = Guard::new(runtime::enter(nothing));
    f()
}
