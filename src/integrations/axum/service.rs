//! The start of an exchange: its zone, its tenant and its request.

use super::future::ResponseFuture;
use super::layer::MemoryLayer;
use crate::handles::guard::Guard;
use crate::handles::request::watch::Watch;
use crate::handles::request::{Request, say_if_nothing_is_enforced};
use crate::handles::scope::{StatsScope, current_scope};
use crate::handles::zone::Zone;
use crate::runtime::{self, library};
use axum::extract::MatchedPath;
use axum::http::{self, Method};
use axum::response::{IntoResponse, Response};
use std::io::Write;
use std::task::{Context, Poll};
use tower_service::Service;

/// A service under [`MemoryLayer`].
#[derive(Clone, Debug)]
pub struct MemoryService<S> {
    pub(super) inner: S,
    pub(super) settings: MemoryLayer,
}

impl<S, B> Service<http::Request<B>> for MemoryService<S>
where
    S: Service<http::Request<B>, Response: IntoResponse> + Clone,
{
    type Response = Response;
    type Error = S::Error;
    type Future = ResponseFuture<S, B>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let (mut parts, body) = request.into_parts();
        if runtime::is_idle() {
            self.settings.limit.inspect(|_| say_if_nothing_is_enforced());
            // A handler that extracts the scope must still work.
            parts.extensions.insert(StatsScope::detached());
            return ResponseFuture::uncounted(
                self.inner.call(http::Request::from_parts(parts, body)),
            );
        }
        let zone = zone_of(&parts);
        let tenant = self.settings.tenant.as_ref().and_then(|of| of(&parts)).or_else(current_scope);
        let request = Request::start(tenant.as_ref(), zone, self.settings.limit);
        parts.extensions.insert(request.scope().clone());
        // The inner service is called in the first poll, so that the request is entered once for
        // both. It is `self.inner` that has been polled ready, so the clone stays behind.
        let clone = self.inner.clone();
        let ready = std::mem::replace(&mut self.inner, clone);
        let exchange = Exchange { zone, watch: Watch::default(), request };
        ResponseFuture::counted(exchange, ready, http::Request::from_parts(parts, body))
    }
}

/// One HTTP exchange, which passes from the response's future to its body.
pub(super) struct Exchange {
    zone: Zone,
    pub(super) watch: Watch,
    pub(super) request: Request,
}

impl Exchange {
    /// The guard must be dropped before the exchange.
    pub(super) fn enter(&self) -> Guard {
        let (zone, scope) = (Some(self.zone.record()), self.request.scope().0.hold(false));
        let context = runtime::Context { zone, scope: Some(Some(scope)), ..Default::default() };
        Guard::new(runtime::enter(context))
    }
}

/// Zones are kept for good, so nothing that a client chooses may be part of a name.
fn zone_of(request: &http::request::Parts) -> Zone {
    let is_standard = matches!(
        request.method,
        Method::GET
            | Method::POST
            | Method::PUT
            | Method::DELETE
            | Method::HEAD
            | Method::PATCH
            | Method::OPTIONS
            | Method::CONNECT
            | Method::TRACE
    );
    let parent = Zone::current();
    match request.extensions.get::<MatchedPath>() {
        None => parent.child("(unmatched)"),
        Some(_) if !is_standard => parent.child("(unknown method)"),
        Some(pattern) => child_named(parent, [request.method.as_str(), " ", pattern.as_str()]),
    }
}

/// The child whose name is `pieces` joined. A name of the usual length is joined on the stack.
fn child_named(parent: Zone, pieces: [&str; 3]) -> Zone {
    let (mut buffer, len) = ([0; 128], pieces.iter().map(|piece| piece.len()).sum());
    let mut rest = &mut buffer[..];
    let fits = pieces.iter().all(|piece| rest.write_all(piece.as_bytes()).is_ok());
    match fits.then(|| str::from_utf8(&buffer[..len])) {
        Some(Ok(name)) => parent.child(name),
        _ => parent.child(&library(|| pieces.concat())),
    }
}
