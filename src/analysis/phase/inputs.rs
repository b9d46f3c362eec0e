//! Each phase's runs by label, once for the whole process.
//!
//! The inputs form a tree that only grows. An input's hash, two bits a level, says which child to
//! follow. So finding one takes no lock, and threads share nothing but the inputs that they share.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::analysis::figures::InputStats;
use crate::handles::zone::Zone;
use crate::ledger::ScopeStats;
use crate::runtime::shared::Shared;

/// The most inputs of all phases together. One phase may have them all.
const MOST: usize = 65_536;

/// Set only under the lock of [`LISTS`], so that nobody ever waits for it.
type Link = OnceLock<&'static Input>;

/// The counters are independent of each other and publish nothing, so they are relaxed.
pub(super) struct Input {
    zone: Zone,
    label: Arc<str>,
    runs: AtomicU64,
    demand: AtomicU64,
    total: AtomicU64,
    total_blocks: AtomicU64,
    children: [Link; 4],
}

struct Lists {
    /// By the zone's number, in order of first appearance.
    of_zone: BTreeMap<u32, Vec<&'static Input>>,
    count: usize,
}

static ROOT: Link = Link::new();
static LISTS: Shared<Lists> = Shared::new(Lists { of_zone: BTreeMap::new(), count: 0 });

/// The link that leads to this input, or else the empty one where it belongs.
fn link(zone: Zone, label: &str) -> &'static Link {
    let mut hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((zone.id, label));
    let mut link = &ROOT;
    while let Some(other) = link.get().filter(|input| input.zone != zone || *input.label != *label)
    {
        link = &other.children[hash as usize % 4];
        hash = hash.rotate_right(2);
    }
    link
}

pub(super) fn find(zone: Zone, label: &str) -> Option<&'static Input> {
    link(zone, label).get().copied()
}

/// Finds or adds an input. After `None`, no other finds room either. Call it as the
/// library.
pub(super) fn add(zone: Zone, label: &Arc<str>) -> Option<&'static Input> {
    let Lists { of_zone, count } = &mut *LISTS.lock();
    let (link, list) = (link(zone, label), of_zone.entry(zone.id).or_default());
    if link.get().is_none() && *count < MOST {
        let [runs, demand, total, total_blocks] = Default::default();
        let (label, children) = (Arc::clone(label), Default::default());
        let input = Input { zone, label, runs, demand, total, total_blocks, children };
        list.push(link.get_or_init(|| Box::leak(Box::new(input))));
        *count += 1;
    }
    link.get().copied()
}

impl Input {
    pub(super) fn record(&self, run: &ScopeStats) {
        let sums =
            [(&self.total, run.total), (&self.total_blocks, run.total_blocks), (&self.runs, 1)];
        self.demand.fetch_max(run.demand(), Relaxed);
        for (sum, more) in sums {
            let _ = sum.fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(more)));
        }
    }
}

/// A zone's inputs. Call it as the library.
pub(super) fn read(zone: Zone) -> Vec<InputStats> {
    let inputs = LISTS.lock().of_zone.get(&zone.id).cloned().unwrap_or_default();
    let rows = inputs.into_iter().map(|input| InputStats {
        label: input.label.to_string(),
        runs: input.runs.load(Relaxed),
        demand: input.demand.load(Relaxed),
        total: input.total.load(Relaxed),
        total_blocks: input.total_blocks.load(Relaxed),
    });
    // One may have been added, and its first run not yet recorded.
    rows.filter(|input| input.runs > 0).collect()
}
