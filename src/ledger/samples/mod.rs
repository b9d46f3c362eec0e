//! The counters of sampled blocks: a [`Row`] for each zone and call stack, and a record for each
//! sampled block that is live.
//!
//! Any thread may take or release a sample at any time, and none ever waits for another. So a
//! thread that is stopped, or that vanishes in a fork, holds nobody up.

mod pack;
mod records;
mod row;

use super::base::counter::{Amount, Link};
use super::base::memory::Memory;
use super::base::tag::Tag;
use crate::sync::{AtomicI64, Ordering, constructor, repeat, sized};
use pack::Pack;
use records::Records;
use std::iter::successors;

pub(crate) use row::Row;

/// Past this many rows with frames, a new stack's samples go to its zone's row without frames.
const MAX_ROWS: i64 = sized(1 << 18, 2) as i64;

/// The lists that rows are spread over.
const LISTS: usize = sized(1 << 16, 1);

/// A zone and a call stack.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) zone: u32,
    /// Return addresses, innermost first.
    pub(crate) addresses: &'a [usize],
    /// A hash that stands for the addresses, which are not compared. Among all the stacks that fit,
    /// two have the same hash in one process of 500 million.
    pub(crate) hash: u64,
}

impl Source<'_> {
    #[inline]
    fn key(self) -> u64 {
        self.hash ^ u64::from(self.zone)
    }
}

/// What is kept of a sampled block.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// The tag that the block would have had.
    pub(crate) tag: Tag,
    /// The blocks and bytes that it stands for, itself included.
    pub(crate) weight: Amount,
    /// The bytes of the block alone.
    pub(crate) size: i64,
    /// Identifies the thread's latest allocation. If that is still the same at the free, the block
    /// was temporary.
    pub(crate) moment: i64,
}

/// All the samples of one process. It is all zeros at first, so it takes no room in a binary.
///
/// The three numbers are statistics that order nothing, so they are Relaxed.
pub(crate) struct Samples {
    lists: [Link<Row>; LISTS],
    rows: Pack<Row, { sized(1 << 9, 4) }>,
    addresses: Pack<usize, { sized(1 << 14, 4) }>,
    records: Records,
    rows_with_frames: AtomicI64,
    dropped: AtomicI64,
    generation: AtomicI64,
}

impl Samples {
    constructor! {
        pub(crate) fn new() -> Self {
            Self {
                lists: repeat!(Link::null()),
                rows: Pack::new(),
                addresses: Pack::new(),
                records: Records::new(),
                rows_with_frames: AtomicI64::new(0),
                dropped: AtomicI64::new(0),
                generation: AtomicI64::new(0),
            }
        }
    }

    /// Counts a sample, and returns its number. `None` if there is no memory for it.
    ///
    /// `peak` is the number of the process's last peak before this allocation.
    #[inline]
    pub(crate) fn take(
        &self,
        memory: &Memory,
        source: Source,
        sample: Sample,
        peak: i64,
    ) -> Option<u32> {
        let row = self.find(source).or_else(|| self.add(memory, source))?;
        let generation = self.generation.load(Ordering::Relaxed);
        let number = self.records.keep(memory, row, sample, generation)?;
        row.allocate(sample.weight, peak);
        Some(number)
    }

    /// The real tag of a sampled block. Any number is safe, also one from a corrupt tag.
    #[inline]
    pub(crate) fn tag_of(&self, number: u32) -> Option<Tag> {
        self.records.get(number).map(|(_, sample)| sample.tag)
    }

    /// Counts the free of a sampled block, and returns its tag. Any number is safe.
    #[inline]
    pub(crate) fn release(&self, number: u32, moment: i64, peak: i64) -> Option<Tag> {
        let (row, sample) = self.records.remove(number)?;
        row.free(sample.weight, moment == sample.moment, peak);
        Some(sample.tag)
    }

    /// Every row. Two threads that race to add one may both succeed, so a reader merges equal ones.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> {
        self.lists.iter().flat_map(rows_in)
    }

    /// How many samples lost their frames to the limit on rows, or to a lack of memory.
    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed) as u64
    }

    /// Passes each live sample to `visit` with its row and its age, and then makes all one older.
    /// Callers take turns.
    pub(crate) fn end_generation(&self, mut visit: impl FnMut(&'static Row, Sample, usize)) {
        let generation = self.generation.load(Ordering::Relaxed);
        for (row, sample, born) in self.records.live() {
            visit(row, sample, (generation - born) as usize);
        }
        self.generation.store(generation + 1, Ordering::Relaxed);
    }

    #[inline]
    fn find(&self, source: Source) -> Option<&'static Row> {
        rows_in(self.list(source)).find(|row| row.key == source.key())
    }

    #[cold]
    fn add(&self, memory: &Memory, source: Source) -> Option<&'static Row> {
        if source.addresses.is_empty() {
            return self.push(memory, source);
        }
        let has_room = self.rows_with_frames.fetch_add(1, Ordering::Relaxed) < MAX_ROWS;
        has_room.then(|| self.push(memory, source)).flatten().or_else(|| {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            let zone_alone = Source { zone: source.zone, addresses: &[], hash: 0 };
            self.find(zone_alone).or_else(|| self.push(memory, zone_alone))
        })
    }

    fn push(&self, memory: &Memory, source: Source) -> Option<&'static Row> {
        let addresses = self.addresses.take(memory, source.addresses.len())?;
        let row =
            Row::new(source.zone, addresses.write_copy_of_slice(source.addresses), source.key());
        let row: &Row = self.rows.take(memory, 1)?[0].write(row);
        self.list(source).push(row, &row.next);
        Some(row)
    }

    #[inline]
    fn list(&self, source: Source) -> &Link<Row> {
        &self.lists[source.key() as usize % LISTS]
    }
}

#[inline]
fn rows_in(list: &Link<Row>) -> impl Iterator<Item = &'static Row> + use<> {
    successors(list.get(), |row| row.next.get())
}
