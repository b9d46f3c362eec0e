//! An exchange while its response's body is sent.

use super::service::Exchange;
use crate::handles::budget::OverBudget;
use crate::handles::request::review::{Stop, enforce_after_poll, known_stop};
use crate::runtime::library;
use crate::runtime::request_note::Reason;
use axum::BoxError;
use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use http_body::{Body as _, Frame, SizeHint};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Wake, Waker};

type Polled = Poll<Option<Result<Frame<Bytes>, BoxError>>>;

/// Makes the response's body a part of the exchange's request.
pub(super) fn counted(response: Response, exchange: Exchange) -> Response {
    let length =
        response.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    response.map(|body| {
        let sending = Sending { body, exchange, unsent: length, is_started: false };
        Body::new(CountedBody::Unshared(State::Sending(sending)))
    })
}

struct Sending {
    body: Body,
    exchange: Exchange,
    /// What is left of the `Content-Length`. A server that has sent it all polls no further.
    unsent: Option<u64>,
    is_started: bool,
}

enum State {
    Sending(Sending),
    /// The body has been dropped, and every further poll fails.
    Stopped(OverBudget),
    Ended,
}

impl State {
    fn poll(&mut self, cx: &mut Context<'_>) -> Polled {
        let sending = match self {
            Self::Sending(sending) => sending,
            Self::Stopped(error) => return Poll::Ready(Some(Err(error.clone().into()))),
            Self::Ended => return Poll::Ready(None),
        };
        match sending.poll(cx) {
            Ok((polled, is_last)) => {
                if is_last {
                    self.finish(Self::Ended);
                }
                polled
            }
            Err(error) => {
                self.stop(error);
                self.poll(cx)
            }
        }
    }

    /// Ends a request whose body has been dropped.
    fn finish(&mut self, next: Self) {
        if let Self::Sending(sending) = std::mem::replace(self, next) {
            sending.exchange.request.finish();
        }
    }

    fn stop(&mut self, error: OverBudget) {
        self.drop_body();
        self.finish(Self::Stopped(error));
    }

    /// Drops the body inside the request.
    fn drop_body(&mut self) {
        if let Self::Sending(Sending { body, exchange, .. }) = self {
            let _guard = exchange.enter();
            *body = Body::empty();
        }
    }

    /// Drops the body if its request has been stopped. Otherwise has `on_stop` woken when it is.
    fn watch(&mut self, on_stop: &Waker) {
        let Self::Sending(Sending { exchange, .. }) = self else { return };
        let guard = exchange.enter();
        let stop = exchange.watch.wait_unless(known_stop(), on_stop);
        drop(guard);
        if let Poll::Ready(error) = stop {
            self.stop(error);
        }
    }

    /// Ends the request of a body that the server has dropped. The request has finished if the
    /// server has sent the whole length, or never started, as for `HEAD`. Otherwise the client hung up.
    fn abandon(&mut self) {
        let is_finished =
            matches!(self, Self::Sending(it) if !it.is_started || it.unsent == Some(0));
        self.drop_body();
        if is_finished { self.finish(Self::Ended) } else { *self = Self::Ended }
    }
}

impl Sending {
    /// Polls the body inside the request. Also returns whether this was the last poll that the body
    /// needs, in which case it has been dropped.
    fn poll(&mut self, cx: &mut Context<'_>) -> Result<(Polled, bool), OverBudget> {
        let _guard = self.exchange.enter();
        known_stop().map_or(Ok(()), Err)?;
        self.is_started = true;
        let polled = Pin::new(&mut self.body).poll_frame(cx).map_err(axum::Error::into_inner);
        let is_last = match &polled {
            Poll::Pending => false,
            Poll::Ready(None | Some(Err(_))) => true,
            Poll::Ready(Some(Ok(frame))) => {
                let sent = frame.data_ref().map_or(0, |data| data.len() as u64);
                self.unsent = self.unsent.map(|unsent| unsent.saturating_sub(sent));
                frame.is_trailers() || self.body.is_end_stream()
            }
        };
        match enforce_after_poll() {
            // The stream may have ended only because its source was stopped.
            Some(Stop::DuringPoll(error)) => Err(error),
            Some(Stop::AfterPoll(error)) if error.reason == Reason::Own || !is_last => Err(error),
            _ => {
                if is_last {
                    self.body = Body::empty();
                }
                Ok((polled, is_last))
            }
        }
    }
}

/// A server doesn't poll a body while its client isn't reading. So a body that needs more than one
/// poll is shared with a waker, which drops it as soon as the request is stopped.
enum CountedBody {
    Unshared(State),
    Shared(Arc<SharedBody>),
}

struct SharedBody {
    state: Mutex<State>,
    /// The waker of the server's task, which must hear of a stop too.
    server: Mutex<Waker>,
    on_stop: Waker,
}

struct DropOnStop {
    body: Weak<SharedBody>,
    runtime: Option<tokio::runtime::Handle>,
}

impl Wake for DropOnStop {
    /// The body is dropped by a task of its own. The stop may come from inside the body's poll, or
    /// from a thread outside the runtime that its destructor needs.
    fn wake(self: Arc<Self>) {
        let Some(body) = self.body.upgrade() else { return };
        let server = lock(&body.server).clone();
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move { lock(&body.state).watch(&body.on_stop) });
        }
        server.wake();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedBody {
    fn new(state: State, server: &Waker) -> Arc<Self> {
        let (server, runtime) =
            (Mutex::new(server.clone()), tokio::runtime::Handle::try_current().ok());
        library(|| {
            Arc::new_cyclic(|body| {
                let on_stop = Arc::new(DropOnStop { body: body.clone(), runtime }).into();
                Self { state: Mutex::new(state), server, on_stop }
            })
        })
    }
}

impl CountedBody {
    fn with_state<R>(&self, read: impl FnOnce(&State) -> R) -> R {
        match self {
            Self::Unshared(state) => read(state),
            Self::Shared(shared) => read(&lock(&shared.state)),
        }
    }
}

impl http_body::Body for CountedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let state = match &mut *self {
            Self::Unshared(state) => state,
            Self::Shared(shared) => {
                lock(&shared.server).clone_from(cx.waker());
                return lock(&shared.state).poll(cx);
            }
        };
        let polled = state.poll(cx);
        if matches!(state, State::Sending(_)) {
            let shared = SharedBody::new(std::mem::replace(state, State::Ended), cx.waker());
            let mut state = lock(&shared.state);
            state.watch(&shared.on_stop);
            if matches!(*state, State::Stopped(_)) {
                cx.waker().wake_by_ref();
            }
            drop(state);
            *self = Self::Shared(shared);
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.with_state(|state| matches!(state, State::Ended))
    }

    fn size_hint(&self) -> SizeHint {
        self.with_state(|state| match state {
            State::Sending(sending) => sending.body.size_hint(),
            State::Stopped(_) => SizeHint::default(),
            State::Ended => SizeHint::with_exact(0),
        })
    }
}

impl Drop for CountedBody {
    fn drop(&mut self) {
        match self {
            Self::Unshared(state) => state.abandon(),
            Self::Shared(shared) => lock(&shared.state).abandon(),
        }
    }
}
