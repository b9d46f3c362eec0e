//! Sampling inside the allocator: the setting, each thread's state, and the process's samples.
//!
//! The allocator counts bytes down from a [`Sampler::gap`]. The block that reaches zero gets its
//! sample's number for a tag, so only its own free comes back here.

mod dice;

use super::LEDGER;
use crate::ledger::samples::{Sample, Samples, Source};
use crate::ledger::{Amount, Tag};
use crate::os::unwind::Trace;
use dice::Dice;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub(crate) static SAMPLES: Samples = Samples::new();

/// An encoded [`Pace`]. Relaxed: a change reaches a thread through `resample`.
static PACE: AtomicU64 = AtomicU64::new(OFF);
const OFF: u64 = 0;
const ALL: u64 = u64::MAX;
const AUTO: u64 = u64::MAX - 1;

/// The mean gap under [`Pace::Auto`], which follows the peak. Relaxed: any recent value will do.
static AUTO_MEAN: AtomicU64 = AtomicU64::new(FINEST_AUTO);
const FINEST_AUTO: u64 = 1 << 10;
const COARSEST_AUTO: u64 = 512 << 10;

/// A heap that is all renewed at its peak has this many samples. One that has only grown has
/// several times more, since its earlier blocks were sampled more finely.
const AUTO_SAMPLES: u64 = 512;

/// Some sample stands for more than itself. Relaxed: set before that sample's row is changed.
static HAS_ESTIMATES: AtomicBool = AtomicBool::new(false);

/// How many threads have seeded their generator, so that each gets its own sequence. Relaxed: it
/// orders nothing.
static SEEDED_THREADS: AtomicU64 = AtomicU64::new(0);

/// The seed that [`set_seed`] put in the place of the clock.
static FIXED_SEED: OnceLock<u64> = OnceLock::new();

/// How often to sample.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    Off,
    Auto,
    /// The mean bytes between samples.
    Every(u64),
    All,
}

pub(crate) fn set_pace(pace: Pace) {
    follow_peak();
    let encoded = match pace {
        Pace::Off => OFF,
        Pace::Auto => AUTO,
        Pace::All | Pace::Every(0) => ALL,
        Pace::Every(mean) => mean.min(AUTO - 1),
    };
    PACE.store(encoded, Relaxed);
    super::resample();
}

/// Makes a deterministic program sample the same blocks in every run. Call it before sampling is
/// switched on. Only the first call has an effect.
///
/// The calling thread always gets the same sequence. Other threads get theirs in the order in which
/// they first allocate.
pub(crate) fn set_seed(seed: u64) {
    if FIXED_SEED.set(seed).is_ok() {
        super::with_sampler(|sampler| sampler.dice = Some(Dice::for_thread(seed, 0)));
    }
}

/// Whether blocks are being sampled.
pub(crate) fn is_on() -> bool {
    PACE.load(Relaxed) != OFF
}

/// Whether each sample so far stands for itself alone.
pub(crate) fn is_exact() -> bool {
    !HAS_ESTIMATES.load(Relaxed)
}

fn follow_peak() {
    let mean = (super::process_peak() / AUTO_SAMPLES).clamp(FINEST_AUTO, COARSEST_AUTO);
    // Four significant bits, so that a few more bytes of arguments or paths change no sample.
    let mean = mean & u64::MAX << (mean.ilog2() - 3);
    if AUTO_MEAN.load(Relaxed) != mean {
        AUTO_MEAN.store(mean, Relaxed);
    }
}

/// The allocation or the free of a sampled block.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) size: usize,
    /// The number of the process's last peak before the event.
    pub(crate) peak: i64,
    /// The thread, and how many allocations it has made. It is the same at a block's allocation and
    /// at its free exactly if the block is temporary.
    pub(crate) moment: (u64, u64),
}

impl Event {
    /// The moment in one word. Different threads' counts start far apart.
    #[inline]
    fn moment(self) -> i64 {
        let (thread, allocations) = self.moment;
        thread.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(allocations) as i64
    }
}

/// One thread's state.
pub(crate) struct Sampler {
    /// Seeded at the first use.
    dice: Option<Dice>,
    /// The mean that the present gap was drawn with, which its sample must be weighted by; or `OFF`
    /// or `ALL`.
    mean: u64,
    trace: LazyTrace,
    /// The stacks of the first allocation and the first free inside an assertion.
    watched: [LazyTrace; 2],
}

impl Sampler {
    pub(crate) const fn new() -> Self {
        Self {
            dice: None,
            mean: OFF,
            trace: LazyTrace(None),
            watched: [const { LazyTrace(None) }; 2],
        }
    }

    /// The bytes until the next sample: the block that takes them to zero or below is sampled.
    #[inline]
    pub(crate) fn gap(&mut self) -> i64 {
        self.mean = match PACE.load(Relaxed) {
            AUTO => AUTO_MEAN.load(Relaxed),
            pace => pace,
        };
        match self.mean {
            OFF => i64::MAX,
            ALL => 1,
            mean => self.dice().gap(mean),
        }
    }

    /// Samples a block that would have had `tag`, and returns the number to tag it with instead.
    #[inline]
    pub(crate) fn take(&mut self, tag: Tag, zone: u32, event: Event) -> Option<u32> {
        let size = event.size as i64;
        let weight = match self.mean {
            OFF => return None,
            ALL => Amount { bytes: size, blocks: 1 },
            mean => self.estimate(event.size, mean),
        };
        let hash = self.trace.capture();
        let source = Source { zone, addresses: self.trace.addresses(), hash };
        let sample = Sample { tag, weight, size, moment: event.moment() };
        SAMPLES.take(&LEDGER.memory, source, sample, event.peak)
    }

    /// Keeps the stack of an allocation or a free that an assertion forbids.
    pub(crate) fn note_watched(&mut self, is_free: bool) {
        self.watched[usize::from(is_free)].capture();
    }

    /// What [`Self::note_watched`] kept last.
    pub(crate) fn watched(&self, is_free: bool) -> &[usize] {
        self.watched[usize::from(is_free)].addresses()
    }

    fn estimate(&mut self, size: usize, mean: u64) -> Amount {
        if is_exact() {
            HAS_ESTIMATES.store(true, Relaxed);
        }
        if PACE.load(Relaxed) == AUTO {
            follow_peak();
        }
        self.dice().weight(size, mean)
    }

    /// The thread's generator. Without a fixed seed, the clock makes each run of a program sample
    /// other blocks, so that runs can be averaged.
    fn dice(&mut self) -> &mut Dice {
        self.dice.get_or_insert_with(|| {
            let seed = FIXED_SEED.get().map_or_else(|| crate::os::now().as_nanos() as u64, |s| *s);
            Dice::for_thread(seed, SEEDED_THREADS.fetch_add(1, Relaxed) + 1)
        })
    }
}

/// A trace that is made at its first use, so that only threads which take stacks pay for one.
/// Without memory for it, every stack is empty.
struct LazyTrace(Option<&'static mut Trace>);

impl LazyTrace {
    #[inline(always)]
    fn capture(&mut self) -> u64 {
        if self.0.is_none() {
            // SAFETY: a trace of all zeros is an empty one.
            self.0 = unsafe { LEDGER.memory.leak_zeroed() }.ok();
        }
        self.0.as_mut().map_or(0, |trace| trace.capture())
    }

    #[inline]
    fn addresses(&self) -> &[usize] {
        self.0.as_ref().map_or(&[], |trace| trace.addresses())
    }
}

/// The tag that a sampled block would have had. After an overrun the number may be anything.
#[inline]
pub(crate) fn tag_of(number: u32) -> Option<Tag> {
    SAMPLES.tag_of(number)
}

/// Counts the free of a sampled block, on any thread, and returns what [`tag_of`] would.
#[inline]
pub(crate) fn release(number: u32, event: Event) -> Option<Tag> {
    SAMPLES.release(number, event.moment(), event.peak)
}
