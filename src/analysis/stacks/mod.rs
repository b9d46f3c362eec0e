//! Sampled call stacks: which line holds the memory.

mod libraries;
mod names;
mod suspects;

use self::names::{Detail, Reader};
use crate::analysis::figures::stacks::{self as figures, merge::merge};
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::analysis::snapshot::tree_order;
use crate::ledger::Count;
use crate::runtime::failures::{self, Kept};
use crate::runtime::sampler::{self, Pace, SAMPLES};
use crate::runtime::{self, LEDGER, library};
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
/// Addresses that no earlier call has seen are looked up in the program's debug information, which
/// can take a second. If the process has no room for that, the frames have only addresses.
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
    read(Detail::Names)
}

/// As [`stacks`], but the frames have only addresses.
pub(crate) fn raw_stacks() -> Stacks {
    read(Detail::Addresses)
}

/// Whether sampling has ever been on.
pub(crate) fn has_been_on() -> bool {
    HAS_BEEN_ON.load(Ordering::Relaxed)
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
    site_of(&addresses)
}

/// The line that reports would list a stack under. Call it as the library.
pub(crate) fn site_of(addresses: &[usize]) -> Option<Frame> {
    let frames = Reader::new([addresses], Detail::Names).frames(addresses);
    figures::lead(&frames).cloned()
}

fn read(detail: Detail) -> Stacks {
    if has_been_on() {
        names::prepare();
    }
    library(|| {
        // The figures first, close together: finding the names takes much longer.
        let peak = runtime::peak_number();
        let mut readings: Vec<_> = SAMPLES.rows().map(|row| (row, row.read(peak))).collect();
        let samples = readings.iter().map(|(_, reading)| reading.samples).sum();
        let (dropped, exact) = (SAMPLES.dropped(), sampler::is_exact());
        let suspects = suspects::all();
        let zones: Vec<_> = LEDGER.zones().collect();
        let zones = tree_order(&zones).into_iter().enumerate();
        let zones: HashMap<_, _> =
            zones.map(|(order, (zone, path))| (zone.id, (order, path))).collect();
        readings.retain(|(row, reading)| reading.samples > 0 && zones.contains_key(&row.zone));
        readings.sort_unstable_by_key(|(row, _)| zones[&row.zone].0);

        let failures: Vec<_> = failures::read().1.collect();
        let failures = failures.iter().map(Kept::refusal);
        let failures =
            failures.filter(|it| !it.stack.is_empty() && zones.contains_key(&it.zone.id));

        let stacks = readings.iter().map(|(row, _)| row.addresses);
        let mut reader = Reader::new(stacks.chain(failures.clone().map(|it| it.stack)), detail);
        let rows = merge(readings.into_iter().map(|(row, reading)| StackRow {
            zone: zones[&row.zone].1.clone(),
            frames: reader.frames(row.addresses),
            live: reading.live,
            at_peak: reading.at_peak,
            total: reading.total,
            temporary: reading.temporary,
            growing: suspects.contains(&suspects::id(row)),
        }));
        let failed = failures.map(|failure| StackRow {
            zone: zones[&failure.zone.id].1.clone(),
            frames: reader.frames(failure.stack),
            live: Count::default(),
            at_peak: Count::default(),
            total: Count { blocks: 1, bytes: failure.size },
            temporary: Count::default(),
            growing: false,
        });
        Stacks { rows, samples, dropped, exact, failed: failed.collect() }
    })
}
