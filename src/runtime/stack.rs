//! A stack whose entries may be removed in any order.

use crate::ledger::unlikely;

/// Serial numbers are even; one more marks an entry as removed.
const REMOVED: u64 = 1;

/// A removed entry stays as a gap. On top it waits for a push to take its place, or for the next
/// removal. Below, gaps stay until they outnumber the rest, so that every order of removal takes amortised
/// logarithmic time and memory in proportion to what is live.
pub(super) struct Stack<T> {
    top: (u64, T),
    /// In order of serial number. The first is the bottom, unless that is on top.
    below: Vec<(u64, T)>,
    /// Those in `below`.
    gaps: usize,
}

impl<T: Copy> Stack<T> {
    /// `bottom` is on top while the stack is empty.
    pub(super) const fn new(bottom: T) -> Self {
        Self { top: (0, bottom), below: Vec::new(), gaps: 0 }
    }

    /// The newest entry that has not been removed.
    #[inline(always)]
    pub(super) fn top(&mut self) -> T {
        let top = self.top;
        if top.0 & REMOVED == 0 {
            return top.1;
        }
        unlikely();
        match self.below.last() {
            Some(&(serial, value)) if serial & REMOVED == 0 => value,
            _ => self.top_below_gaps(),
        }
    }

    #[cold]
    fn top_below_gaps(&mut self) -> T {
        self.take_gaps();
        self.top.1
    }

    #[inline(always)]
    fn take_gaps(&mut self) {
        if self.take_gap() && self.is_gap_on_top() {
            self.take_gaps_from_below();
        }
    }

    /// Takes off a gap that is on top, and returns whether there was one.
    #[inline(always)]
    fn take_gap(&mut self) -> bool {
        self.is_gap_on_top() && self.below.pop().map(|next| self.top = next).is_some()
    }

    #[cold]
    fn take_gaps_from_below(&mut self) {
        while self.take_gap() {
            self.gaps -= 1;
        }
    }

    #[inline(always)]
    fn is_gap_on_top(&self) -> bool {
        self.top.0 & REMOVED != 0
    }

    /// The serial number of a gap that is on top, which a push may use again.
    #[inline(always)]
    pub(super) fn gap_on_top(&self) -> Option<u64> {
        self.is_gap_on_top().then_some(self.top.0 & !REMOVED)
    }

    /// The entries that have not been removed, and then the bottom.
    pub(super) fn newest_first(&self) -> impl Iterator<Item = T> {
        let entries = std::iter::once(&self.top).chain(self.below.iter().rev());
        entries.filter(|(serial, _)| serial & REMOVED == 0).map(|&(_, value)| value)
    }

    pub(super) fn is_empty(&mut self) -> bool {
        self.take_gaps();
        self.below.is_empty()
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        !self.is_gap_on_top() && self.below.len() == self.below.capacity()
    }

    /// The capacity that a full stack should grow to.
    pub(super) fn next_capacity(&self) -> usize {
        (2 * self.below.capacity()).max(16)
    }

    /// Moves into a larger, empty buffer, and leaves the old one in its place. The caller allocates
    /// and frees, since it must not do so while it has the stack borrowed.
    pub(super) fn grow_into(&mut self, buffer: &mut Vec<(u64, T)>) {
        if buffer.capacity() > self.below.capacity() {
            buffer.append(&mut self.below);
            std::mem::swap(&mut self.below, buffer);
        }
    }

    /// The stack must not be full, and `serial` must be even, and above that of every other entry.
    #[inline(always)]
    pub(super) fn push(&mut self, serial: u64, value: T) {
        debug_assert!(!self.is_full() && serial & REMOVED == 0);
        if !self.is_full() {
            if !self.is_gap_on_top() {
                self.below.push(self.top);
            }
            self.top = (serial, value);
        }
    }

    /// Removes the entry on top if it has this serial number, and returns whether it had.
    #[inline(always)]
    pub(super) fn pop(&mut self, serial: u64) -> bool {
        let is_on_top = self.top.0 == serial;
        if is_on_top {
            self.top.0 = serial | REMOVED;
        }
        is_on_top
    }

    /// `None` if there is no such entry.
    #[inline(always)]
    pub(super) fn remove(&mut self, serial: u64) -> Option<T> {
        self.take_gaps();
        if self.pop(serial) { Some(self.top.1) } else { self.remove_below(serial) }
    }

    #[cold]
    fn remove_below(&mut self, serial: u64) -> Option<T> {
        let index = self.below.binary_search_by_key(&serial, |&(serial, _)| serial).ok()?;
        let value = self.below[index].1;
        self.below[index].0 |= REMOVED;
        self.gaps += 1;
        if 2 * self.gaps > self.below.len() {
            self.below.retain(|(serial, _)| serial & REMOVED == 0);
            self.gaps = 0;
        }
        Some(value)
    }

    /// Removes every entry, newest first.
    pub(super) fn clear(&mut self, mut each: impl FnMut(T)) {
        while !self.is_empty() {
            self.top.0 |= REMOVED;
            each(self.top.1);
        }
    }
}
