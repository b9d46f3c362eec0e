//! A numbered record for each live sample. Records are reused, so there are as many as there have
//! been live samples at once.
//!
//! A record is unused while its `row` is empty, and live otherwise. The allocating thread fills it
//! in and sets `row` last; the freeing thread clears `row` and pushes the record on a Treiber
//! stack. The push releases and the pop acquires, which orders one use before the next.

use super::{Row, Sample};
use crate::ledger::base::counter::{Amount, Counter, Link, same};
use crate::ledger::base::memory::{Memory, Page};
use crate::ledger::base::tag::Tag;
use crate::sync::{AtomicI64, Ordering, constructor, sized};

/// The records in a chunk, and the chunks on a shelf.
const WIDTH: usize = sized(1 << 10, 2);

/// How many shelves there are. This keeps every number below 2³¹.
const SHELVES: usize = sized(1 << 11, 1);

type Shelf = Page<[Record; WIDTH], WIDTH>;

/// Written by the thread that takes it, and then by the one that frees its block. It fills one
/// cache line.
#[repr(align(64))]
struct Record {
    /// Empty while the record is unused. It is set last.
    row: Link<Row>,
    /// The generation of the block's allocation. It is set first.
    born: Counter,
    tag: Counter,
    bytes: Counter,
    blocks: Counter,
    size: Counter,
    moment: Counter,
    /// While the record is unused: one more than the number of the next such, or zero.
    next_unused: Counter,
}

impl Record {
    fn new() -> Self {
        let [born, tag, bytes, blocks, size, moment, next_unused] = [0; 7].map(Counter::new);
        Self { row: Link::null(), born, tag, bytes, blocks, size, moment, next_unused }
    }

    #[inline]
    fn read(&self) -> Option<(&'static Row, Sample)> {
        let row = self.row.get()?;
        let weight = Amount { bytes: self.bytes.read(), blocks: self.blocks.read() };
        let (size, moment) = (self.size.read(), self.moment.read());
        Some((row, Sample { tag: Tag(self.tag.read() as u64), weight, size, moment }))
    }
}

pub(super) struct Records {
    chunks: Page<Shelf, SHELVES>,
    /// How many numbers have been given out. Relaxed: the links publish the records.
    made: AtomicI64,
    /// A stack of unused records. The lower half is one more than the top one's number, or zero.
    /// The upper half counts changes, so that a top that has come back is not taken for unmoved.
    unused: AtomicI64,
}

impl Records {
    constructor! {
        pub(super) fn new() -> Self {
            Self { chunks: Page::new(), made: AtomicI64::new(0), unused: AtomicI64::new(0) }
        }
    }

    #[inline]
    pub(super) fn keep(
        &self,
        memory: &Memory,
        row: &'static Row,
        sample: Sample,
        generation: i64,
    ) -> Option<u32> {
        let (number, record) = self.reuse().or_else(|| self.make(memory))?;
        record.born.set(generation);
        record.tag.set(sample.tag.0 as i64);
        record.bytes.set(sample.weight.bytes);
        record.blocks.set(sample.weight.blocks);
        record.size.set(sample.size);
        record.moment.set(sample.moment);
        record.row.set(Some(row));
        Some(number)
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> Option<(&'static Row, Sample)> {
        self.record(number)?.read()
    }

    #[inline]
    pub(super) fn remove(&self, number: u32) -> Option<(&'static Row, Sample)> {
        let record = self.record(number)?;
        let found = record.read()?;
        record.row.set(None);
        // Release pairs with `reuse`: the next holder writes only after all of the above.
        let _ = self.unused.fetch_update(Ordering::Release, Ordering::Relaxed, |top| {
            record.next_unused.set(i64::from(top as u32));
            Some(with_top(top, i64::from(number) + 1))
        });
        Some(found)
    }

    /// Each live sample, with its row and the generation of its birth.
    ///
    /// A record may be reused while it is read. Then either its row differs, and it is left out, or
    /// its birth is the new one, since that is written first and read last.
    pub(super) fn live(&self) -> impl Iterator<Item = (&'static Row, Sample, i64)> {
        self.chunks.entries().flat_map(|(_, chunk)| chunk).filter_map(|record| {
            let (row, sample) = record.read()?;
            let born = record.born.read();
            same(record.row.get(), Some(row)).then_some((row, sample, born))
        })
    }

    #[inline]
    fn record(&self, number: u32) -> Option<&'static Record> {
        Some(&self.chunks.find(number as usize / WIDTH)?[number as usize % WIDTH])
    }

    #[inline]
    fn reuse(&self) -> Option<(u32, &'static Record)> {
        let mut taken = None;
        let pop = |top: i64| {
            let number = (top as u32).checked_sub(1)?;
            let record = self.record(number)?;
            taken = Some((number, record));
            Some(with_top(top, record.next_unused.read()))
        };
        self.unused.fetch_update(Ordering::Acquire, Ordering::Acquire, pop).ok().and(taken)
    }

    #[cold]
    fn make(&self, memory: &Memory) -> Option<(u32, &'static Record)> {
        let number = u32::try_from(self.made.fetch_add(1, Ordering::Relaxed)).ok()?;
        let make = || memory.leak_array(|_| Record::new());
        let chunk = self.chunks.find_or_insert(number as usize / WIDTH, memory, make).ok()?;
        Some((number, &chunk[number as usize % WIDTH]))
    }
}

/// The stack of unused records after one more change, with a new lower half.
#[inline]
fn with_top(stack: i64, top: i64) -> i64 {
    (stack | i64::from(u32::MAX)).wrapping_add(1) | top
}
