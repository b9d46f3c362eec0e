//! Sampled call stacks: which line holds the memory.

mod names;
mod suspects;

use self::names::NAMES;
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::analysis::snapshot::tree_order;
use crate::runtime::sampler::{self, Pace, SAMPLES};
use crate::runtime::{self, LEDGER, library};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

/// Which blocks have their call stack taken. See [`set_sampling`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sampling {
    /// None. It is so at first.
    Off,
    /// About a thousand of the blocks at the peak, whatever its size. It is never finer than
    /// `Every(1 << 10)` or coarser than `Every(512 << 10)`.
    Auto,
    /// One in this many bytes on average, at random, so that no pattern of sizes can hide.
    Every(u64),
    /// Every block. The figures are then no estimates, but allocating is many times slower.
    All,
}

/// Relaxed: it only says whether there is anything to read.
static HAS_BEEN_ON: AtomicBool = AtomicBool::new(false);

/// Says which blocks to sample from now on, on all threads. It changes no other figure.
///
/// [`stacks`] covers the blocks that were allocated while sampling was on, until they are freed.
pub fn set_sampling(sampling: Sampling) {
    let pace = match sampling {
        Sampling::Off => Pace::Off,
        Sampling::Auto => Pace::Auto,
        Sampling::Every(mean) => Pace::Every(mean),
        Sampling::All => Pace::All,
    };
    if pace != Pace::Off {
        names::prepare();
        HAS_BEEN_ON.store(true, Ordering::Relaxed);
    }
    sampler::set_pace(pace);
}

/// Reads the sampled call stacks: a row for each zone and stack.
///
/// The first call reads the program's debug information, which can take a second.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// heapzones::set_sampling(heapzones::Sampling::All);
/// let _line = heapzones::Zone::named("text").run(|| " ".repeat(100));
///
/// let stacks = heapzones::stacks();
/// let row = stacks.rows.iter().find(|row| row.zone == "/text").unwrap();
/// assert_eq!(row.live.bytes, 100);
/// println!("{:?}\n{stacks}", row.site());
/// # }
/// ```
pub fn stacks() -> Stacks {
    if has_been_on() {
        names::prepare();
    }
    library(read)
}

/// Whether sampling has ever been on.
pub(crate) fn has_been_on() -> bool {
    HAS_BEEN_ON.load(Ordering::Relaxed)
}

/// Roughly the memory that [`stacks`] takes: for the debug information, and for each row's own copy
/// of the names of a few inlined frames at each address.
pub(crate) fn bytes_to_read() -> u64 {
    (128 << 20) + 512 * SAMPLES.rows().map(|row| row.addresses.len() as u64).sum::<u64>()
}

/// Applies the leak rule to each row, and makes every sample one generation older.
pub(crate) fn end_generation(generation: u64) {
    if has_been_on() {
        names::prepare();
        library(|| suspects::end_generation(generation));
    }
}

/// Gets ready for [`watched_site`]. Only the first call does any work.
pub(crate) fn prepare_to_watch() {
    // Acquire and Release: the tables that one thread has read serve the others.
    static IS_READY: AtomicBool = AtomicBool::new(false);
    if !IS_READY.load(Ordering::Acquire) {
        names::prepare();
        IS_READY.store(true, Ordering::Release);
    }
}

/// The site of this thread's first allocation, or first free, inside the last assertion. It
/// runs as the library's own work.
pub(crate) fn watched_site(is_free: bool) -> Option<Frame> {
    let addresses = runtime::with_sampler(|sampler| sampler.watched(is_free).to_vec())?;
    let mut names = NAMES.lock();
    let ids = names.resolve(&addresses);
    names.site(&ids).cloned()
}

fn read() -> Stacks {
    // The figures first, close together: resolving the frames takes much longer.
    let peak = runtime::peak_number();
    let readings: Vec<_> = SAMPLES.rows().map(|row| (row, row.read(peak))).collect();
    let samples = readings.iter().map(|(_, reading)| reading.samples).sum();
    let (dropped, exact) = (SAMPLES.dropped(), sampler::is_exact());
    let suspects = suspects::all();
    let zones: Vec<_> = LEDGER.zones().collect();
    let zones = tree_order(&zones).into_iter().enumerate();
    let zones: HashMap<_, _> =
        zones.map(|(order, (zone, path))| (zone.id, (order, path))).collect();

    // Different addresses can be the same lines: in an unrolled loop, or inside the allocator.
    let mut rows = HashMap::new();
    let mut names = NAMES.lock();
    for (row, reading) in readings.into_iter().filter(|(_, reading)| reading.samples > 0) {
        let Some((order, path)) = zones.get(&row.zone) else { continue };
        let ids = names.resolve(row.addresses);
        let sum = rows.entry((order, ids)).or_insert_with_key(|(_, ids)| StackRow {
            zone: path.clone(),
            frames: ids.iter().map(|&id| names.frame(id).clone()).collect(),
            live: Default::default(),
            at_peak: Default::default(),
            total: Default::default(),
            temporary: Default::default(),
            growing: suspects.contains(&suspects::key(row.zone, ids)),
        });
        sum.live = sum.live.plus(reading.live);
        sum.at_peak = sum.at_peak.plus(reading.at_peak);
        sum.total = sum.total.plus(reading.total);
        sum.temporary = sum.temporary.plus(reading.temporary);
    }
    drop(names);

    let mut rows: Vec<_> = rows.into_iter().collect();
    let size = |row: &StackRow| Reverse([row.at_peak, row.live, row.total].map(|it| it.bytes));
    rows.sort_unstable_by(|((zone_a, ids_a), a), ((zone_b, ids_b), b)| {
        (zone_a, size(a), ids_a).cmp(&(zone_b, size(b), ids_b))
    });
    Stacks { rows: rows.into_iter().map(|(_, row)| row).collect(), samples, dropped, exact }
}
