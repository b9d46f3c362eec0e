//! One point of the sweep: owners take turns at one ring. An iteration is a step.

use crate::ring::{self, Ring, Source};
use crate::threads::hand_over;
use crate::{Bench, Contestant};

/// A value for each axis, as in `owners=8 depth=2 size=16-255 steps=4 scopes=none freer=same`.
struct Point<'a>(&'a str);

impl Point<'_> {
    fn word(&self, axis: &str) -> &str {
        let value = self.0.split(' ').find_map(|pair| pair.strip_prefix(axis)?.strip_prefix('='));
        value.unwrap_or_else(|| panic!("the point has no {axis}"))
    }

    fn number(&self, axis: &str) -> usize {
        self.word(axis).parse().unwrap_or_else(|_| panic!("{axis} is not a number"))
    }

    /// The smallest and the largest.
    fn sizes(&self) -> (usize, usize) {
        let sizes = self.word("size");
        let (smallest, largest) = sizes.split_once('-').unwrap_or((sizes, sizes));
        let bytes = |size: &str| size.parse().expect("a size is a number of bytes");
        (bytes(smallest), bytes(largest))
    }
}

pub(crate) fn run<C: Contestant>(bench: &Bench) {
    let point = &Point(bench.workload());
    C::set_depth(point.number("depth"));
    let owners = 0..point.number("owners");
    let zones = || owners.clone().map(|n| C::zone(&format!("zone {n}"))).collect();
    match point.word("scopes") {
        "none" => take_turns::<C, _>(bench, point, zones(), |zone, turn| {
            C::run(zone, || turn.take());
        }),
        "one" => C::run_in(&mut C::scope(), || {
            take_turns::<C, _>(bench, point, zones(), |zone, turn| C::run(zone, || turn.take()));
        }),
        "each" => C::run(&mut C::zone("a"), || {
            let scopes = owners.map(|_| C::scope()).collect();
            take_turns::<C, _>(bench, point, scopes, |scope, turn| {
                C::run_in(scope, || turn.take());
            });
        }),
        other => panic!("scopes cannot be {other}"),
    }
}

/// What an owner does inside one guard.
struct Turn<'a> {
    ring: &'a mut Ring,
    steps: usize,
    /// Takes the old blocks, if another thread frees them.
    old: Option<&'a mut Vec<ring::Block>>,
}

impl Turn<'_> {
    #[inline(always)]
    fn take(self) {
        match self.old {
            None => self.ring.step(self.steps),
            Some(old) => self.ring.step_into(self.steps, old),
        }
    }
}

fn take_turns<C: Contestant, Owner>(
    bench: &Bench,
    point: &Point,
    mut owners: Vec<Owner>,
    enter: impl Fn(&mut Owner, Turn),
) {
    // A thread sets up its records for an owner at the first block that it makes or frees, which is
    // not what is measured here.
    let mut warm = Ring::new(1, Source::new(0, ring::SMALL));
    let mut first = Vec::with_capacity(2 * owners.len());
    for owner in &mut owners {
        enter(owner, Turn { ring: &mut warm, steps: 2, old: Some(&mut first) });
    }

    let (steps, (smallest, largest)) = (point.number("steps"), point.sizes());
    let blocks = ((4 << 20) / largest).clamp(4, 1024);
    let mut ring = Ring::new(blocks, Source::new(0, smallest..=largest).written_above(8 << 10));
    let turns = blocks.div_ceil(steps);
    let mut next = 0;
    let mut batch = |mut old: Option<&mut Vec<_>>| {
        for _ in 0..turns {
            enter(&mut owners[next], Turn { ring: &mut ring, steps, old: old.as_deref_mut() });
            next = if next + 1 == owners.len() { 0 } else { next + 1 };
        }
    };
    // The ring's first blocks belong to none of the owners, so they are replaced beforehand.
    for _ in 0..(4 * blocks).div_ceil(turns * steps) {
        batch(None);
    }
    match point.word("freer") {
        "same" => {
            drop(first);
            bench.run(turns * steps, &mut || batch(None));
        }
        "other" => {
            hand_over::<C, _>(bench, turns * steps, first, |old| batch(Some(old)), ring::free)
        }
        other => panic!("freer cannot be {other}"),
    }
}
