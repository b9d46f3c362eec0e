//! An exchange until the head of its response is ready.

use super::body::counted;
use super::service::Exchange;
use crate::handles::budget::OverBudget;
use crate::handles::request::review::{current_stop, stop_of_current};
use crate::runtime::request_note::Reason;
use axum::Extension;
use axum::body::HttpBody;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

pin_project! {
    /// The future of a service under [`MemoryLayer`](crate::MemoryLayer).
    pub struct ResponseFuture<F> {
        // `None` if the request was refused, and once the handler has been dropped.
        #[pin]
        handler: Option<F>,
        refusal: Option<OverBudget>,
        // `None` once the response has been given.
        exchange: Option<Exchange>,
    }

    impl<F> PinnedDrop for ResponseFuture<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            let _guard = this.exchange.as_ref().map(Exchange::enter);
            this.handler.set(None);
        }
    }
}

impl<F> ResponseFuture<F> {
    pub(super) fn new(exchange: Exchange, admitted: Result<F, OverBudget>) -> Self {
        let (handler, refusal) =
            admitted.map_or_else(|error| (None, Some(error)), |it| (Some(it), None));
        Self { handler, refusal, exchange: Some(exchange) }
    }
}

/// How the handler's part of an exchange has ended.
enum Outcome<E> {
    /// The request goes on in the response's body.
    Streaming(Response),
    /// The request ends here.
    Complete(Result<Response, E>),
    Stopped(OverBudget),
}

impl<F, R, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<R, E>>,
    R: IntoResponse,
{
    type Output = Result<Response, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let exchange =
            this.exchange.as_mut().expect("a response's future was polled after its end");
        let guard = exchange.enter();
        let outcome = match this.refusal.take().or_else(current_stop) {
            Some(error) => Outcome::Stopped(error),
            None => {
                match this.handler.as_mut().as_pin_mut().map_or(Poll::Pending, |it| it.poll(cx)) {
                    Poll::Ready(output) => judge_response(output.map(R::into_response)),
                    Poll::Pending => match stop_of_current()
                        .map_or_else(|| exchange.watch.wait(cx.waker()), Err)
                    {
                        Ok(()) => return Poll::Pending,
                        Err(error) => Outcome::Stopped(error),
                    },
                }
            }
        };
        this.handler.set(None);
        drop(guard);

        let exchange = this.exchange.take().expect("it was there above");
        let output = match outcome {
            Outcome::Streaming(response) => return Poll::Ready(Ok(counted(response, exchange))),
            Outcome::Complete(output) => output,
            Outcome::Stopped(error) => Ok(refusal(error)),
        };
        exchange.request.finish();
        Poll::Ready(output)
    }
}

/// Enforces the budgets after the handler's last poll, inside the request.
fn judge_response<E>(output: Result<Response, E>) -> Outcome<E> {
    // A handler that was stopped while it ran has most likely answered a failed `check_budget`.
    if let Some(error) = current_stop() {
        return Outcome::Stopped(error);
    }
    let is_streamed = |response: &Response| response.body().size_hint().exact().is_none();
    match (stop_of_current(), output) {
        (None, Ok(response)) if !response.body().is_end_stream() => Outcome::Streaming(response),
        (Some(error), output)
            if error.reason == Reason::Own || output.as_ref().is_ok_and(is_streamed) =>
        {
            Outcome::Stopped(error)
        }
        (_, output) => Outcome::Complete(output),
    }
}

/// The text is fixed, so that a client learns nothing of other tenants or of the server's memory.
fn refusal(error: OverBudget) -> Response {
    let (status, text) = match error.reason {
        Reason::Own => (StatusCode::PAYLOAD_TOO_LARGE, "This request needs too much memory.\n"),
        Reason::Shared => {
            (StatusCode::TOO_MANY_REQUESTS, "Your requests together need too much memory.\n")
        }
        Reason::Process => (StatusCode::SERVICE_UNAVAILABLE, "The server is short of memory.\n"),
    };
    (status, Extension(error), text).into_response()
}

impl<F> fmt::Debug for ResponseFuture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
