//! A stack whose entries may be removed in any order.

/// Serial numbers are even; one more marks an entry as removed.
const REMOVED: u64 = 1;

/// Entries removed from below the top stay as gaps until they outnumber the rest, so that every
/// order of removal takes amortised logarithmic time and memory in proportion to what is live.
pub(super) struct Stack<T> {
    /// In order of serial number. The last is never a gap.
    entries: Vec<(u64, T)>,
    gaps: usize,
}

impl<T: Copy> Stack<T> {
    pub(super) const fn new() -> Self {
        Self { entries: Vec::new(), gaps: 0 }
    }

    #[inline]
    pub(super) fn top(&self) -> Option<T> {
        self.entries.last().map(|&(_, value)| value)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.entries.len() == self.entries.capacity()
    }

    /// The capacity that a full stack should grow to.
    pub(super) fn next_capacity(&self) -> usize {
        (2 * self.entries.capacity()).max(16)
    }

    /// Moves into a larger, empty buffer, and leaves the old one in its place. The caller allocates
    /// and frees, since it must not do so while it has the stack borrowed.
    pub(super) fn grow_into(&mut self, buffer: &mut Vec<(u64, T)>) {
        if buffer.capacity() > self.entries.capacity() {
            buffer.append(&mut self.entries);
            std::mem::swap(&mut self.entries, buffer);
        }
    }

    /// The stack must not be full, and `serial` must be even and the highest yet.
    #[inline]
    pub(super) fn push(&mut self, serial: u64, value: T) {
        debug_assert!(!self.is_full() && serial & REMOVED == 0);
        if !self.is_full() {
            self.entries.push((serial, value));
        }
    }

    /// Removes the top entry, if it has this serial number and the stack has no gaps.
    #[inline(always)]
    pub(super) fn pop(&mut self, serial: u64) -> Option<T> {
        let has_gaps = self.gaps != 0;
        self.entries.pop_if(|(top, _)| *top == serial && !has_gaps).map(|(_, value)| value)
    }

    /// `None` if there is no such entry.
    #[inline]
    pub(super) fn remove(&mut self, serial: u64) -> Option<T> {
        self.pop(serial).or_else(|| self.remove_anywhere(serial))
    }

    #[cold]
    fn remove_anywhere(&mut self, serial: u64) -> Option<T> {
        let index = self.entries.binary_search_by_key(&serial, |&(serial, _)| serial).ok()?;
        let value = self.entries[index].1;
        self.entries[index].0 |= REMOVED;
        self.gaps += 1;
        while self.entries.pop_if(|(serial, _)| *serial & REMOVED != 0).is_some() {
            self.gaps -= 1;
        }
        if 2 * self.gaps > self.entries.len() {
            self.entries.retain(|(serial, _)| serial & REMOVED == 0);
            self.gaps = 0;
        }
        Some(value)
    }

    /// Removes every entry, newest first.
    pub(super) fn clear(&mut self, each: impl FnMut(T)) {
        self.gaps = 0;
        let live = self.entries.drain(..).rev().filter(|(serial, _)| serial & REMOVED == 0);
        live.map(|(_, value)| value).for_each(each);
    }
}
