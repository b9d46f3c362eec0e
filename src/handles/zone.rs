//! Zones: who owns the memory.

use crate::handles::guard::Guard;
use crate::ledger::Stats;
use crate::ledger::ZoneRecord;
use crate::runtime::{self, LEDGER};
use std::fmt;

/// Enters the current zone's child of this name.
///
/// Recursion is folded: if the current zone has the name, or an ancestor has it and was entered by
/// this same call site, that zone is entered instead.
///
/// ```
/// let _compile = heapzones::zone("compile");
/// let _parse = heapzones::zone("parse");
/// let _again = heapzones::zone("parse");
/// assert_eq!(heapzones::Zone::current().path(), "/compile/parse");
/// ```
#[inline]
#[track_caller]
pub fn zone(name: &str) -> Guard {
    Guard::new(runtime::enter_named(name))
}

/// Starts each zone's `max` and `at_peak` again from what it holds now, so that a peak at start-up
/// doesn't hide those that follow. Scopes and the runs of phases keep theirs.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let load = heapzones::Zone::named("load");
/// let _index = load.run(|| vec![1u8; 9000][..100].to_vec());
/// assert_eq!(load.stats().max, 9100);
/// heapzones::reset_peaks();
/// assert_eq!(load.stats().max, 100);
/// # }
/// ```
pub fn reset_peaks() {
    runtime::reset_peaks();
}

/// A named account in a tree, kept for the life of the process.
///
/// A block is charged to the thread's current zone and its ancestors. Its free is credited to those
/// same zones, on whatever thread and however much later.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let cache = heapzones::Zone::named("cache");
/// let page = cache.child("pages").run(|| vec![1u8; 4096]);
/// std::thread::spawn(move || drop(page)).join().unwrap();
///
/// let stats = cache.stats();
/// assert_eq!((stats.current, stats.total), (0, 4096));
/// # }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Zone {
    pub(crate) id: u32,
}

static_assertions::assert_impl_all!(Zone: Send, Sync, std::panic::UnwindSafe);

impl Zone {
    /// The zone that contains all others, and in which every thread starts. Its name is `""`.
    pub fn root() -> Zone {
        Zone::of(LEDGER.root())
    }

    /// The zone that this thread is in.
    pub fn current() -> Zone {
        Zone::of(runtime::current_zone())
    }

    /// The root's child of this name.
    pub fn named(name: &str) -> Zone {
        Zone::root().child(name)
    }

    /// The child of this name, which is the same zone every time. Any text will do; the empty name
    /// means `(unnamed)`.
    ///
    /// Past 65,536 zones, 64 levels or 1,024 bytes of name, this gives the child `(overflow)`,
    /// which is its own child, and [`Snapshot::refused`](crate::Snapshot::refused) goes up.
    pub fn child(self, name: &str) -> Zone {
        Zone::of(runtime::child(self.record(), name))
    }

    /// `None` for the root.
    pub fn parent(self) -> Option<Zone> {
        self.record().parent.map(Zone::of)
    }

    /// The name, without the ancestors'.
    pub fn name(self) -> &'static str {
        self.record().name
    }

    /// The names from the root down, such as `"/"` or `"/compile/parse"`. Inside a name, `/` and
    /// `\` are written `\/` and `\\`.
    pub fn path(self) -> String {
        let Some(parent) = self.parent() else {
            return runtime::library(|| "/".to_owned());
        };
        runtime::library(|| child_path(&parent.path(), self.name()))
    }

    /// Makes this the thread's current zone until the guard is dropped.
    #[inline(always)]
    pub fn enter(self) -> Guard {
        Guard::new(runtime::enter_zone(self.id))
    }

    /// Runs `f` in this zone.
    #[inline(always)]
    pub fn run<R>(self, f: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        f()
    }

    /// The figures of this zone with all its descendants, on all threads.
    ///
    /// It takes time in proportion to the threads that have used the zone or a descendant.
    pub fn stats(self) -> Stats {
        LEDGER.zone_stats(self.record())
    }

    pub(crate) fn of(record: &ZoneRecord) -> Zone {
        Zone { id: record.id }
    }

    pub(crate) fn record(self) -> &'static ZoneRecord {
        runtime::zone_by_id(self.id)
    }
}

/// The path of the child `name` of the zone at `parent`.
pub(crate) fn child_path(parent: &str, name: &str) -> String {
    let mut path = String::with_capacity(parent.len() + 1 + name.len());
    if parent != "/" {
        path.push_str(parent);
    }
    path.push('/');
    for character in name.chars() {
        if matches!(character, '/' | '\\') {
            path.push('\\');
        }
        path.push(character);
    }
    path
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Zone").field(&self.path()).finish()
    }
}
