//! Numbers and pointers that have one writer at a time and any number of readers.
//!
//! Every store releases, and every load by another thread acquires. So a reader that sees one store
//! has seen all that its writer did before, and each protocol can be argued from program order
//! alone. On x86 these are ordinary moves.
//!
//! Throughout the ledger, a counter's `get` is for its writer and its `read` is for any thread.

use super::figures::{Count, Stats};
use crate::sync::{AtomicI64, AtomicPtr, Cell, Ordering, constructor, load_own};
use std::ptr;

/// A number with a single writer. Sums wrap, since the allocation path must not panic.
pub(crate) struct Counter(AtomicI64);

impl Counter {
    constructor! {
        pub(crate) fn new(value: i64) -> Self {
            Self(AtomicI64::new(value))
        }
    }

    /// Loads the value, for the thread that writes it.
    #[inline(always)]
    pub(crate) fn get(&self) -> i64 {
        load_own(&self.0)
    }

    /// Loads the value, for any thread.
    #[inline(always)]
    pub(crate) fn read(&self) -> i64 {
        self.0.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: i64) {
        self.0.store(value, Ordering::Release);
    }

    /// Adds without a locked instruction, and returns the sum.
    #[inline(always)]
    pub(crate) fn add(&self, amount: i64) -> i64 {
        // Only an atomic load and store become one instruction.
        let sum = self.0.load(Ordering::Relaxed).wrapping_add(amount);
        self.set(sum);
        sum
    }

    /// Stores `value` if it is higher. This has no branch, because one would often be mispredicted.
    #[inline(always)]
    pub(crate) fn raise(&self, value: i64) {
        self.set(value.max(self.get()));
    }
}

/// A field of a shared record that only the thread which holds the record touches.
///
/// The compiler can't check that rule, so no such field is visible outside the ledger, and inside
/// it the loom models check every access.
pub(crate) struct ThreadCell<T>(Cell<T>);

// SAFETY: one thread holds a record at a time, and it changes hands by a Release and an Acquire.
unsafe impl<T: Send> Sync for ThreadCell<T> {}

impl<T: Copy> ThreadCell<T> {
    constructor! {
        pub(crate) fn new(value: T) -> Self {
            Self(Cell::new(value))
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> T {
        self.0.get()
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: T) {
        self.0.set(value);
    }
}

/// Blocks and bytes that may be negative, as one thread's part of a sum can be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Amount {
    pub(crate) bytes: i64,
    pub(crate) blocks: i64,
}

impl Amount {
    pub(crate) const ZERO: Self = Self { bytes: 0, blocks: 0 };

    #[inline(always)]
    pub(crate) fn block(size: usize) -> Self {
        Self { bytes: size as i64, blocks: 1 }
    }

    /// Converts a cumulative amount, which is never negative.
    pub(crate) fn total(self) -> Count {
        Count { blocks: self.blocks as u64, bytes: self.bytes as u64 }
    }

    /// Converts a balance. A racing read can find one below zero, which becomes zero.
    pub(crate) fn live(self) -> Count {
        Count { blocks: self.blocks.max(0) as u64, bytes: self.bytes.max(0) as u64 }
    }
}

impl Stats {
    pub(crate) fn of(total: Amount, live: Amount, max: u64) -> Self {
        let (total, live) = (total.total(), live.live());
        Self {
            current: live.bytes,
            max: max.max(live.bytes),
            total: total.bytes,
            current_blocks: live.blocks,
            total_blocks: total.blocks,
        }
    }
}

impl std::ops::Add for Amount {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.wrapping_add(other.bytes),
            blocks: self.blocks.wrapping_add(other.blocks),
        }
    }
}

impl std::ops::Sub for Amount {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.wrapping_sub(other.bytes),
            blocks: self.blocks.wrapping_sub(other.blocks),
        }
    }
}

impl std::ops::Neg for Amount {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl std::ops::AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// An [`Amount`] with a single writer.
pub(crate) struct AmountCounter {
    pub(crate) bytes: Counter,
    pub(crate) blocks: Counter,
}

impl AmountCounter {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { bytes: Counter::new(0), blocks: Counter::new(0) }
        }
    }

    /// Adds to both counters, and returns the new number of bytes.
    #[inline(always)]
    pub(crate) fn add(&self, amount: Amount) -> i64 {
        self.blocks.add(amount.blocks);
        self.bytes.add(amount.bytes)
    }

    /// Loads both counters, for the thread that writes them.
    #[inline(always)]
    pub(crate) fn get(&self) -> Amount {
        Amount { bytes: self.bytes.get(), blocks: self.blocks.get() }
    }

    #[inline]
    pub(crate) fn read(&self) -> Amount {
        Amount { bytes: self.bytes.read(), blocks: self.blocks.read() }
    }

    /// Reads a counter of frees, the bytes last. A reader that has been overtaken by the writer
    /// detects that from the bytes, so they must be no older than the blocks.
    #[inline]
    pub(crate) fn read_frees(&self) -> Amount {
        Amount { blocks: self.blocks.read(), bytes: self.bytes.read() }
    }

    #[inline]
    pub(crate) fn set(&self, amount: Amount) {
        self.bytes.set(amount.bytes);
        self.blocks.set(amount.blocks);
    }
}

/// An atomic `Option<&'static T>`.
pub(crate) struct Link<T>(AtomicPtr<T>);

impl<T: Sync + 'static> Link<T> {
    constructor! {
        pub(crate) fn null() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        Self::target(self.0.load(Ordering::Acquire))
    }

    #[inline(always)]
    pub(crate) fn set(&self, to: Option<&'static T>) {
        self.0.store(Self::pointer(to), Ordering::Release);
    }

    /// Fills an empty link, and returns what it then holds: `to`, or what a racing call put there.
    pub(crate) fn fill(&self, to: &'static T) -> &'static T {
        let (null, new) = (ptr::null_mut(), Self::pointer(Some(to)));
        let earlier = self.0.compare_exchange(null, new, Ordering::AcqRel, Ordering::Acquire).err();
        earlier.and_then(Self::target).unwrap_or(to)
    }

    /// Stores `to`, and returns what the link held. Unlike `set`, it may race with other changes.
    pub(crate) fn swap(&self, to: Option<&'static T>) -> Option<&'static T> {
        Self::target(self.0.swap(Self::pointer(to), Ordering::AcqRel))
    }

    /// Changes the link if it holds `from`, and returns whether it did.
    pub(crate) fn replace(&self, from: Option<&'static T>, to: Option<&'static T>) -> bool {
        let (from, to) = (Self::pointer(from), Self::pointer(to));
        self.0.compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    /// Pushes `node` on a lock-free list that has this link as its head. `next` is the node's own
    /// link.
    pub(crate) fn push(&self, node: &'static T, next: &Self) {
        let node = Self::pointer(Some(node));
        // AcqRel: whoever follows the chain sees each node as its pusher left it.
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, |head| {
            next.set(Self::target(head));
            Some(node)
        });
    }

    #[inline(always)]
    fn pointer(to: Option<&'static T>) -> *mut T {
        to.map_or(ptr::null_mut(), |to| ptr::from_ref(to).cast_mut())
    }

    #[inline(always)]
    fn target(pointer: *mut T) -> Option<&'static T> {
        // SAFETY: a link holds only what `pointer` made: null, or a `&'static T`. It was stored
        // with Release and loaded with Acquire, so the target's initialisation is visible.
        unsafe { pointer.as_ref() }
    }
}

/// Tells the compiler to lay the calling branch out of the way.
#[cold]
#[inline(always)]
pub(crate) fn unlikely() {}

/// Whether two optional references are to the same record.
#[inline]
pub(crate) fn same<T>(a: Option<&T>, b: Option<&T>) -> bool {
    a.map(ptr::from_ref) == b.map(ptr::from_ref)
}
