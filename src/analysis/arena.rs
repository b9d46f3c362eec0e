//! Arenas: how much of their chunks is in use.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::analysis::figures::ArenaReport;
use crate::runtime::shared::Shared;
use crate::runtime::{library, update_arena};

/// Names are kept for good. Past these limits an arena is counted under [`OVERFLOW`].
const MOST_NAMES: usize = 65_536;
const LONGEST_NAME: usize = 1024;
const OVERFLOW: &str = "(overflow)";

/// Tells how much of one bump arena is in use.
///
/// The allocator sees only an arena's chunks, and those say little about the work: a reused arena
/// grows in whichever run comes first, and in doublings. Updates give a scope its
/// [`demand`](crate::ScopeStats::demand), by which a phase's worst input is chosen, and a snapshot
/// its [`arenas`](crate::Snapshot::arenas). They change no zone's figures.
///
/// Dropping it is `update(0, 0)`.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let mut text = String::with_capacity(1000);
/// let arena = heapzones::Arena::new("text");
/// arena.update(text.len(), text.capacity());
///
/// let ((), stats) = heapzones::measure(|| {
///     text.push_str("twelve bytes");
///     arena.update(text.len(), text.capacity());
/// });
/// assert_eq!((stats.max, stats.demand()), (0, 12));
/// # }
/// ```
pub struct Arena {
    row: &'static Row,
    /// The last update. These change only under the row's lock, which orders them.
    used: AtomicUsize,
    reserved: AtomicUsize,
}

static_assertions::assert_impl_all!(Arena: Send, Sync);

/// All arenas of one name.
struct Row {
    name: &'static str,
    /// How many names there were before.
    number: usize,
    sums: Shared<Sums>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    used: Bytes,
    reserved: Bytes,
}

/// Wide enough that no sizes overflow it.
#[derive(Clone, Copy, Default)]
struct Bytes {
    current: u128,
    max: u128,
    total: u128,
}

static ROWS: Shared<BTreeMap<&'static str, &'static Row>> = Shared::new(BTreeMap::new());

impl Arena {
    /// An empty arena. All of one name share a row in reports, for the life of the process, so
    /// don't name them after requests or files.
    pub fn new(name: &str) -> Self {
        Self { row: library(|| row(name)), used: 0.into(), reserved: 0.into() }
    }

    /// Says that `used` bytes are in use, in chunks of `reserved` bytes in all. Call it at first,
    /// after filling the arena, and after a reset.
    ///
    /// The change counts for the caller's scope and its ancestors. Both figures are taken as they
    /// are, even if `used` is the larger.
    pub fn update(&self, used: usize, reserved: usize) {
        let mut sums = self.row.sums.lock();
        let used = sums.used.replace(&self.used, used);
        let reserved = sums.reserved.replace(&self.reserved, reserved);
        drop(sums);
        if (used, reserved) != (0, 0) {
            update_arena(used, reserved);
        }
    }
}

impl Bytes {
    /// Replaces one arena's part, and returns the change for scopes, which count to `i64::MAX`.
    fn replace(&mut self, part: &AtomicUsize, new: usize) -> i64 {
        let old = part.load(Relaxed);
        part.store(new, Relaxed);
        self.current = self.current - old as u128 + new as u128;
        self.max = self.max.max(self.current);
        self.total += new.saturating_sub(old) as u128;
        let signed = |bytes| i64::try_from(bytes).unwrap_or(i64::MAX);
        signed(new) - signed(old)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.update(0, 0);
    }
}

impl fmt::Debug for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arena")
            .field("name", &self.row.name)
            .field("used", &self.used)
            .field("reserved", &self.reserved)
            .finish()
    }
}

fn row(name: &str) -> &'static Row {
    let mut rows = ROWS.lock();
    let has_room = rows.len() < MOST_NAMES && name.len() <= LONGEST_NAME;
    let name = if has_room || rows.contains_key(name) { name } else { OVERFLOW };
    rows.get(name).copied().unwrap_or_else(|| {
        let name = Box::leak(name.into());
        let row = Box::leak(Box::new(Row { name, number: rows.len(), sums: Shared::default() }));
        rows.insert(row.name, row);
        row
    })
}

/// A row for each name, in order of creation. Call it as the library.
pub(crate) fn read_arenas() -> Vec<ArenaReport> {
    let mut rows: Vec<&Row> = ROWS.lock().values().copied().collect();
    rows.sort_unstable_by_key(|row| row.number);
    let narrow = |bytes| u64::try_from(bytes).unwrap_or(u64::MAX);
    let report = |row: &Row| {
        let Sums { used, reserved } = *row.sums.lock();
        ArenaReport {
            name: row.name.to_owned(),
            used: narrow(used.current),
            max_used: narrow(used.max),
            total_used: narrow(used.total),
            reserved: narrow(reserved.current),
            max_reserved: narrow(reserved.max),
        }
    };
    rows.into_iter().map(report).collect()
}
