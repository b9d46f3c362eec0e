//! The work that every contestant does.
//!
//! A contestant's binary is run as `BINARY WORKLOAD time|share MILLISECONDS` or
//! `BINARY WORKLOAD count BATCHES`, and prints one number; see [`Bench`].

pub mod blocks;
pub mod client;
mod compilers;
pub mod memory;
mod owners;
mod ring;
mod sampler;
mod shader;
mod sweep;
pub mod threads;

pub use sampler::Bench;

/// How an allocator marks the owner of the work.
pub trait Contestant {
    type Zone;
    type Scope;

    /// One of a set of siblings, two levels below the root.
    fn zone(name: &str) -> Self::Zone;

    fn run<R>(zone: &mut Self::Zone, work: impl FnOnce() -> R) -> R;

    /// One of a set of long-lived scopes under one parent.
    fn scope() -> Self::Scope;

    fn run_in<R>(scope: &mut Self::Scope, work: impl FnOnce() -> R) -> R;

    /// Runs `work` in a scope of its own.
    #[inline(always)]
    fn measure(work: impl FnOnce()) {
        Self::run_in(&mut Self::scope(), work);
    }

    /// Puts the zones and scopes at this level instead of the second. It comes before any is made.
    fn set_depth(_depth: usize) {}

    /// Makes the work that follows reach its peaks for the first time.
    fn reset_peaks() {}

    /// Goes round all that a thread does.
    fn on_thread(work: impl FnOnce()) {
        work();
    }
}

/// An allocator that has no notion of an owner.
pub struct NoZones;

impl Contestant for NoZones {
    type Zone = ();
    type Scope = ();

    fn zone(_: &str) {}

    #[inline]
    fn run<R>((): &mut (), work: impl FnOnce() -> R) -> R {
        work()
    }

    fn scope() {}

    #[inline]
    fn run_in<R>((): &mut (), work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// Runs the workload that the command line names.
pub fn main<C: Contestant>() {
    run::<C>(&Bench::from_args());
}

/// Runs the workload that `bench` names.
pub fn run<C: Contestant>(bench: &Bench) {
    C::on_thread(|| match bench.workload() {
        "pair" => blocks::pair::<C>(bench),
        "churn" => blocks::churn::<C>(bench),
        "lower" => blocks::lower::<C>(bench),
        "rising" => blocks::rising::<C>(bench),
        "guard" => blocks::guard::<C>(bench),
        "threads" => threads::churn::<C>(bench),
        "remote" => threads::remote::<C>(bench),
        "mixed" => owners::mixed::<C>(bench),
        "tree" => owners::tree::<C>(bench),
        "cache" => owners::cache::<C>(bench),
        "poll" => owners::poll::<C>(bench),
        "poll2" => owners::poll2::<C>(bench),
        "pipe" => owners::pipe::<C>(bench),
        "buffers" => owners::buffers::<C>(bench),
        point if point.contains('=') => sweep::run::<C>(bench),
        "syn" => compilers::syn::<C>(bench),
        "naga" => compilers::naga::<C>(bench),
        "block-bytes" => memory::per_block::<C>(ring::SMALL),
        "thread-bytes" => memory::per_thread::<C>(),
        "zone-bytes" => memory::per_zone::<C>(),
        other => match other.strip_prefix("block-bytes-").map(str::parse) {
            Some(Ok(size)) => memory::per_block::<C>(size..=size),
            _ => panic!("this contestant has no workload named {other}"),
        },
    });
}
