//! Where the ledger's records live: taken straight from `System`, and never given back.

use super::counter::Link;
use crate::sync::{AtomicUsize, Ordering, System, constructor, repeat};
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::NonNull;

/// The error when `System` refuses a record of this size. It is one word, so that results fit in
/// registers.
#[derive(Debug)]
pub(crate) struct NoMemory(pub(crate) usize);

impl NoMemory {
    pub(crate) fn of<T>() -> Self {
        Self(size_of::<T>())
    }
}

/// The source of records. It bypasses the global allocator, so that the allocator never calls
/// itself.
pub(crate) struct Memory {
    /// The bytes taken so far. Relaxed: a statistic that orders nothing.
    taken: AtomicUsize,
}

impl Memory {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { taken: AtomicUsize::new(0) }
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.taken.load(Ordering::Relaxed) as u64
    }

    /// Moves a value to memory that is never freed.
    pub(crate) fn leak<T>(&self, value: T) -> Result<&'static T, NoMemory> {
        let place = self.take(Layout::new::<T>())?.cast::<T>();
        // SAFETY: `place` is fresh, fits a `T`, and is never freed.
        unsafe {
            place.write(value);
            Ok(place.as_ref())
        }
    }

    /// Leaks an array, building it in place because the host's stack may be small.
    pub(crate) fn leak_array<T, const N: usize>(
        &self,
        mut make: impl FnMut(usize) -> T,
    ) -> Result<&'static [T; N], NoMemory> {
        let place = self.take(Layout::new::<[T; N]>())?.cast::<T>();
        // SAFETY: `place` is fresh, fits `N` values, all written here, and is never freed.
        unsafe {
            (0..N).for_each(|index| place.add(index).write(make(index)));
            Ok(place.cast().as_ref())
        }
    }

    /// Leaks a value that is all zeros, building it in place.
    ///
    /// # Safety
    ///
    /// All zeros are a valid `T`.
    #[cfg(feature = "stacks")]
    pub(crate) unsafe fn leak_zeroed<T>(&self) -> Result<&'static mut T, NoMemory> {
        let mut place = self.take(Layout::new::<T>())?.cast::<T>();
        // SAFETY: `place` is fresh, fits a `T`, and is never freed. The caller vouches for zeros.
        unsafe {
            place.write_bytes(0, 1);
            Ok(place.as_mut())
        }
    }

    /// Leaks an empty page.
    pub(crate) fn leak_page<T: Sync + 'static, const N: usize>(
        &self,
    ) -> Result<&'static Page<T, N>, NoMemory> {
        let links: *const [Link<T>; N] = self.leak_array(|_| Link::null())?;
        // SAFETY: a page is a transparent wrapper of such an array.
        Ok(unsafe { &*links.cast() })
    }

    /// Leaks a copy of some values.
    pub(crate) fn leak_slice<T: Copy>(&self, values: &[T]) -> Result<&'static [T], NoMemory> {
        let place = self.take(Layout::for_value(values))?.cast::<T>();
        // SAFETY: `place` is fresh, fits the values, and is never freed.
        unsafe {
            place.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len());
            Ok(std::slice::from_raw_parts(place.as_ptr(), values.len()))
        }
    }

    /// Leaks a copy of a name.
    pub(crate) fn leak_str(&self, text: &str) -> Result<&'static str, NoMemory> {
        // SAFETY: the bytes are a copy of valid UTF-8.
        self.leak_slice(text.as_bytes()).map(|bytes| unsafe { str::from_utf8_unchecked(bytes) })
    }

    fn take(&self, layout: Layout) -> Result<NonNull<u8>, NoMemory> {
        let layout = if layout.size() == 0 { Layout::new::<u128>() } else { layout };
        // SAFETY: the size is not zero.
        let place = NonNull::new(unsafe { System.alloc(layout) }).ok_or(NoMemory(layout.size()))?;
        self.taken.fetch_add(layout.size(), Ordering::Relaxed);
        Ok(place)
    }
}

/// One level of a sparse table. Entries are never removed.
#[repr(transparent)]
pub(crate) struct Page<T, const N: usize>([Link<T>; N]);

impl<T: Sync + 'static, const N: usize> Page<T, N> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self(repeat!(Link::null()))
        }
    }

    /// The entry at `index`. Any index is safe, also one from a corrupt tag.
    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<&'static T> {
        self.0.get(index)?.get()
    }

    /// The entry at `index`, made if there is none. If two threads race, the loser's is left
    /// unused. An index past the end fails as a lack of memory does.
    #[inline]
    pub(crate) fn get_or_insert(
        &self,
        index: usize,
        make: impl FnOnce() -> Result<&'static T, NoMemory>,
    ) -> Result<&'static T, NoMemory> {
        let link = self.0.get(index).ok_or(NoMemory::of::<T>())?;
        link.get().map_or_else(|| Ok(link.fill(make()?)), Ok)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &'static T)> {
        (0..N).filter_map(|index| Some((index, self.get(index)?)))
    }
}

/// A table of two levels.
impl<T: Sync + 'static, const INNER: usize, const N: usize> Page<Page<T, INNER>, N> {
    #[inline]
    pub(crate) fn find(&self, index: usize) -> Option<&'static T> {
        self.get(index / INNER)?.get(index % INNER)
    }

    pub(crate) fn find_or_insert(
        &self,
        index: usize,
        memory: &Memory,
        make: impl FnOnce() -> Result<&'static T, NoMemory>,
    ) -> Result<&'static T, NoMemory> {
        let page = self.get_or_insert(index / INNER, || memory.leak_page())?;
        page.get_or_insert(index % INNER, make)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, &'static T)> {
        self.iter().flat_map(|(outer, page)| {
            page.iter().map(move |(inner, entry)| (outer * INNER + inner, entry))
        })
    }
}
