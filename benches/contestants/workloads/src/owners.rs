//! Traffic in which owners mix. An iteration is one block's allocation and free, on each thread.

use crate::blocks::BATCH;
use crate::ring::{self, Ring, SMALL, Source};
use crate::threads::{hand_over, in_step};
use crate::{Bench, Contestant};
use std::array;

fn small(seed: usize) -> Source {
    Source::new(seed, SMALL)
}

/// Zones take turns at one ring, so each free has a random owner.
pub(crate) fn mixed<C: Contestant>(bench: &Bench) {
    const STEPS: usize = 64;
    let mut zones: [_; 8] = array::from_fn(|n| C::zone(&format!("zone {n}")));
    let mut ring = C::run(&mut zones[0], || Ring::new(1024, small(0)));
    bench.run(zones.len() * STEPS * 8, &mut || {
        for _ in 0..8 {
            for zone in &mut zones {
                C::run(zone, || ring.step(STEPS));
            }
        }
    });
}

/// Many short guards each keep a few blocks, as those of a parser that builds a tree do.
pub(crate) fn tree<C: Contestant>(bench: &Bench) {
    const GUARDS: usize = 1000;
    const KEPT: usize = 4;
    let mut zones = ["a", "b", "c"].map(C::zone);
    let (mut source, mut blocks) = (small(0), Vec::with_capacity(GUARDS * KEPT));
    bench.run(GUARDS * KEPT, &mut || {
        C::measure(|| {
            for guard in 0..GUARDS {
                C::run(&mut zones[guard % 3], || source.keep(KEPT, &mut blocks));
            }
            ring::free(&mut blocks);
        });
    });
}

/// Short requests each replace a few entries that earlier ones left in a cache.
pub(crate) fn cache<C: Contestant>(bench: &Bench) {
    const REQUESTS: usize = 128;
    const PASSING: usize = 32;
    const STEPS: usize = 4;
    C::run(&mut C::zone("a"), || {
        let (mut source, mut ring) = (small(0), Ring::new(1024, small(1)));
        bench.run(REQUESTS * (PASSING + STEPS), &mut || {
            for _ in 0..REQUESTS {
                C::measure(|| {
                    source.pass(PASSING);
                    ring.step(STEPS);
                });
            }
        });
    });
}

pub(crate) fn poll<C: Contestant>(bench: &Bench) {
    C::run(&mut C::zone("a"), || bench.run(BATCH, &mut executor::<C>(0)));
}

pub(crate) fn poll2<C: Contestant>(bench: &Bench) {
    in_step::<C, _>(bench, BATCH, executor::<C>);
}

/// A batch that enters long-lived scopes in turn, as an executor polls its tasks.
fn executor<C: Contestant>(thread: usize) -> impl FnMut() {
    const TASKS: usize = 32;
    const STEPS: usize = 8;
    let mut tasks: [_; TASKS] = array::from_fn(|task| {
        let mut scope = C::scope();
        let ring = C::run_in(&mut scope, || Ring::new(8, small(thread * TASKS + task)));
        (scope, ring)
    });
    move || {
        for _ in 0..BATCH / (TASKS * STEPS) {
            for (scope, ring) in &mut tasks {
                C::run_in(scope, || ring.step(STEPS));
            }
        }
    }
}

/// A scope makes blocks, and a thread outside it frees them.
pub(crate) fn pipe<C: Contestant>(bench: &Bench) {
    const BLOCKS: usize = 256;
    let (mut scope, mut source) = (C::scope(), small(0));
    let fill = |blocks: &mut _| C::run_in(&mut scope, || source.keep(BLOCKS, blocks));
    C::run(&mut C::zone("a"), || hand_over::<C, _>(bench, BLOCKS, Vec::new(), fill, ring::free));
}

/// Two threads allocate and free large blocks in one zone, and write nothing to them.
pub(crate) fn buffers<C: Contestant>(bench: &Bench) {
    in_step::<C, _>(bench, BATCH, |thread| {
        let mut source = Source::new(thread, 8 << 10..=40 << 10);
        move || source.pass(BATCH)
    });
}
