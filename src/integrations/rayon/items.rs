//! The sequential iterator over one chunk of a parallel one.

use crate::handles::context::ZoneContext;
use crate::handles::guard::Guard;
use crate::runtime::library;
use std::collections::VecDeque;
use std::iter::Fuse;

/// The most bytes of items that are fetched ahead.
const BATCH_BYTES: usize = 4096;

/// Fetches items outside the context and hands them over inside it.
///
/// Rayon fuses a chain's closures into one loop, so those before `in_context` run during the
/// source's `next`, and those after it run between two calls of ours.
pub(super) struct Items<'a, I: Iterator> {
    context: &'a ZoneContext,
    source: Fuse<I>,
    ready: VecDeque<I::Item>,
    /// How many more items to fetch with the next. It doubles from none, so that a search which
    /// stops early wastes no more than it used.
    ahead: usize,
    most_ahead: usize,
    guard: Option<Guard>,
}

impl<'a, I: Iterator> Items<'a, I> {
    /// Enters anew for each item, as it must when `zip` alternates between two contexts.
    pub(super) fn one_by_one(context: &'a ZoneContext, source: I) -> Self {
        Self {
            context,
            source: source.fuse(),
            ready: VecDeque::new(),
            ahead: 0,
            most_ahead: 0,
            guard: None,
        }
    }

    /// Entering a scope takes a lock, which a batch shares. Items that may own memory are not held
    /// back, since that would raise the peaks being measured.
    pub(super) fn in_batches(context: &'a ZoneContext, source: I) -> Self {
        let mut items = Self::one_by_one(context, source);
        if !std::mem::needs_drop::<I::Item>() {
            items.most_ahead = BATCH_BYTES / size_of::<I::Item>().max(1);
        }
        items
    }

    fn outside<R>(&mut self, fetch: impl FnOnce(&mut Self) -> R) -> R {
        self.guard = None;
        let fetched = fetch(self);
        self.guard = Some(self.context.enter());
        fetched
    }

    fn fetch_batch(&mut self) -> Option<I::Item> {
        let first = self.source.next()?;
        if self.ahead > 0 {
            library(|| self.ready.reserve(self.ahead));
            self.ready.extend(self.source.by_ref().take(self.ahead));
        }
        self.ahead = (2 * self.ahead + 1).min(self.most_ahead);
        Some(first)
    }
}

impl<I: Iterator> Iterator for Items<'_, I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.ready.pop_front().or_else(|| self.outside(Self::fetch_batch))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.source.size_hint();
        let ready = self.ready.len();
        (least.saturating_add(ready), most.and_then(|most| most.checked_add(ready)))
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Items<'_, I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.outside(|items| items.source.next_back()).or_else(|| self.ready.pop_back())
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Items<'_, I> {}
