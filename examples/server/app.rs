//! The routes, under one `MemoryLayer`.

// The paths are spelled out so that tests and benchmarks can include this file from elsewhere.
#[path = "audit.rs"]
mod audit;
#[path = "files.rs"]
mod files;
#[path = "format.rs"]
mod format;
#[path = "tenants.rs"]
mod tenants;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use heapzones::{MemoryLayer, OverBudget};

/// Work is stopped only at an await or a check, so this bounds how far one step can pass a budget.
const MAX_BODY: usize = 256 << 10;

/// The bytes that each may hold.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub request: u64,
    /// All running requests of one tenant together.
    pub tenant: u64,
    pub cache: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { request: 8 << 20, tenant: 256 << 20, cache: 64 << 20 }
    }
}

pub fn router(limits: Limits) -> Router {
    let tenants = tenants::Tenants::new(limits.tenant);
    let memory = MemoryLayer::new()
        .limit(limits.request)
        .tenant(move |request| Some(tenants.scope_of(&request.headers)));
    Router::new()
        .merge(format::routes())
        .merge(files::routes(limits.cache))
        .merge(audit::routes())
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(memory)
}

/// A handler's error: a status, and the reason for the client.
struct Refusal(StatusCode, String);

impl From<OverBudget> for Refusal {
    /// If the request has been stopped, the layer answers in the place of this.
    fn from(_: OverBudget) -> Self {
        Self(StatusCode::TOO_MANY_REQUESTS, "the tenant is over its memory budget".to_owned())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}
