//! Who has a thread's record, in a form that other threads can read.

use super::statics::LEDGER;
use crate::ledger::{Amount, Batch, Count, NETS, NoMemory};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU64};

const NAME_BYTES: usize = 255;

/// Its holder writes it. Every store releases and every load acquires, so a reader that finds the
/// same `id` before and after has read one thread's.
pub(super) struct Identity {
    batch: &'static Batch,
    /// Zero unless a living thread of the host has the record.
    id: AtomicU64,
    /// The batch's blocks and bytes allocated, and then freed, when that thread began.
    before: [AtomicI64; 4],
    /// Stored after the name, which is written once.
    name_len: AtomicU8,
    name: &'static [AtomicU8; NAME_BYTES],
}

/// One living thread.
pub(crate) struct ThreadReading {
    pub(crate) id: u64,
    pub(crate) name: Option<String>,
    pub(crate) allocated: Count,
    pub(crate) freed: Count,
}

/// A number that no thread has had, from 1. Relaxed: only unique.
pub(super) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Identity {
    pub(super) fn new(batch: &'static Batch) -> Result<Self, NoMemory> {
        Ok(Self {
            batch,
            id: AtomicU64::new(0),
            before: Default::default(),
            name_len: AtomicU8::new(0),
            name: LEDGER.memory.leak_array(|_| AtomicU8::new(0))?,
        })
    }

    fn totals(&self) -> [i64; 4] {
        let flow = self.batch.flow(NETS);
        [flow.allocated.blocks, flow.allocated.bytes, flow.freed.blocks, flow.freed.bytes]
    }

    pub(super) fn begin(&self, id: u64) {
        self.before.iter().zip(self.totals()).for_each(|(word, total)| word.store(total, Release));
        self.name_len.store(0, Release);
        self.id.store(id, Release);
    }

    pub(super) fn end(&self) {
        self.id.store(0, Release);
    }

    pub(super) fn is(&self, id: u64) -> bool {
        self.id.load(Acquire) == id
    }

    pub(super) fn has_name(&self) -> bool {
        self.name_len.load(Acquire) != 0
    }

    pub(super) fn set_name(&self, name: &str) {
        let name = &name.as_bytes()[..name.floor_char_boundary(NAME_BYTES)];
        self.name.iter().zip(name).for_each(|(place, &byte)| place.store(byte, Release));
        self.name_len.store(name.len() as u8, Release);
    }

    /// Call it as the library.
    pub(super) fn read(&self) -> Option<ThreadReading> {
        let id = Some(self.id.load(Acquire)).filter(|&id| id != 0)?;
        let name = &self.name[..self.name_len.load(Acquire).into()];
        let name = String::from_utf8(name.iter().map(|byte| byte.load(Acquire)).collect()).ok();
        let totals = self.totals();
        let since = |index: usize| totals[index].wrapping_sub(self.before[index].load(Acquire));
        let count = |index| Amount { blocks: since(index), bytes: since(index + 1) }.total();
        let name = name.filter(|name| !name.is_empty());
        Some(ThreadReading { id, name, allocated: count(0), freed: count(2) })
            .filter(|_| self.is(id))
    }
}
