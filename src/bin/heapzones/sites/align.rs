//! Pairs the lines of one function in two builds.
//!
//! An edit moves lines, adds some and removes some, but seldom reorders them. Of all pairings that
//! keep the order, this takes the one whose partners are most alike in the bytes that they allocate.

use crate::summary::{Measure, Place, Site};

/// Lines are paired this many at a time, which bounds time and memory.
const CHUNK: usize = 500;

pub(super) type Line<'a> = (&'a Place, &'a Site);

/// How well lines are paired, the higher the better: the likeness of their totals, then the number
/// of pairs that are equal in all figures, then the number that haven't moved.
type Score = (u128, usize, usize);

/// Every line of `old` and of `new`, each with its partner if it has one.
pub(super) fn pair<'a>(old: &[Line<'a>], new: &[Line<'a>]) -> Vec<[Option<Line<'a>>; 2]> {
    let (mut old, mut new) = (old.chunks(CHUNK), new.chunks(CHUNK));
    let mut pairs = Vec::new();
    while let (old @ Some(_), new) | (old, new @ Some(_)) = (old.next(), new.next()) {
        pairs.extend(pair_chunk(old.unwrap_or_default(), new.unwrap_or_default()));
    }
    pairs
}

fn with_pair((likeness, equal, unmoved): Score, old: Line, new: Line) -> Score {
    let [a, b] = [old, new].map(|(_, site)| u128::from(site.amounts[Measure::Total as usize]));
    let is_unmoved = old.0.line == new.0.line;
    // The bytes in common, less as the totals differ. Totals may be estimates, so a line that has
    // stayed in place beats a neighbour that is only a little more alike.
    let alike = a.min(b).pow(2) / a.max(b).max(1) * if is_unmoved { 5 } else { 4 };
    let is_equal = old.1.amounts == new.1.amounts;
    (likeness + alike, equal + usize::from(is_equal), unmoved + usize::from(is_unmoved))
}

fn pair_chunk<'a>(old: &[Line<'a>], new: &[Line<'a>]) -> Vec<[Option<Line<'a>>; 2]> {
    // best[o][n] is the best score of the first `o` old lines with the first `n` new ones.
    let mut best = vec![vec![Score::default(); new.len() + 1]; old.len() + 1];
    for (o, &old) in old.iter().enumerate() {
        for (n, &new) in new.iter().enumerate() {
            let unpaired = best[o][n + 1].max(best[o + 1][n]);
            best[o + 1][n + 1] = with_pair(best[o][n], old, new).max(unpaired);
        }
    }
    let mut pairs = Vec::new();
    let (mut o, mut n) = (old.len(), new.len());
    while o > 0 || n > 0 {
        if o > 0 && n > 0 && best[o][n] == with_pair(best[o - 1][n - 1], old[o - 1], new[n - 1]) {
            (o, n) = (o - 1, n - 1);
            pairs.push([Some(old[o]), Some(new[n])]);
        } else if o > 0 && best[o][n] == best[o - 1][n] {
            o -= 1;
            pairs.push([Some(old[o]), None]);
        } else {
            n -= 1;
            pairs.push([None, Some(new[n])]);
        }
    }
    pairs.reverse();
    pairs
}
