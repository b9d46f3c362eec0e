//! Kinds: what the blocks are.

use crate::handles::guard::Guard;
use crate::runtime::{self, Context, KindRecord};
use std::fmt;
use std::hash::{Hash, Hasher};

/// A label for blocks in the [`census`](crate::census()), usually the name of a type.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// heapzones::set_census(true);
/// let _ids = heapzones::Kind::of::<[u32]>().run(|| vec![7u32; 100]);
///
/// let census = heapzones::census();
/// let row = census.kinds.iter().find(|row| row.kind.as_deref() == Some("[u32]")).unwrap();
/// assert_eq!(row.live.bytes, 400);
/// # }
/// ```
#[derive(Clone, Copy)]
pub struct Kind(&'static KindRecord);

static_assertions::assert_impl_all!(Kind: Send, Sync);

impl Kind {
    /// The kind named by [`type_name`](std::any::type_name).
    pub fn of<T: ?Sized>() -> Kind {
        Kind::named(std::any::type_name::<T>())
    }

    /// The kind of this name, which is the same every time. Past 4,096 kinds this gives the kind
    /// `(overflow)`, and [`Snapshot::refused`](crate::Snapshot::refused) goes up.
    pub fn named(name: &str) -> Kind {
        Kind(runtime::kind_named(name))
    }

    /// The name.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Labels this thread's new blocks until the guard is dropped. The innermost kind wins.
    pub fn enter(self) -> Guard {
        Guard::new(runtime::enter(Context { kind: Some(self.0.id), ..Context::default() }))
    }

    /// Runs `f` with this kind.
    pub fn run<R>(self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        f()
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Kind {}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kind").field(&self.name()).finish()
    }
}
