//! Counting a block's allocation and free in the census.

use crate::ledger::base::counter::ThreadCell;
use crate::ledger::base::memory::Memory;
use crate::ledger::base::search::{insert, search};
use crate::ledger::base::tag::{KindId, Tag};
use crate::ledger::counters::census::{AGES, Bucket, BucketKey, BucketPart};
use crate::ledger::tree::zone::ZoneCounters;
use crate::sync::sized;

const RECENT: usize = sized(128, 2);

/// A cache entry: a zone's number and a bucket's key in one word, and the thread's part of that
/// bucket.
type Recent = ThreadCell<Option<(u64, &'static BucketPart)>>;

pub(super) struct Census {
    /// A direct-mapped cache of parts. There is none until the thread first counts in the census.
    recent: Option<&'static [Recent; RECENT]>,
    memory: &'static Memory,
}

impl Census {
    pub(super) fn new(memory: &'static Memory) -> Self {
        Self { recent: None, memory }
    }

    /// Counts an allocation, and returns the block's tag with the generation in it. Without memory
    /// for its counters, the census leaves the block out.
    #[inline(always)]
    pub(super) fn note_birth(
        &mut self,
        zone: &ZoneCounters,
        kind: KindId,
        tag: Tag,
        size: usize,
        generation: i64,
    ) -> Tag {
        let Some([cohort, class]) = self.parts(zone, BucketKey::cohort(kind, generation), size)
        else {
            return tag;
        };
        cohort.follow(generation);
        cohort.allocate(size);
        class.allocate(size);
        tag.born_in(generation)
    }

    /// Counts the free of a block of this age.
    #[inline(always)]
    pub(super) fn note_death(
        &mut self,
        zone: &ZoneCounters,
        kind: KindId,
        age: u32,
        size: usize,
        generation: i64,
    ) {
        let birth = Some(generation - i64::from(age)).filter(|_| (age as usize) < AGES - 1);
        let key = birth.map_or(BucketKey::oldest(kind), |birth| BucketKey::cohort(kind, birth));
        if let Some([cohort, class]) = self.parts(zone, key, size) {
            birth.inspect(|&birth| cohort.follow(birth));
            cohort.free(size);
            class.free(size);
        }
    }

    #[inline(always)]
    fn parts(
        &mut self,
        zone: &ZoneCounters,
        cohort: BucketKey,
        size: usize,
    ) -> Option<[&'static BucketPart; 2]> {
        Some([self.part(zone, cohort)?, self.part(zone, BucketKey::size(size))?])
    }

    #[inline(always)]
    fn part(&mut self, zone: &ZoneCounters, key: BucketKey) -> Option<&'static BucketPart> {
        let hash = u64::from(zone.id) << 32 | u64::from(key.0);
        let index = zone.id.wrapping_mul(9).wrapping_add(key.0) as usize % RECENT;
        match self.recent.and_then(|recent| recent[index].get()) {
            Some((known, part)) if known == hash => Some(part),
            _ => self.remember(zone, key, hash, index),
        }
    }

    #[cold]
    fn remember(
        &mut self,
        zone: &ZoneCounters,
        key: BucketKey,
        hash: u64,
        index: usize,
    ) -> Option<&'static BucketPart> {
        let recent =
            self.recent.or_else(|| self.memory.leak_array(|_| ThreadCell::new(None)).ok())?;
        self.recent = Some(recent);
        find(zone, key, self.memory).inspect(|&part| recent[index].set(Some((hash, part))))
    }
}

fn find(zone: &ZoneCounters, key: BucketKey, memory: &Memory) -> Option<&'static BucketPart> {
    let hash = key.0.into();
    let vacancy = match search(&zone.census, hash, |part| part.bucket.key == key) {
        Ok(part) => return Some(part),
        Err(vacancy) => vacancy,
    };
    let (buckets, is_wanted) = (&zone.zone.census, |bucket: &Bucket| bucket.key == key);
    let bucket = match search(buckets, hash, is_wanted) {
        Ok(bucket) => bucket,
        Err(_) => insert(buckets, hash, is_wanted, memory.leak(Bucket::new(key)).ok()?),
    };
    let part = memory.leak(BucketPart::new(bucket)).ok()?;
    bucket.parts.push(part, &part.next);
    vacancy.set(Some(part));
    Some(part)
}
