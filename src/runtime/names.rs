//! Finding zones and kinds by name: a cache in each thread, in front of tables that are read without
//! a lock and replaced when they grow.

use super::local::{LOCAL, library};
use super::statics::{LEDGER, LOCK, or_abort};
use crate::ledger::{KindId, Link, NoMemory, ZoneRecord};
use crossbeam_epoch::{Atomic, Collector, Guard, Owned};
use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// The name of what stands in for a zone or kind past a limit.
pub(super) const OVERFLOW: &str = "(overflow)";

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

pub(crate) struct KindRecord {
    pub(crate) id: KindId,
    pub(crate) name: &'static str,
}

/// One thread's means of finding names.
pub(super) struct Names {
    pub(super) zones: Cache<ZoneRecord, 64>,
    pub(super) kinds: Cache<KindRecord, 16>,
}

impl Names {
    pub(super) fn new() -> Result<Self, NoMemory> {
        Ok(Self { zones: Cache::new()?, kinds: Cache::new()? })
    }
}

/// Pins the calling thread's epoch. Call it as the library.
fn pin() -> Guard {
    // Racing first calls each make a collector, since waiting for one could hang a forked child.
    let make = || COLLECTOR.fill(or_abort(LEDGER.memory.leak(Collector::new())));
    LOCAL.with(|local| {
        let handle = local.take_epoch_handle();
        let handle = handle.unwrap_or_else(|| COLLECTOR.get().unwrap_or_else(make).register());
        let guard = handle.pin();
        // After the exit hook nothing would drop a handle that is kept.
        if !local.has_exited.get() {
            local.epoch_handle.set(ManuallyDrop::new(Some(handle)));
        }
        guard
    })
}

/// A key in a few words: both ends of the name, which are the whole of it up to 16 bytes.
#[derive(Clone, Copy, PartialEq)]
struct Outline {
    place_and_len: u64,
    head: u64,
    tail: u64,
}

impl Outline {
    #[inline(always)]
    fn of((place, name): Key<'_>) -> Self {
        let bytes = name.as_bytes();
        let (head, tail) =
            if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
                (u64::from_ne_bytes(*head), u64::from_ne_bytes(*tail))
            } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
                (u32::from_ne_bytes(*head).into(), u32::from_ne_bytes(*tail).into())
            } else {
                (bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
            };
        Self { place_and_len: (bytes.len() as u64) << 32 | u64::from(place), head, tail }
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mixed = (self.head ^ self.tail.rotate_left(29)).wrapping_add(self.place_and_len << 8);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    }
}

type Answer<T> = Cell<Option<(Outline, &'static T)>>;

/// The last two answers for each of `SETS` hashes.
pub(super) struct Cache<T: 'static, const SETS: usize>(&'static [[Answer<T>; 2]; SETS]);

impl<T: Named, const SETS: usize> Cache<T, SETS> {
    fn new() -> Result<Self, NoMemory> {
        LEDGER.memory.leak_array(|_| Default::default()).map(Self)
    }

    #[inline(always)]
    pub(super) fn get(&self, key: Key<'_>) -> Option<&'static T> {
        let outline = Outline::of(key);
        let [newer, older] = &self.0[outline.hash() % SETS];
        let hit = |answer: &Answer<T>| {
            let (known, record) = answer.get()?;
            (known == outline && (key.1.len() <= 16 || record.key().1 == key.1)).then_some(record)
        };
        hit(newer).or_else(|| hit(older))
    }

    /// `find` must always give the same record for a key, or an overflow, which is not kept.
    #[inline]
    pub(super) fn get_or(&self, key: Key<'_>, find: impl FnOnce() -> &'static T) -> &'static T {
        self.get(key).unwrap_or_else(|| {
            let (record, outline) = (find(), Outline::of(key));
            if record.key().1 == key.1 {
                let [newer, older] = &self.0[outline.hash() % SETS];
                older.set(newer.replace(Some((outline, record))));
            }
            record
        })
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
        Self { buckets: Atomic::null(), len: AtomicUsize::new(0) }
    }

    /// The record with this key. If there is none, `create` is called under `LOCK`, and may refuse.
    pub(super) fn intern(
        &self,
        key: Key<'_>,
        create: impl FnOnce() -> Result<Option<&'static T>, NoMemory>,
    ) -> Option<&'static T> {
        or_abort(library(|| {
            let pin = pin();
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
                if let Some(buckets) =
                    self.buckets(&pin).filter(|buckets| 2 * len < buckets.0.len())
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
        present.iter().filter_map(Link::get).for_each(|record| larger.insert(record));
        let old = self.buckets.swap(larger, Ordering::Release, pin);
        drop(held);
        if !old.is_null() {
            // SAFETY: the swap made `old` unreachable for later pins, and only this call has it.
            unsafe { pin.defer_destroy(old) };
            pin.flush();
        }
    }
}
