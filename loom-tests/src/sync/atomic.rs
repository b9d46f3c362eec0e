//! The standard library's atomics and `Cell`, as far as the ledger uses them, on the tracker.

use super::Ordering::{self, Relaxed};
use super::tracker::{self, Location};
use std::marker::PhantomData;

/// What an atomic can hold.
pub(crate) trait Bits: Copy + PartialEq {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

impl Bits for bool {
    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

impl<T> Bits for *mut T {
    fn to_bits(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_bits(bits: u64) -> Self {
        std::ptr::with_exposed_provenance_mut(bits as usize)
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Bits for $integer {
            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

integers!(i64 u32 u64 usize);

pub(crate) struct Atomic<T>(Location, PhantomData<T>);

// SAFETY: loom's threads take turns on one real thread.
unsafe impl<T> Sync for Atomic<T> {}

impl<T: Bits> Atomic<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Location::new(value.to_bits()), PhantomData)
    }

    pub(crate) fn load(&self, order: Ordering) -> T {
        T::from_bits(self.0.load(order))
    }

    pub(crate) fn store(&self, value: T, order: Ordering) {
        self.0.store(value.to_bits(), order);
    }

    pub(crate) fn swap(&self, value: T, order: Ordering) -> T {
        self.change(order, |_| value)
    }

    pub(crate) fn compare_exchange(
        &self,
        from: T,
        to: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let exchange = |bits| (bits == from.to_bits()).then(|| to.to_bits());
        let found = T::from_bits(self.0.update(success, failure, &exchange));
        if found == from { Ok(found) } else { Err(found) }
    }

    pub(crate) fn fetch_update(
        &self,
        success: Ordering,
        failure: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut found = self.load(failure);
        while let Some(new) = change(found) {
            match self.compare_exchange(found, new, success, failure) {
                Ok(_) => return Ok(found),
                Err(now) => found = now,
            }
        }
        Err(found)
    }

    fn change(&self, order: Ordering, change: impl Fn(T) -> T) -> T {
        let change = |bits| Some(change(T::from_bits(bits)).to_bits());
        T::from_bits(self.0.update(order, Relaxed, &change))
    }
}

impl<T: Bits + Ord> Atomic<T> {
    pub(crate) fn fetch_add(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| T::from_bits(old.to_bits().wrapping_add(value.to_bits())))
    }

    pub(crate) fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| T::from_bits(old.to_bits().wrapping_sub(value.to_bits())))
    }

    pub(crate) fn fetch_max(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| old.max(value))
    }
}

/// Loom fails a model in which a store to the word is not ordered with this load.
pub(crate) fn load_own(word: &Atomic<i64>) -> i64 {
    i64::from_bits(word.0.load_own())
}

/// Loom fails a model in which any two uses of one are not ordered.
pub(crate) struct Cell<T>(std::cell::Cell<T>, usize);

impl<T: Copy> Cell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into(), tracker::add_cell())
    }

    pub(crate) fn get(&self) -> T {
        tracker::use_cell(self.1);
        self.0.get()
    }

    pub(crate) fn set(&self, value: T) {
        tracker::use_cell(self.1);
        self.0.set(value);
    }
}
