//! Where finished runs are kept: in buffers that threads write and readers merge.
//!
//! A thread that runs many phases has a buffer of its own, which a later thread inherits. Only a
//! reader ever contends for its lock.
//!
//! Claiming one is unsafe late in a thread's life. If the host uses the thread_local crate too, and
//! that crate's destructor has run, a claim panics; from a pthread key's destructor it would never
//! be given back. Nothing tells a thread that it is that far. So a thread's first runs go to one of
//! a few shared buffers, which covers short threads and phases that only a destructor runs. The
//! claim is made once, its panic is caught, and where panics abort it is never made.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use thread_local::ThreadLocal;

use super::tally::{Stamp, Tally};
use crate::analysis::figures::Run;
use crate::handles::zone::Zone;
use crate::runtime::library;

const SHARED_BUFFERS: usize = 16;
const RUNS_BEFORE_CLAIM: u64 = 64;

/// By the zone's number.
pub(super) type Tallies = BTreeMap<u32, Tally>;

/// Aligned so that two threads' locks never share a cache line.
#[repr(align(128))]
struct Buffer(Mutex<Tallies>);

impl Buffer {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn lock(&self) -> MutexGuard<'_, Tallies> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

static OWN: ThreadLocal<Buffer> = ThreadLocal::new();
static SHARED: [Buffer; SHARED_BUFFERS] = [const { Buffer::new() }; SHARED_BUFFERS];
/// Spreads threads over the shared buffers. Any value is right, so it needs no ordering.
static NEXT_SHARED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    // Neither has a destructor. In its teardown a thread may write to a buffer that another has
    // inherited, which the buffer's lock makes harmless.
    static BUFFER: Cell<Option<&'static Buffer>> = const { Cell::new(None) };
    static RUNS: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn record(zone: Zone, ended: Duration, run: &Run) {
    let number = RUNS.replace(RUNS.get() + 1);
    library(|| {
        if number == RUNS_BEFORE_CLAIM && cfg!(panic = "unwind") {
            claim();
        }
        let buffer = BUFFER
            .get()
            .unwrap_or_else(|| &SHARED[NEXT_SHARED.fetch_add(1, Relaxed) % SHARED_BUFFERS]);
        BUFFER.set(Some(buffer));
        let stamp = Stamp { ended, number };
        let mut tallies = buffer.lock();
        tallies.entry(zone.id).or_default().record(stamp, run);
    });
}

#[cold]
fn claim() {
    if let Ok(own) = catch_unwind(|| OWN.get_or(Buffer::new)) {
        BUFFER.set(Some(own));
    }
}

fn buffers() -> impl Iterator<Item = &'static Buffer> {
    SHARED.iter().chain(&OWN)
}

/// One zone's runs on all threads. Call it as the library.
pub(super) fn merge_zone(zone: Zone) -> Tally {
    let mut all = Tally::default();
    for buffer in buffers() {
        if let Some(tally) = buffer.lock().get(&zone.id) {
            all.merge(tally);
        }
    }
    all
}

/// Every zone's runs on all threads. Call it as the library.
pub(super) fn merge_all() -> Tallies {
    let mut all = Tallies::default();
    for buffer in buffers() {
        for (zone, tally) in buffer.lock().iter() {
            all.entry(*zone).or_default().merge(tally);
        }
    }
    all
}
