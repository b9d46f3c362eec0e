//! The leak rule, applied to the rows of stacks.
//!
//! The counters keep no ages, which would cost every sample more. The live samples are counted by
//! age when a generation ends.

use super::names::{FrameId, NAMES};
use crate::analysis::census::trend::{GroupTrend, Holding, Trend};
use crate::analysis::figures::Frame;
use crate::runtime::sampler::SAMPLES;
use crate::runtime::shared::Shared;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

static PAST: Shared<Past> = Shared::new(Past { sites: BTreeMap::new(), suspects: BTreeSet::new() });

struct Past {
    /// Each zone and site that has held a block at the end of a generation.
    sites: BTreeMap<u64, Site>,
    /// The rows that were growing when the last one ended.
    suspects: BTreeSet<u64>,
}

#[derive(Default)]
struct Site {
    rows: BTreeMap<u64, Trend>,
    together: GroupTrend,
}

/// Names a row by its lines and not by its addresses, which for one `Vec` change as it grows: the
/// allocator has other paths for larger blocks.
pub(super) fn key(zone: u32, frames: &[FrameId]) -> u64 {
    hash((zone, frames))
}

/// The keys of the rows that were growing when the last generation ended.
pub(super) fn all() -> BTreeSet<u64> {
    PAST.lock().suspects.clone()
}

pub(super) fn end_generation(generation: u64) {
    let (mut past, mut names) = (PAST.lock(), NAMES.lock());
    let Past { sites, suspects } = &mut *past;
    let (mut keys, mut holdings) = (HashMap::new(), HashMap::<u64, Holding>::new());
    SAMPLES.end_generation(|row, sample, age| {
        let keys = keys.entry(std::ptr::from_ref(row)).or_insert_with(|| {
            let frames = names.resolve(row.addresses);
            let site = hash(("site", row.zone, names.site(&frames).map(Frame::place)));
            let row = key(row.zone, &frames);
            sites.entry(site).or_default().rows.entry(row).or_default();
            [site, row]
        });
        // A sample of weight w, taken with the chance p = size / w, adds w²(1 - p).
        let weight = sample.weight.live();
        let variance = weight.bytes as f64 * weight.bytes.saturating_sub(sample.size as u64) as f64;
        for &mut key in keys {
            holdings.entry(key).or_default().add(age, weight, variance);
        }
    });

    let nothing = Holding::default();
    let holding = |key| holdings.get(&key).unwrap_or(&nothing);
    suspects.clear();
    for (&key, site) in sites {
        let (mut riser, earlier) = ((0, 0), suspects.len());
        for (&row, trend) in &mut site.rows {
            let before = trend.bytes();
            *trend = trend.after(generation, holding(row));
            riser = riser.max((trend.bytes().saturating_sub(before), row));
            suspects.extend(trend.is_growing().then_some(row));
        }
        // A row that is a suspect by itself explains its site's growth.
        let holder = site.together.update(generation, holding(key), riser.1);
        suspects.extend(holder.filter(|_| suspects.len() == earlier));
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
