//! The cost of one of heapzones' calls.

use crate::zones::{Zones, parent};
use heapzones::Parcel;
use std::hint::black_box;
use std::thread;
use workloads::blocks::{alternate, one_pair};
use workloads::{Bench, Contestant};

pub fn named(bench: &Bench) {
    round_pairs(bench, |name| {
        let _zone = heapzones::zone(name);
        one_pair();
    });
}

pub fn measure(bench: &Bench) {
    let measure = || Zones::measure(one_pair);
    Zones::zone("a").run(|| alternate(bench, measure, measure));
}

pub fn phase(bench: &Bench) {
    round_pairs(bench, |name| heapzones::phase(name).run(one_pair));
}

/// Benchmarks `enter`, with the names of two sibling zones in turn.
fn round_pairs(bench: &Bench, enter: impl Fn(&str)) {
    parent().run(|| alternate(bench, || enter("parse"), || enter("codegen")));
}

pub fn nest_measures(bench: &Bench, depth: usize) {
    nest(bench, depth, |inside| Zones::measure(inside));
}

pub fn nest_phases(bench: &Bench, depth: usize) {
    nest(bench, depth, |inside| heapzones::phase("descend").run(inside));
}

/// An iteration recurses through `enter` to `depth`, and holds a block at each level.
fn nest(bench: &Bench, depth: usize, enter: fn(&dyn Fn())) {
    fn descend(depth: usize, enter: fn(&dyn Fn())) {
        if depth > 0 {
            enter(&|| {
                let _held = black_box(Box::new([1_u64; 4]));
                descend(depth - 1, enter);
            });
        }
    }

    let work = || parent().run(|| bench.run(1, &mut || descend(depth, enter)));
    thread::scope(|threads| {
        let roomy = thread::Builder::new().stack_size(256 << 20);
        roomy.spawn_scoped(threads, work).expect("a thread starts");
    });
}

/// Two zones adopt one parcel by turns.
pub fn adopt(bench: &Bench, blocks: usize) {
    let ([a, b], parcel) = (["a", "b"].map(Zones::zone), Parcel::new());
    let mut held = Vec::with_capacity(blocks);
    a.run(|| parcel.run(|| held.resize_with(blocks, || black_box(Box::new([1_u64; 4])))));
    alternate(bench, || a.run(|| parcel.adopt()), || b.run(|| parcel.adopt()));
    assert_eq!(b.stats().current, 32 * blocks as u64, "the last to adopt holds the blocks");
}
