//! Numbered records that any thread may take and give back, without a lock.
//!
//! Free records are on one Treiber stack that all threads share. A push releases and a pop
//! acquires, so the taker sees a record as it was given back. Each thread also keeps a few in a
//! [`LocalFreeList`], so that work which makes and drops them in turn writes nothing shared.

use super::counter::unlikely;
use super::memory::{Memory, NoMemory, Page};
use crate::sync::{AtomicU32, AtomicU64, Ordering, constructor, sized};
use std::ops::Deref;

const PAGE: usize = sized(256, 2);

/// A record in a slab.
#[repr(C)]
pub(crate) struct Entry<T> {
    value: T,
    pub(crate) number: u32,
    /// While the record is on the shared stack: one more than the next one's number, or 0. Relaxed:
    /// the stack's top orders it.
    next: AtomicU32,
}

impl<T> Deref for Entry<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

type Chunks<T, const CHUNK: usize> = Page<[Entry<T>; CHUNK], PAGE>;

/// A table of records, which grows by `CHUNK` at a time. That is at most 128, so numbers stay below
/// 2³¹.
pub(crate) struct Slab<T, const CHUNK: usize> {
    table: Page<Page<Chunks<T, CHUNK>, PAGE>, PAGE>,
    /// How many chunks have been started. Relaxed: it only hands out numbers.
    chunks: AtomicU64,
    /// One more than the number of the top free record, or 0. The upper half counts changes,
    /// against the ABA problem.
    top: AtomicU64,
}

/// Up to `N` free records that one thread keeps for itself.
pub(crate) struct LocalFreeList<T: 'static, const N: usize = { sized(4, 1) }> {
    entries: [Option<&'static Entry<T>>; N],
    len: usize,
}

impl<T, const N: usize> Default for LocalFreeList<T, N> {
    fn default() -> Self {
        Self { entries: [None; N], len: 0 }
    }
}

impl<T: Sync, const N: usize> LocalFreeList<T, N> {
    #[inline]
    fn pop(&mut self) -> Option<&'static Entry<T>> {
        self.len = self.len.checked_sub(1)?;
        self.entries[self.len % N]
    }
}

impl<T: Sync + 'static, const CHUNK: usize> Slab<T, CHUNK> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { table: Page::new(), chunks: AtomicU64::new(0), top: AtomicU64::new(0) }
        }
    }

    /// The record with this number. Any number is safe, also one from a corrupt tag.
    #[inline]
    pub(crate) fn get(&self, number: u32) -> Option<&'static Entry<T>> {
        let chunk = number as usize / CHUNK;
        Some(&self.table.find(chunk / PAGE)?.get(chunk % PAGE)?[number as usize % CHUNK])
    }

    /// Every record, free or in use.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static Entry<T>> {
        self.table.entries().flat_map(|(_, chunks)| chunks.iter()).flat_map(|(_, chunk)| chunk)
    }

    /// How many records are not on the shared stack. One that is on it twice makes this panic.
    #[cfg(test)]
    pub(crate) fn in_use(&self) -> usize {
        let top = self.on_top(self.top.load(Ordering::Acquire));
        let spare =
            std::iter::successors(top, |it| self.on_top(it.next.load(Ordering::Relaxed).into()));
        let all = self.iter().count();
        all.strict_sub(spare.take(all + 1).count())
    }

    /// Takes a record, which is as its last user left it, or as `make` made it.
    #[inline(always)]
    pub(crate) fn take<const N: usize>(
        &self,
        free_list: &mut LocalFreeList<T, N>,
        memory: &Memory,
        make: impl Fn() -> T,
    ) -> Result<&'static Entry<T>, NoMemory> {
        match free_list.pop() {
            Some(entry) => Ok(entry),
            None => self.take_shared(memory, make),
        }
    }

    #[cold]
    #[inline(never)]
    fn take_shared(
        &self,
        memory: &Memory,
        make: impl Fn() -> T,
    ) -> Result<&'static Entry<T>, NoMemory> {
        self.pop().map_or_else(|| self.grow(memory, make), Ok)
    }

    #[inline]
    pub(crate) fn give<const N: usize>(
        &self,
        free_list: &mut LocalFreeList<T, N>,
        entry: &'static Entry<T>,
    ) {
        let Some(place) = free_list.entries.get_mut(free_list.len) else {
            unlikely();
            return self.push(entry);
        };
        *place = Some(entry);
        free_list.len += 1;
    }

    pub(crate) fn give_all<const N: usize>(&self, free_list: &mut LocalFreeList<T, N>) {
        while let Some(entry) = free_list.pop() {
            self.push(entry);
        }
    }

    fn pop(&self) -> Option<&'static Entry<T>> {
        // Acquire pairs with `push`: the taker sees the record as it was given back.
        let pop = |top| Some(Self::changed(top, self.on_top(top)?.next.load(Ordering::Relaxed)));
        self.on_top(self.top.fetch_update(Ordering::Acquire, Ordering::Acquire, pop).ok()?)
    }

    #[inline(never)]
    fn push(&self, entry: &'static Entry<T>) {
        let _ = self.top.fetch_update(Ordering::Release, Ordering::Relaxed, |top| {
            entry.next.store(top as u32, Ordering::Relaxed);
            Some(Self::changed(top, entry.number + 1))
        });
    }

    fn on_top(&self, top: u64) -> Option<&'static Entry<T>> {
        self.get((top as u32).checked_sub(1)?)
    }

    fn changed(top: u64, to: u32) -> u64 {
        let changes = (top >> 32) + 1;
        changes << 32 | u64::from(to)
    }

    #[cold]
    fn grow(&self, memory: &Memory, make: impl Fn() -> T) -> Result<&'static Entry<T>, NoMemory> {
        let chunk = self.chunks.fetch_add(1, Ordering::Relaxed) as usize;
        let entry = |index| Entry {
            value: make(),
            number: (chunk * CHUNK + index) as u32,
            next: AtomicU32::new(0),
        };
        let chunks = self.table.find_or_insert(chunk / PAGE, memory, || memory.leak_page())?;
        let entries = chunks.get_or_insert(chunk % PAGE, || memory.leak_array(entry))?;
        entries[1..].iter().rev().for_each(|entry| self.push(entry));
        Ok(&entries[0])
    }
}
