//! The leak rule, applied to the rows of stacks.
//!
//! The counters keep no ages, which would cost every sample more. The live samples are counted by
//! age when a generation ends.

use super::names::{Detail, Reader};
use crate::analysis::census::trend::{GroupTrend, Holding, Trend};
use crate::analysis::figures::stacks::{fingerprint, hash, site};
use crate::ledger::samples::Row;
use crate::runtime::sampler::SAMPLES;
use crate::runtime::shared::Shared;
use std::collections::{BTreeMap, BTreeSet, HashMap};

static PAST: Shared<Past> =
    Shared::new(Past { keys: BTreeMap::new(), sites: BTreeMap::new(), suspects: BTreeSet::new() });

struct Past {
    /// For each row's [`id`], the keys of its site and of its lines. The addresses of one `Vec`
    /// change as it grows, since the allocator has other paths for larger blocks; its lines don't.
    /// A row keeps its keys even if its names are found later, so that its trend goes on.
    keys: BTreeMap<usize, [u64; 2]>,
    /// Each zone and site that has held a block at the end of a generation.
    sites: BTreeMap<u64, Site>,
    /// The keys of the lines that were growing when the last generation ended.
    suspects: BTreeSet<u64>,
}

#[derive(Default)]
struct Site {
    rows: BTreeMap<u64, Trend>,
    together: GroupTrend,
}

/// Tells a row from all others. Rows are never moved or freed.
pub(super) fn id(row: &'static Row) -> usize {
    std::ptr::from_ref(row).addr()
}

/// The ids of the rows that were growing when the last generation ended.
pub(super) fn all() -> BTreeSet<usize> {
    let past = PAST.lock();
    let growing = past.keys.iter().filter(|(_, [_, lines])| past.suspects.contains(lines));
    growing.map(|(&id, _)| id).collect()
}

/// Gives keys to the rows that hold a block for the first time.
fn add_new_rows() {
    let (peak, past) = (crate::runtime::peak_number(), PAST.lock());
    let is_new =
        |row: &&'static Row| !past.keys.contains_key(&id(row)) && row.read(peak).live.bytes > 0;
    let rows: Vec<_> = SAMPLES.rows().filter(is_new).collect();
    drop(past);
    let mut reader = Reader::new(rows.iter().map(|row| row.addresses), Detail::Names);
    let Past { keys, sites, .. } = &mut *PAST.lock();
    for row in rows {
        // Another thread may have added it meanwhile.
        keys.entry(id(row)).or_insert_with(|| {
            let frames = reader.frames(row.addresses);
            let lines = hash((row.zone, fingerprint(&frames)));
            // A stack without a site is judged alone.
            let site = hash((row.zone, site(&frames).map(|frame| frame.place()).ok_or(lines)));
            sites.entry(site).or_default().rows.entry(lines).or_default();
            [site, lines]
        });
    }
}

pub(super) fn end_generation(generation: u64) {
    add_new_rows();
    let Past { keys, sites, suspects } = &mut *PAST.lock();
    let mut holdings = HashMap::<u64, Holding>::new();
    SAMPLES.end_generation(|row, sample, age| {
        // Another thread has only just filled this row. It is judged from the next generation on.
        let Some(keys) = keys.get(&id(row)) else { return };
        // A sample of weight w, taken with the chance p = size / w, adds w²(1 - p).
        let weight = sample.weight.live();
        let variance = weight.bytes as f64 * weight.bytes.saturating_sub(sample.size as u64) as f64;
        for &key in keys {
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
