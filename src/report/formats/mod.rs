//! A report in the formats that other programs read.

mod folded;
mod json;
mod openmetrics;
mod pprof;
mod samples;

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

use crate::runtime::library;

/// Encodes a report in the library's own memory, then hands it to the caller's writer in one
/// piece. What that writer allocates is the caller's, and it needs no buffer.
pub(super) fn emit(
    mut out: impl Write,
    encode: impl FnOnce() -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    out.write_all(&library(encode)?)?;
    out.flush()
}

/// Numbers distinct keys from 0, in order of first appearance.
pub(super) struct Numbering<K>(HashMap<K, usize>);

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash> Numbering<K> {
    pub(super) fn number(&mut self, key: K, if_new: impl FnOnce()) -> usize {
        let next = self.0.len();
        *self.0.entry(key).or_insert_with(|| {
            if_new();
            next
        })
    }
}
