//! An exchange until the head of its response is ready.

use super::body::counted;
use super::service::Exchange;
use crate::handles::budget::OverBudget;
use crate::handles::request::review::{
    Stop, Verdict, enforce, enforce_after_poll, known_stop, review,
};
use crate::runtime::request_note::Reason;
use axum::Extension;
use axum::body::HttpBody;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tower_service::Service;

pin_project! {
    /// The future of a service under [`MemoryLayer`](crate::MemoryLayer).
    pub struct ResponseFuture<S, B> where S: Service<Request<B>> {
        #[pin]
        handler: Handler<S, B, S::Future>,
        // `None` if the allocator counts nothing, and once the response has been given.
        exchange: Option<Exchange>,
    }

    impl<S, B> PinnedDrop for ResponseFuture<S, B> where S: Service<Request<B>> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            let _guard = this.exchange.as_ref().map(Exchange::enter);
            this.handler.set(Handler::Ended);
        }
    }
}

pin_project! {
    #[project = HandlerFields]
    #[project_replace = HandlerParts]
    enum Handler<S, B, F> {
        Uncalled { service: S, request: Request<B> },
        Running { #[pin] future: F },
        Ended,
    }
}

impl<S: Service<Request<B>>, B> Handler<S, B, S::Future> {
    /// Calls the service if that is still to do, and polls its future. Fails instead if the request,
    /// which the thread is in, is refused or has been stopped.
    fn poll_unless_stopped(
        mut self: Pin<&mut Self>,
        exchange: &Exchange,
        cx: &mut Context<'_>,
    ) -> Result<Poll<<S::Future as Future>::Output>, OverBudget> {
        if !matches!(*self, Self::Uncalled { .. }) {
            known_stop().map_or(Ok(()), Err)?;
        } else if let HandlerParts::Uncalled { mut service, request } =
            self.as_mut().project_replace(Self::Ended)
        {
            match review() {
                Verdict::Within => self.set(Self::Running { future: service.call(request) }),
                Verdict::Over(error) => return Err(exchange.request.refuse(error)),
                Verdict::Stopped(error) => return Err(error),
            }
        }
        Ok(self.poll_running(cx))
    }

    fn poll_running(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<S::Response, S::Error>> {
        match self.project() {
            HandlerFields::Running { future } => future.poll(cx),
            _ => panic!("a response's future was polled after its end"),
        }
    }
}

impl<S: Service<Request<B>>, B> ResponseFuture<S, B> {
    /// `service` has been polled ready.
    pub(super) fn counted(exchange: Exchange, service: S, request: Request<B>) -> Self {
        Self { handler: Handler::Uncalled { service, request }, exchange: Some(exchange) }
    }

    pub(super) fn uncounted(future: S::Future) -> Self {
        Self { handler: Handler::Running { future }, exchange: None }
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

impl<S: Service<Request<B>, Response: IntoResponse>, B> Future for ResponseFuture<S, B> {
    type Output = Result<Response, S::Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let Some(exchange) = this.exchange else {
            return this.handler.poll_running(cx).map_ok(IntoResponse::into_response);
        };
        let guard = exchange.enter();
        let outcome = match this.handler.as_mut().poll_unless_stopped(exchange, cx) {
            Ok(Poll::Ready(output)) => judge_response(output.map(IntoResponse::into_response)),
            Ok(Poll::Pending) => {
                Outcome::Stopped(ready!(exchange.watch.wait_unless(enforce(), cx.waker())))
            }
            Err(error) => Outcome::Stopped(error),
        };
        this.handler.set(Handler::Ended);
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
    let is_streamed = |response: &Response| response.body().size_hint().exact().is_none();
    match (enforce_after_poll(), output) {
        // Most likely the handler has answered a failed `check_budget`.
        (Some(Stop::DuringPoll(error)), _) => Outcome::Stopped(error),
        (None, Ok(response)) if !response.body().is_end_stream() => Outcome::Streaming(response),
        (Some(Stop::AfterPoll(error)), output)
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

impl<S: Service<Request<B>>, B> fmt::Debug for ResponseFuture<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
