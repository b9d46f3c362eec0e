//! The census: what the blocks are, and how old.

pub(crate) mod trend;

use self::trend::{Holding, Trend};
use crate::analysis::figures::{Census, KindRow, SizeRow};
use crate::analysis::snapshot::tree_order;
use crate::ledger::KindId;
use crate::runtime::shared::Shared;
use crate::runtime::{self, LEDGER};
use std::collections::{BTreeMap, BTreeSet};

/// Switches the census on or off, for all threads. It is off at first.
///
/// The census covers the blocks allocated while it was on, until they are freed.
pub fn set_census(on: bool) {
    LEDGER.set_census(on);
}

/// Reads the census: each zone's blocks by kind, age and size.
///
/// It adds up counters, so its cost does not depend on the number of blocks.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// heapzones::set_census(true);
/// let _line = heapzones::Zone::named("text").run(|| " ".repeat(100));
///
/// let census = heapzones::census();
/// let row = census.sizes.iter().find(|row| row.zone == "/text").unwrap();
/// assert_eq!((row.min_size, row.live.bytes), (64, 100));
/// println!("{census}");
/// # }
/// ```
pub fn census() -> Census {
    read(false)
}

/// Reads the census, and then makes every live block one generation older.
///
/// Call it at a steady rhythm, such as every thousand requests. A row whose blocks keep piling up,
/// or keep being replaced by larger ones, is then marked as [`growing`](KindRow::growing). So is a
/// row of the call stacks, with the census on or off.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// heapzones::set_census(true);
/// let mut leaked = Vec::with_capacity(12);
/// for _ in 0..12 {
///     leaked.push(heapzones::Zone::named("sessions").run(|| Box::new([1u8; 64])));
///     heapzones::end_generation();
/// }
/// let census = heapzones::census();
/// let suspects: Vec<_> = census.kinds.iter().filter(|row| row.growing).collect();
/// assert_eq!(suspects[0].zone, "/sessions");
/// # }
/// ```
pub fn end_generation() -> Census {
    let census = read(true);
    #[cfg(feature = "stacks")]
    crate::analysis::stacks::end_generation(census.generation);
    crate::analysis::journal::record_generation(&census);
    census
}

/// Marks the suspects of the last [`end_generation`] too, which `main` may have dropped since.
pub(crate) fn mark_last_suspects(census: &mut Census) {
    runtime::library(|| {
        let past = PAST.lock();
        let zones: Vec<_> = LEDGER.zones().collect();
        let zones = tree_order(&zones);
        let mut suspects = BTreeSet::new();
        for (zone, path) in &zones {
            let rows = past.range((zone.id, 0)..(zone.id + 1, 0));
            let rows = rows.filter(|(_, past)| past.is_growing());
            suspects.extend(rows.map(|(&(_, kind), _)| (path.as_str(), kind_name(kind))));
        }
        for row in &mut census.kinds {
            row.growing |= suspects.contains(&(row.zone.as_str(), row.kind.as_deref()));
        }
    });
}

/// A zone's number, and a kind's.
type RowKey = (u32, KindId);

/// What is remembered of each row from the ends of earlier generations. Its lock also keeps a
/// generation from ending during a read.
static PAST: Shared<BTreeMap<RowKey, Trend>> = Shared::new(BTreeMap::new());

fn read(ends_generation: bool) -> Census {
    runtime::library(|| {
        let mut past = PAST.lock();
        let generation = LEDGER.generation() as u64;
        let mut census = Census { generation, kinds: Vec::new(), sizes: Vec::new() };
        let zones: Vec<_> = LEDGER.zones().collect();
        for (zone, path) in tree_order(&zones) {
            for (kind, reading) in LEDGER.read_ages(zone, ends_generation) {
                let past = past.entry((zone.id, kind)).or_default();
                let live_by_age = reading.live_by_age;
                let holding = Holding { live_by_age, ..Holding::default() };
                let trend = past.after(generation, &holding);
                census.kinds.push(KindRow {
                    zone: path.clone(),
                    kind: kind_name(kind).map(str::to_owned),
                    live: holding.live(),
                    total: reading.total,
                    live_by_age,
                    freed_by_age: reading.freed_by_age,
                    growing: trend.is_growing(),
                });
                if ends_generation {
                    *past = trend;
                }
            }
            let sizes = LEDGER.read_sizes(zone).into_iter();
            census.sizes.extend(sizes.map(|(min_size, reading)| SizeRow {
                zone: path.clone(),
                min_size,
                live: reading.live,
                total: reading.total,
            }));
        }
        if ends_generation {
            LEDGER.end_generation();
        }
        census
    })
}

fn kind_name(kind: KindId) -> Option<&'static str> {
    runtime::kind_by_id(kind).map(|kind| kind.name)
}
