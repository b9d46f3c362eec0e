//! Reading one zone's census. Readers take turns with each other and with the end of a generation.

use crate::ledger::base::counter::Amount;
use crate::ledger::base::figures::Count;
use crate::ledger::base::limits::MARGIN;
use crate::ledger::base::search::each;
use crate::ledger::base::tag::KindId;
use crate::ledger::counters::census::{AGES, Bucket, BucketKey};
use crate::ledger::tree::ledger::Ledger;
use crate::ledger::tree::zone::ZoneRecord;

/// A zone's blocks of one kind.
#[derive(Debug, PartialEq)]
pub(crate) struct AgeReading {
    pub(crate) total: Count,
    pub(crate) live_by_age: [Count; AGES],
    /// In the present generation.
    pub(crate) freed_by_age: [Count; AGES],
}

/// A zone's blocks of one size class.
#[derive(Debug, PartialEq)]
pub(crate) struct SizeReading {
    pub(crate) total: Count,
    pub(crate) live: Count,
}

impl Ledger {
    /// Reads each kind's blocks by age, in order of kind. With `ends_generation`, the frees that it
    /// reports are in no later reading.
    pub(crate) fn read_ages(
        &self,
        zone: &ZoneRecord,
        ends_generation: bool,
    ) -> Vec<(KindId, AgeReading)> {
        let (buckets, generation) = (buckets(zone), self.generation());
        let kinds = buckets.chunk_by(|a, b| a.key.kind() == b.key.kind());
        let read = |buckets: &[&Bucket]| {
            Some((buckets[0].key.kind().ok()?, read_kind(buckets, generation, ends_generation)))
        };
        kinds.filter_map(read).collect()
    }

    /// Reads each size class, with its least size, smallest first.
    pub(crate) fn read_sizes(&self, zone: &ZoneRecord) -> Vec<(u64, SizeReading)> {
        let read = |bucket: &Bucket| {
            let (least, sum) = (bucket.key.kind().err()?, bucket.sum());
            Some((least, SizeReading { total: sum.total.total(), live: sum.live.live() }))
        };
        buckets(zone).into_iter().filter_map(read).collect()
    }
}

fn buckets(zone: &ZoneRecord) -> Vec<&'static Bucket> {
    let mut buckets = Vec::new();
    each(&zone.census, |bucket| buckets.push(bucket));
    buckets.sort_by_key(|bucket| bucket.key);
    buckets
}

/// Adds up the buckets of one kind.
fn read_kind(buckets: &[&Bucket], generation: i64, ends_generation: bool) -> AgeReading {
    const OLDEST: usize = AGES - 1;
    let age_of = |bucket: &Bucket| {
        let kind = bucket.key.kind().unwrap_or(0);
        (0..OLDEST).find(|&age| BucketKey::cohort(kind, generation - age as i64) == bucket.key)
    };
    let read_live = || {
        let (mut total, mut live) = (Amount::ZERO, [Amount::ZERO; AGES]);
        for bucket in buckets {
            let age = age_of(bucket).unwrap_or(OLDEST);
            let (sum, older) = (bucket.sum(), bucket.born_before(generation - age as i64));
            total += sum.total;
            live[age] += sum.live - older;
            live[OLDEST] += older;
        }
        (total, live)
    };
    // The buckets are read one after another, so old blocks that are replaced meanwhile could count
    // twice or not at all. There are only so many old blocks, so retrying ends.
    let losses_of_older = || {
        let older = buckets.iter().filter(|bucket| age_of(bucket) != Some(0));
        older.map(|bucket| bucket.losses()).fold(0, i64::wrapping_add)
    };
    let (total, live) = loop {
        let (before, reading) = (losses_of_older(), read_live());
        if losses_of_older().wrapping_sub(before) <= MARGIN {
            break reading;
        }
    };

    let mut freed_by_age = [Amount::ZERO; AGES];
    for bucket in buckets {
        let freed = bucket.freed();
        freed_by_age[age_of(bucket).unwrap_or(OLDEST)] += freed - bucket.freed_before.read();
        if ends_generation {
            bucket.freed_before.set(freed);
        }
    }
    AgeReading {
        total: total.total(),
        live_by_age: live.map(Amount::live),
        freed_by_age: freed_by_age.map(Amount::live),
    }
}
