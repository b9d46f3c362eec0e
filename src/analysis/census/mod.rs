//! The census: what the blocks are, and how old.

use crate::analysis::figures::{Census, KindRow, SizeRow};
use crate::analysis::snapshot::tree_order;
use crate::ledger::Count;
use crate::ledger::{AGES, AgeReading, Amount, KindId, SizeReading, ZoneRecord};
use crate::runtime::shared::Shared;
use crate::runtime::{self, LEDGER};
use std::collections::BTreeMap;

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
/// Call it at a steady rhythm, such as every thousand requests. Blocks that keep piling up at the
/// highest age are then marked as [`growing`](KindRow::growing).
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
    crate::analysis::journal::record_generation(&census);
    census
}

/// A zone's number, and a kind's.
type RowKey = (u32, KindId);

/// What is remembered of a row from the ends of earlier generations.
#[derive(Clone, Copy, Default)]
struct Past {
    /// All frees up to the last end.
    freed_by_age: [Amount; AGES],
    /// The bytes of the highest age at the last three ends, earliest first.
    oldest_bytes: [u64; 3],
}

/// Its lock also keeps a generation from ending during a read.
static PAST: Shared<BTreeMap<RowKey, Past>> = Shared::new(BTreeMap::new());

fn read(ends_generation: bool) -> Census {
    runtime::library(|| {
        let mut past = PAST.lock();
        let generation = LEDGER.generation() as u64;
        let mut kinds = BTreeMap::<RowKey, AgeReading>::new();
        for (zone, kind, part) in LEDGER.read_ages() {
            *kinds.entry((zone.id, kind)).or_default() += part;
        }
        if ends_generation {
            LEDGER.end_generation();
        }
        let mut sizes = BTreeMap::<(u32, u64), SizeReading>::new();
        for (zone, min_size, part) in LEDGER.read_sizes() {
            *sizes.entry((zone.id, min_size)).or_default() += part;
        }

        let mut census = Census { generation, kinds: Vec::new(), sizes: Vec::new() };
        let zones: Vec<_> = LEDGER.zones().collect();
        for (&ZoneRecord { id, .. }, path) in tree_order(&zones) {
            for (&key, reading) in kinds.range((id, 0)..(id + 1, 0)) {
                let past = past.entry(key).or_default();
                let row = kind_row(&path, key.1, reading, past);
                if ends_generation {
                    let [_, second, third] = past.oldest_bytes;
                    past.oldest_bytes = [second, third, row.live_by_age[AGES - 1].bytes];
                    past.freed_by_age = reading.freed_by_age;
                }
                census.kinds.push(row);
            }
            let sizes = sizes.range((id, 0)..(id + 1, 0));
            census.sizes.extend(sizes.map(|(&(_, min_size), reading)| SizeRow {
                zone: path.clone(),
                min_size,
                live: reading.live.live(),
                total: reading.total.total(),
            }));
        }
        census
    })
}

fn kind_row(zone: &str, kind: KindId, reading: &AgeReading, past: &Past) -> KindRow {
    let live_by_age = reading.live_by_age.map(Amount::live);
    let [first, second, third] = past.oldest_bytes;
    KindRow {
        zone: zone.to_owned(),
        kind: runtime::kind_by_id(kind).map(|kind| kind.name.to_owned()),
        live: live_by_age.into_iter().reduce(Count::plus).unwrap_or_default(),
        total: reading.total.total(),
        live_by_age,
        freed_by_age: std::array::from_fn(|age| {
            (reading.freed_by_age[age] - past.freed_by_age[age]).live()
        }),
        growing: first < second && second < third && third < live_by_age[AGES - 1].bytes,
    }
}
