//! The profile that continuous profilers scrape: Go's four sample types, within their limits.
//!
//! They subtract each stack's `alloc_*` values from those of the last scrape, and Pyroscope takes
//! any fall for a restart. So those values are the stacks' own estimates here, which only rise,
//! and are not fitted to their zone's exact figure as the `inuse_*` values are.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{GO_TYPES, begin, down_to_site, inuse_columns};
use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::fingerprint;
use crate::analysis::report::Report;
use crate::report::formats::samples::Tree;
use crate::report::formats::{Numbering, emit};

/// Pyroscope's default limits. It refuses a profile that passes either.
const MOST_SAMPLES: usize = 16_000;
const MOST_BYTES: usize = 4 << 20;

struct Sample<'a> {
    zone: usize,
    frames: &'a [Frame],
    /// In the order of [`GO_TYPES`].
    values: [u64; 4],
}

impl Report {
    /// Writes a gzipped profile with exactly the layout of Go's `/debug/pprof/heap`.
    #[cfg_attr(not(feature = "axum"), allow(dead_code, reason = "only `routes` serves it"))]
    pub(crate) fn write_pprof_heap(&self, out: impl Write) -> io::Result<()> {
        emit(out, || {
            let tree = Tree::new(&self.snapshot.zones, self.stacks.as_ref());
            let samples = largest_first(samples(self, &tree));
            let mut kept = samples.len().min(MOST_SAMPLES - 1);
            loop {
                match encode(self, &tree, samples.split_at(kept))? {
                    (gzipped, ..=MOST_BYTES) => return Ok(gzipped),
                    _ => kept = kept * 2 / 3,
                }
            }
        })
    }
}

/// One sample for each zone and distinct stack, without those whose values are all zero.
fn samples<'a>(report: &Report, tree: &Tree<'a>) -> Vec<Sample<'a>> {
    let zones = &report.snapshot.zones;
    let own_blocks = tree.own(|zone| zone.stats.total_blocks);
    let [blocks, bytes] = inuse_columns(tree, zones);
    let (mut samples, mut numbers) = (Vec::new(), Numbering::default());
    for (index, (zone, row)) in tree.samples().enumerate() {
        let (allocations, allocated) = match row {
            Some(row) => (row.total.blocks, row.total.bytes),
            None if report.stacks.is_some() => (0, 0),
            None => (own_blocks[zone], zones[zone].own_total),
        };
        let frames = row.map_or(&[][..], down_to_site);
        let add = || samples.push(Sample { zone, frames, values: [0; 4] });
        let number = numbers.number((zone, fingerprint(frames)), add);
        add_to(&mut samples[number].values, [allocations, allocated, blocks[index], bytes[index]]);
    }
    samples.retain(|sample| sample.values != [0; 4]);
    samples
}

/// Sorts by a sample's share of the live bytes or of the allocated ones, whichever is larger.
fn largest_first(mut samples: Vec<Sample>) -> Vec<Sample> {
    let [_, allocated, _, live] = sum(&samples).map(|sum| u128::from(sum.max(1)));
    samples.sort_by_key(|sample| {
        let values = sample.values.map(u128::from);
        Reverse((values[1] * live).max(values[3] * allocated))
    });
    samples
}

/// The live blocks of the samples that are left out become one sample, so the heap still adds up.
fn encode<'a>(
    report: &'a Report,
    tree: &Tree<'a>,
    (kept, left_out): (&[Sample<'a>], &[Sample]),
) -> io::Result<(Vec<u8>, usize)> {
    let mut builder = begin(&report.snapshot, Some(report), &GO_TYPES);
    for sample in kept {
        builder.sample(sample.frames, &tree.zones_of(sample.zone), sample.values)?;
    }
    if !left_out.is_empty() {
        let [_, _, blocks, bytes] = sum(left_out);
        builder.sample(&[], &[], [0, 0, blocks, bytes])?;
    }
    builder.finish()
}

fn sum(samples: &[Sample]) -> [u64; 4] {
    let mut sum = [0; 4];
    samples.iter().for_each(|sample| add_to(&mut sum, sample.values));
    sum
}

fn add_to(sums: &mut [u64; 4], values: [u64; 4]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = sum.saturating_add(value));
}

#[cfg(test)]
#[path = "heap_tests.rs"]
mod tests;
