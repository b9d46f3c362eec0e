//! Room for rows and their addresses, in large chunks.
//!
//! Rows keep arriving for as long as the program is sampled, and are never freed. Allocated one by
//! one, they would lie all over the host's heap and keep its free blocks from merging.

use crate::ledger::base::counter::Link;
use crate::ledger::base::memory::Memory;
use crate::sync::constructor;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Gives out places for values of `T`, from chunks of `N`.
pub(super) struct Pack<T, const N: usize>(Link<Chunk<T, N>>);

struct Chunk<T, const N: usize> {
    /// How many places have been given out. Relaxed: it only keeps their takers apart.
    used: AtomicUsize,
    places: UnsafeCell<[MaybeUninit<T>; N]>,
}

// SAFETY: each place is given out once, empty, and the chunk itself never touches it.
unsafe impl<T: Sync, const N: usize> Sync for Chunk<T, N> {}

impl<T: Sync + 'static, const N: usize> Pack<T, N> {
    constructor! {
        pub(super) fn new() -> Self {
            Self(Link::null())
        }
    }

    /// Takes `count` places side by side. Threads that find a chunk full together each make a new
    /// one, and the last of those is used further.
    pub(super) fn take(
        &self,
        memory: &Memory,
        count: usize,
    ) -> Option<&'static mut [MaybeUninit<T>]> {
        self.0.get().and_then(|chunk| chunk.take(count)).or_else(|| {
            // SAFETY: zeros are a count, and places may hold anything.
            let chunk: &Chunk<T, N> = unsafe { memory.leak_zeroed() }.ok()?;
            let places = chunk.take(count);
            self.0.swap(Some(chunk));
            places
        })
    }
}

impl<T, const N: usize> Chunk<T, N> {
    #[expect(clippy::mut_from_ref, reason = "no place is given out twice")]
    fn take(&'static self, count: usize) -> Option<&'static mut [MaybeUninit<T>]> {
        let after = |used: usize| Some(used + count).filter(|&end| end <= N);
        let start = self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, after).ok()?;
        let first = self.places.get().cast::<MaybeUninit<T>>();
        // SAFETY: these places are in the chunk, and the count has moved past them for good.
        Some(unsafe { std::slice::from_raw_parts_mut(first.add(start), count) })
    }
}
