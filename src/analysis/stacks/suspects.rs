//! The leak rule, applied to the rows of stacks.
//!
//! The counters keep no ages, which would cost every sample more. The live samples are counted by
//! age when a generation ends.

use super::names::{FrameId, NAMES};
use crate::analysis::census::trend::{Holding, Trend};
use crate::ledger::AGES;
use crate::runtime::sampler::SAMPLES;
use crate::runtime::shared::Shared;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// For each row that has held a block at the end of a generation.
static TRENDS: Shared<BTreeMap<u64, Trend>> = Shared::new(BTreeMap::new());

/// Names a row by its lines and not by its addresses, which for one `Vec` change as it grows: the
/// allocator has other paths for larger blocks.
pub(super) fn key(zone: u32, frames: &[FrameId]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((zone, frames))
}

/// The keys of the rows that were growing when the last generation ended.
pub(super) fn all() -> HashSet<u64> {
    TRENDS.lock().iter().filter(|(_, trend)| trend.is_growing()).map(|(&key, _)| key).collect()
}

pub(super) fn end_generation(generation: u64) {
    let (mut trends, mut names) = (TRENDS.lock(), NAMES.lock());
    let (mut keys, mut holdings) = (HashMap::new(), HashMap::<u64, Holding>::new());
    SAMPLES.end_generation(|row, sample, age| {
        let key = keys.entry(std::ptr::from_ref(row));
        let key = *key.or_insert_with(|| self::key(row.zone, &names.resolve(row.addresses)));
        let (holding, age) = (holdings.entry(key).or_default(), age.min(AGES - 1));
        let weight = sample.weight.live();
        holding.live_by_age[age] = holding.live_by_age[age].plus(weight);
        // A sample of weight w, taken with the chance p = size / w, adds w²(1 - p).
        let others = weight.bytes.saturating_sub(sample.size as u64);
        holding.variance_by_age[age] += weight.bytes as f64 * others as f64;
    });
    for &key in holdings.keys() {
        trends.entry(key).or_default();
    }
    let nothing = Holding::default();
    for (key, trend) in trends.iter_mut() {
        *trend = trend.after(generation, holdings.get(key).unwrap_or(&nothing));
    }
}
