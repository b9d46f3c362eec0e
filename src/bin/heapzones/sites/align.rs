//! Pairs the lines of one function in two builds.
//!
//! An edit moves lines, adds some and removes some, but seldom reorders them. Of all pairings that
//! keep the order, this takes the one that leaves the fewest bytes to explain.

use super::{Amounts, Measure, Place};

/// Lines are paired this many at a time, which bounds time and memory.
const CHUNK: usize = 500;

type Line<'a> = (Place<'a>, Amounts);

/// How well lines are paired, the higher the better: the bytes of their totals that partners
/// share, then the pairs that are equal in all figures, then the pairs that haven't moved.
type Score = (u128, usize, usize);

/// For each of the `new` lines, the figures of the `old` line that it was, if any.
pub(super) fn counterparts(old: &[Line], new: &[Line]) -> Vec<Option<Amounts>> {
    let mut old = old.chunks(CHUNK);
    new.chunks(CHUNK).flat_map(|new| pair(old.next().unwrap_or_default(), new)).collect()
}

fn pair(old: &[Line], new: &[Line]) -> Vec<Option<Amounts>> {
    let with_pair = |(shared, equal, unmoved): Score, old: &Line, new: &Line| {
        let total = |line: &Line| u128::from(line.1[Measure::Total as usize]);
        (
            shared + total(old).min(total(new)),
            equal + usize::from(old.1 == new.1),
            unmoved + usize::from(old.0.line == new.0.line),
        )
    };
    // best[o][n] is the best score of the first `o` old lines with the first `n` new ones.
    let mut best = vec![vec![Score::default(); new.len() + 1]; old.len() + 1];
    for (o, old) in old.iter().enumerate() {
        for (n, new) in new.iter().enumerate() {
            let unpaired = best[o][n + 1].max(best[o + 1][n]);
            best[o + 1][n + 1] = with_pair(best[o][n], old, new).max(unpaired);
        }
    }
    let mut partners = vec![None; new.len()];
    let (mut o, mut n) = (old.len(), new.len());
    while o > 0 && n > 0 {
        if best[o][n] == with_pair(best[o - 1][n - 1], &old[o - 1], &new[n - 1]) {
            (o, n) = (o - 1, n - 1);
            partners[n] = Some(old[o].1);
        } else if best[o][n] == best[o - 1][n] {
            o -= 1;
        } else {
            n -= 1;
        }
    }
    partners
}
