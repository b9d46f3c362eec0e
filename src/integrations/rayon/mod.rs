//! Parallel iterators whose work is charged to a context, on whichever thread rayon runs it.

mod items;
mod plumbing;

use crate::handles::context::ZoneContext;
use plumbing::Within;
use rayon::iter::plumbing::{Consumer, ProducerCallback, UnindexedConsumer};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

impl ZoneContext {
    /// [`rayon::join`], with each closure in this context. Needs the feature `rayon`.
    ///
    /// While it waits, the thread is in no zone or scope. So a job that it steals, and that has no
    /// context of its own, is charged to the root and not to the caller.
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() {
    /// let sort = heapzones::Zone::named("sort");
    /// let context = sort.run(heapzones::ZoneContext::current);
    /// let _halves = context.join(|| vec![1u8; 300], || vec![2u8; 400]);
    /// assert_eq!(sort.stats().current, 700);
    /// # }
    /// ```
    pub fn join<A: Send, B: Send>(
        &self,
        a: impl FnOnce() -> A + Send,
        b: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        Self::nowhere().run(|| rayon::join(|| self.run(a), || self.run(b)))
    }
}

/// Takes a [`ZoneContext`] along to rayon's workers, which are otherwise in the root with no scope.
/// Needs the feature `rayon`.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// use heapzones::{Zone, ZoneContext, ZoneParallelExt};
/// use rayon::prelude::*;
///
/// # fn main() {
/// let render = Zone::named("render");
/// let _tiles: Vec<Vec<u8>> = (0..100)
///     .into_par_iter()
///     .in_context(render.run(ZoneContext::current))
///     .map(|_| vec![1; 1000])
///     .collect();
/// assert_eq!(render.stats().current, 100 * 1000);
/// # }
/// ```
pub trait ZoneParallelExt: ParallelIterator {
    /// Runs the closures that follow inside `context`, even on a worker that steals them while it
    /// waits in another zone. The result is indexed if `self` is.
    ///
    /// Closures earlier in the chain stay outside. So does work that the later ones hand to rayon
    /// in their turn (`flat_map`'s inner iterators, `join`, `spawn`), which needs a context of its
    /// own.
    ///
    /// Items that own nothing, such as numbers and references, are fetched in batches, and the
    /// context is entered once a batch. For other items, and ahead of `enumerate`, `zip` and other
    /// adaptors that need an index, it is entered once an item.
    fn in_context(self, context: ZoneContext) -> ParInContext<Self> {
        ParInContext { base: self, context }
    }
}

impl<I: ParallelIterator> ZoneParallelExt for I {}

/// A parallel iterator whose consumers run inside a context. See [`ZoneParallelExt`].
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct ParInContext<I> {
    base: I,
    context: ZoneContext,
}

impl<I: ParallelIterator> ParallelIterator for ParInContext<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.base.drive_unindexed(Within::new(&self.context, consumer))
    }

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for ParInContext<I> {
    fn len(&self) -> usize {
        self.base.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.base.drive(Within::new(&self.context, consumer))
    }

    fn with_producer<C: ProducerCallback<I::Item>>(self, callback: C) -> C::Output {
        self.base.with_producer(Within::new(&self.context, callback))
    }
}
