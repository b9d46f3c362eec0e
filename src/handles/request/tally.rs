//! Each zone's count of the requests that have ended in it.

use crate::ledger::{ByZone, Page};
use crate::runtime::LEDGER;
use crate::runtime::request_note::Reason;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The histogram's bounds are the powers of two from 1 KiB to 64 GiB.
const FIRST_BOUND: u64 = 1 << 10;
const BOUNDS: usize = 27;

static TALLIES: ByZone<Tally> = Page::new();

#[derive(Default)]
struct Tally {
    /// The requests whose `max` was in each bucket. The last bucket is above every bound.
    buckets: [AtomicU64; BOUNDS + 1],
    peak_sum: AtomicU64,
    /// By [`Reason`]. Release and Acquire: a reader who counts a stop also counts that request's end.
    stopped: [AtomicU64; 3],
}

/// One reading of a zone's tally.
pub(crate) struct Reading {
    pub(crate) count: u64,
    pub(crate) stopped_by: [u64; 3],
    pub(crate) peak_sum: u64,
    /// Each bound, and how many requests had a `max` up to it.
    pub(crate) peaks: Vec<(u64, u64)>,
}

/// `None` for lack of memory, and then the request goes uncounted.
fn tally_of(zone: u32) -> Option<&'static Tally> {
    let make = || LEDGER.memory.leak(Tally::default());
    TALLIES.find_or_insert(zone as usize, &LEDGER.memory, make).ok()
}

pub(super) fn count_end(zone: u32, max: u64) {
    let Some(tally) = tally_of(zone) else { return };
    let doublings = (max.saturating_sub(1) / FIRST_BOUND).checked_ilog2().map_or(0, |log| log + 1);
    tally.buckets[BOUNDS.min(doublings as usize)].fetch_add(1, Relaxed);
    tally.peak_sum.fetch_add(max, Relaxed);
}

pub(super) fn count_stop(zone: u32, reason: Reason) {
    tally_of(zone).map(|tally| tally.stopped[reason as usize].fetch_add(1, Release));
}

/// `None` if no request has ended in the zone. Call it as the library.
pub(crate) fn read(zone: u32) -> Option<Reading> {
    let tally = TALLIES.find(zone as usize)?;
    let stopped_by = tally.stopped.each_ref().map(|stopped| stopped.load(Acquire));
    let mut count = 0;
    let cumulative = tally.buckets.each_ref().map(|bucket| {
        count += bucket.load(Relaxed);
        count
    });
    let peaks = (0..BOUNDS).map(|index| (FIRST_BOUND << index, cumulative[index])).collect();
    Some(Reading { count, stopped_by, peak_sum: tally.peak_sum.load(Relaxed), peaks })
}
