//! Finding zones and kinds by name: a cache in each thread, in front of tables that are read without
//! a lock and replaced when they grow.

use super::kinds::KindRecord;
use super::local::library;
use super::{LEDGER, or_abort};
use crate::ledger::{Link, Lock, NoMemory, ZoneRecord};
use crossbeam_epoch::{Atomic, Collector, Guard, LocalHandle, Owned};
use std::cell::{Cell, OnceCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// The name of what stands in for a zone or kind past a limit.
pub(super) const OVERFLOW: &str = "(overflow)";

/// Held to add a name. A fork handler takes it too, at a time when the inner allocator's handler may
/// hold that allocator's locks, so the global allocator is never called under it.
pub(super) static LOCK: Lock = Lock::new();

/// Relaxed: a statistic.
static REFUSED: AtomicU64 = AtomicU64::new(0);

/// Private, so that the host's own deferred destructors never run inside the library.
static COLLECTOR: Link<Collector> = Link::null();

pub(super) fn refuse() {
    REFUSED.fetch_add(1, Ordering::Relaxed);
}

pub(super) fn refused() -> u64 {
    REFUSED.load(Ordering::Relaxed)
}

/// A number that says where a name is looked up, and the name.
pub(super) type Key<'a> = (u32, &'a str);

pub(super) trait Named: Sync + 'static {
    fn key(&self) -> Key<'_>;
}

/// One thread's means of finding names.
pub(super) struct Names {
    pub(super) zones: Cache<ZoneRecord, 128>,
    pub(super) kinds: Cache<KindRecord, 32>,
    epoch: OnceCell<LocalHandle>,
}

impl Names {
    pub(super) fn new() -> Self {
        Self {
            zones: Cache::new(),
            kinds: Cache::new(),
            epoch: OnceCell::new(),
        }
    }

    fn pin(&self) -> Guard {
        // Racing first calls each make a collector, since waiting for one could hang a forked child.
        let make = || COLLECTOR.fill(or_abort(LEDGER.memory.keep(Collector::new())));
        self.epoch
            .get_or_init(|| COLLECTOR.get().unwrap_or_else(make).register())
            .pin()
    }
}

/// A cached answer: where the name was looked up, and the record found, which has that name.
type Answer<T> = Cell<Option<(u32, &'static T)>>;

/// The last two answers for each of `SETS` hashes.
pub(super) struct Cache<T: 'static, const SETS: usize>([[Answer<T>; 2]; SETS]);

impl<T: Named, const SETS: usize> Cache<T, SETS> {
    fn new() -> Self {
        Self([const { [Cell::new(None), Cell::new(None)] }; SETS])
    }

    /// `find` must give the same record for the same key, whenever it gives one of that name.
    #[inline]
    pub(super) fn get_or(
        &self,
        (place, name): Key<'_>,
        find: impl FnOnce() -> &'static T,
    ) -> &'static T {
        let outline = outline(name);
        let hash = (outline.0 ^ outline.1.rotate_left(29) ^ u64::from(place) << 8)
            .wrapping_add(name.len() as u64)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [newer, older] = &self.0[(hash >> 48) as usize % SETS];
        let hit = |answer: &Answer<T>| {
            answer
                .get()
                .filter(|&(at, record)| at == place && record.key().1 == name)
        };
        if let Some((_, record)) = hit(newer).or_else(|| hit(older)) {
            return record;
        }
        let record = find();
        older.set(newer.replace(Some((place, record))));
        record
    }
}

/// The bytes at both ends of a name, which are enough to spread names over a cache.
#[inline]
fn outline(name: &str) -> (u64, u64) {
    let bytes = name.as_bytes();
    if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_ne_bytes(*head), u64::from_ne_bytes(*tail))
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (
            u32::from_ne_bytes(*head).into(),
            u32::from_ne_bytes(*tail).into(),
        )
    } else {
        (
            bytes
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte)),
            0,
        )
    }
}

/// All records of one type, by key.
pub(super) struct Table<T> {
    /// Replaced with Release under `LOCK`, and loaded with Acquire.
    buckets: Atomic<Buckets<T>>,
    /// Relaxed: used under `LOCK`.
    len: AtomicUsize,
}

/// Open addressing, at most half full.
struct Buckets<T>(Box<[Link<T>]>);

impl<T: Named> Buckets<T> {
    /// The record, or the empty bucket where it belongs.
    fn search(&self, key: Key<'_>) -> Result<&'static T, &Link<T>> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let mut index = hasher.finish() as usize;
        loop {
            let bucket = &self.0[index & (self.0.len() - 1)];
            match bucket.get() {
                None => return Err(bucket),
                Some(record) if record.key() == key => return Ok(record),
                Some(_) => index = index.wrapping_add(1),
            }
        }
    }

    fn insert(&self, record: &'static T) {
        if let Err(bucket) = self.search(record.key()) {
            bucket.set(Some(record));
        }
    }
}

impl<T: Named> Table<T> {
    pub(super) const fn new() -> Self {
        Self {
            buckets: Atomic::null(),
            len: AtomicUsize::new(0),
        }
    }

    /// The record with this key. If there is none, `create` is called under `LOCK`, and may refuse.
    pub(super) fn intern(
        &self,
        names: &Names,
        key: Key<'_>,
        create: impl FnOnce() -> Result<Option<&'static T>, NoMemory>,
    ) -> Option<&'static T> {
        or_abort(library(|| {
            let pin = names.pin();
            let find = || self.buckets(&pin)?.search(key).ok();
            if let Some(record) = find() {
                return Ok(Some(record));
            }
            loop {
                let held = LOCK.hold();
                if let Some(record) = find() {
                    return Ok(Some(record));
                }
                let len = self.len.load(Ordering::Relaxed);
                if let Some(buckets) = self
                    .buckets(&pin)
                    .filter(|buckets| 2 * len < buckets.0.len())
                {
                    return Ok(create()?.inspect(|record| {
                        buckets.insert(record);
                        self.len.store(len + 1, Ordering::Relaxed);
                    }));
                }
                drop(held);
                self.grow((4 * len).max(64), &pin);
            }
        }))
    }

    fn buckets<'a>(&self, pin: &'a Guard) -> Option<&'a Buckets<T>> {
        // SAFETY: buckets are destroyed only by `grow`, after every pin that could see them is gone.
        unsafe { self.buckets.load(Ordering::Acquire, pin).as_ref() }
    }

    /// `capacity` is a power of two.
    fn grow(&self, capacity: usize, pin: &Guard) {
        let larger = Owned::new(Buckets((0..capacity).map(|_| Link::null()).collect()));
        let held = LOCK.hold();
        let present = self.buckets(pin).map_or(&[][..], |buckets| &buckets.0);
        if present.len() >= capacity {
            return drop(held);
        }
        present
            .iter()
            .filter_map(Link::get)
            .for_each(|record| larger.insert(record));
        let old = self.buckets.swap(larger, Ordering::Release, pin);
        drop(held);
        if !old.is_null() {
            // SAFETY: the swap made `old` unreachable for later pins, and only this call has it.
            unsafe { pin.defer_destroy(old) };
            pin.flush();
        }
    }
}
