//! A future that ends when its request is stopped.

use super::chain::Sizes;
use super::{InContext, InContextFields};
use crate::handles::budget::OverBudget;
use crate::handles::request::Request;
use crate::handles::request::review::{enforce, known_stop};
use crate::handles::request::watch::Watch;
use crate::runtime::request_note::Reason;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pin_project! {
    /// A future that fails when its request is stopped. See
    /// [`limited`](super::ZoneFutureExt::limited) and [`stoppable`](super::ZoneFutureExt::stoppable).
    #[must_use = "futures do nothing unless they are polled"]
    pub struct Limited<F> {
        #[pin]
        inner: InContext<F>,
        watch: Watch,
        // The request that `limited` has started, until it ends. It is dropped after the future.
        request: Option<Request>,
    }
}

impl<F> Limited<F> {
    pub(super) fn new(inner: InContext<F>) -> Self {
        Self { inner, watch: Watch::default(), request: None }
    }
}

impl<F: Future> Future for Limited<F> {
    type Output = Result<F::Output, OverBudget>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (this, waker) = (self.project(), cx.waker());
        let InContextFields { future, place } = this.inner.project();
        let sizes = Sizes { wrapper: size_of::<Self>(), future: size_of::<F>() };
        let poll = |future: &mut Pin<&mut Option<F>>| {
            let future = future.as_mut().as_pin_mut().expect("`Limited` was polled after its end");
            known_stop().map_or_else(|| Ok(future.poll(cx)), Err)
        };
        place.run(sizes, future, poll, |mut future, polled, started| {
            if started.is_some() {
                *this.request = started;
            }
            let output = polled
                .map_or_else(|stop| Poll::Ready(Err(stop)), |it| judge(it, this.watch, waker));
            if output.is_ready() {
                future.set(None);
                *this.watch = Watch::default();
                this.request.take().into_iter().for_each(Request::finish);
            }
            output
        })
    }
}

/// Enforces the budgets at the end of a poll, inside the request, and says what the poll gives.
///
/// A finished output is discarded only if the request has passed its own limit. For any other reason
/// the aim is to free memory, which a request that ends does anyway.
fn judge<T>(polled: Poll<T>, watch: &mut Watch, waker: &Waker) -> Poll<Result<T, OverBudget>> {
    match (polled, enforce()) {
        (Poll::Ready(_), Some(stop)) if stop.reason == Reason::Own => Poll::Ready(Err(stop)),
        (Poll::Ready(output), _) => Poll::Ready(Ok(output)),
        (Poll::Pending, stop) => watch.wait_unless(stop, waker).map(Err),
    }
}

impl<F> fmt::Debug for Limited<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limited").field("place", &self.inner.place).finish_non_exhaustive()
    }
}
