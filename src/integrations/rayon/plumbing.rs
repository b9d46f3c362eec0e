//! Rayon's five roles, each passed on to an inner value with the context entered wherever the
//! host's closures can run.

use super::items::Items;
use crate::handles::context::ZoneContext;
use rayon::iter::plumbing::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer,
};

pub(super) struct Within<'a, R> {
    context: &'a ZoneContext,
    inner: R,
}

impl<'a, R> Within<'a, R> {
    pub(super) fn new(context: &'a ZoneContext, inner: R) -> Self {
        Self { context, inner }
    }
}

impl<'a, T, C: Consumer<T>> Consumer<T> for Within<'a, C> {
    type Folder = Within<'a, C::Folder>;
    type Reducer = Within<'a, C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let Self { context, inner } = self;
        // `map_with` and its like clone their value here.
        let (left, right, reducer) = context.run(|| inner.split_at(index));
        (Within::new(context, left), Within::new(context, right), Within::new(context, reducer))
    }

    fn into_folder(self) -> Self::Folder {
        Within::new(self.context, self.context.run(|| self.inner.into_folder()))
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Within<'_, C> {
    fn split_off_left(&self) -> Self {
        Within::new(self.context, self.context.run(|| self.inner.split_off_left()))
    }

    fn to_reducer(&self) -> Self::Reducer {
        Within::new(self.context, self.inner.to_reducer())
    }
}

impl<T, F: Folder<T>> Folder<T> for Within<'_, F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Within::new(self.context, self.context.run(|| self.inner.consume(item)))
    }

    fn consume_iter<I: IntoIterator<Item = T>>(self, source: I) -> Self {
        let mut items = Items::in_batches(self.context, source.into_iter());
        // Lent, so that the guard outlasts whatever the folder does after the last item.
        Within::new(self.context, self.inner.consume_iter(&mut items))
    }

    fn complete(self) -> F::Result {
        self.context.run(|| self.inner.complete())
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Within<'_, R> {
    fn reduce(self, left: T, right: T) -> T {
        self.context.run(|| self.inner.reduce(left, right))
    }
}

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Within<'_, C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Output {
        self.inner.callback(Within::new(self.context, producer))
    }
}

impl<'a, P: Producer> Producer for Within<'a, P> {
    type Item = P::Item;
    type IntoIter = Items<'a, P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        Items::one_by_one(self.context, self.inner.into_iter())
    }

    fn min_len(&self) -> usize {
        self.inner.min_len()
    }

    fn max_len(&self) -> usize {
        self.inner.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.inner.split_at(index);
        (Within::new(self.context, left), Within::new(self.context, right))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        self.inner.fold_with(Within::new(self.context, folder)).inner
    }
}
