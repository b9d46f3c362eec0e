//! The last few values of a series, without the heap.

use std::fmt;

/// The last 10 values pushed.
#[derive(Clone, Default)]
pub(crate) struct Recent<T> {
    /// Newest first.
    values: [T; LEN],
    len: usize,
}

const LEN: usize = 10;

impl<T: Copy> Recent<T> {
    pub(crate) fn push(&mut self, value: T) {
        self.values.copy_within(..LEN - 1, 1);
        self.values[0] = value;
        self.len = LEN.min(self.len + 1);
    }

    pub(crate) fn newest_first(&self) -> impl ExactSizeIterator<Item = T> {
        self.values[..self.len].iter().copied()
    }

    /// Adds up one field. Ten `u64`s, or ten `Duration`s in nanoseconds, can't overflow the sum.
    pub(crate) fn sum(&self, field: impl Fn(T) -> u128) -> u128 {
        self.newest_first().map(field).sum()
    }
}

impl<T: fmt::Debug> fmt::Debug for Recent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values[..self.len].fmt(f)
    }
}
