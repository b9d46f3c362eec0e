//! A report in the formats that other programs read.

mod folded;
mod json;
mod openmetrics;
mod pprof;
mod samples;

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, BufWriter, Write};

use crate::runtime::{Caller, library};

/// Encodes a report in the library's own memory, then hands it to the caller's writer in one
/// piece. What that writer allocates is the caller's, and it needs no buffer.
pub(super) fn emit(
    mut out: impl Write,
    encode: impl FnOnce() -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    out.write_all(&library(encode)?)?;
    out.flush()
}

/// As [`emit`], for a format that can be many times larger than a report: it is handed over in
/// pieces, as it is encoded.
pub(super) fn stream(
    out: impl Write,
    encode: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    struct CallersWriter<W>(W, Caller);

    impl<W: Write> Write for CallersWriter<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1.run(|| self.0.write(bytes))
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.run(|| self.0.flush())
        }
    }

    let mut out = CallersWriter(out, Caller::current());
    library(|| {
        let mut buffered = BufWriter::with_capacity(64 << 10, &mut out);
        let written = encode(&mut buffered).and_then(|()| buffered.flush());
        // Dropping it would write again after an error.
        drop(buffered.into_parts());
        written
    })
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
