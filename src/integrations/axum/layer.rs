//! The layer's settings.

use super::service::MemoryService;
use crate::handles::scope::StatsScope;
use crate::report::panics;
use axum::http::request::Parts;
use std::fmt;
use std::sync::Arc;

type TenantOf = dyn Fn(&Parts) -> Option<StatsScope> + Send + Sync;

/// Counts and limits the memory of each HTTP request. Needs the feature `axum`.
///
/// ```
/// use axum::{Router, routing::get};
///
/// let app: Router = Router::new()
///     .route("/files/{name}", get(async || "hello"))
///     .layer(heapzones::MemoryLayer::new().limit(64 << 20));
/// ```
///
/// Each route is a zone named by its method and pattern, as `GET /files/{name}`. Paths that match no
/// route share the zone `(unmatched)`, and non-standard methods share `(unknown method)`. The
/// request's [`StatsScope`] is in its extensions. The inner service must be `Clone`, as axum's are.
///
/// A request lasts until its response's body has ended. One that is stopped before the head is sent
/// gets a status, with the [`OverBudget`](crate::OverBudget) in the response's extensions:
///
/// | [`Reason`](crate::Reason) | It has passed | Status |
/// |---|---|---|
/// | `Own` | its [`limit`](Self::limit) | 413 |
/// | `Shared` | the soft budget of its [`tenant`](Self::tenant) | 429 |
/// | `Process` | the limit of the [`Governor`](crate::Governor) | 503 |
///
/// If it is stopped later, its body ends in an error, so the client sees that the answer is cut.
/// Spawn tasks with [`stoppable`](crate::ZoneFutureExt::stoppable), so that they count and end too.
#[derive(Clone)]
pub struct MemoryLayer {
    pub(super) limit: Option<u64>,
    pub(super) tenant: Option<Arc<TenantOf>>,
}

impl MemoryLayer {
    /// A layer with no limit and no tenants. It wraps the panic hook, so that the memory of a
    /// backtrace is charged to no request.
    pub fn new() -> Self {
        panics::wrap_hook();
        Self { limit: None, tenant: None }
    }

    /// Stops a request once it has held more than `bytes`, with its tasks and its response's body.
    ///
    /// # Panics
    ///
    /// If `bytes` is 0.
    #[must_use]
    #[track_caller]
    pub fn limit(self, bytes: u64) -> Self {
        assert!(
            bytes > 0,
            "MemoryLayer::limit(0) would stop every request: for no limit, don't call it"
        );
        Self { limit: Some(bytes), ..self }
    }

    /// Runs each request under the scope that `of` gives, such as a [named](StatsScope::named) one
    /// with a [soft budget](StatsScope::set_soft_budget). When that is exceeded, the tenant's largest
    /// requests are stopped. If that can't cover the excess, its new requests get 429 at once.
    #[must_use]
    pub fn tenant(self, of: impl Fn(&Parts) -> Option<StatsScope> + Send + Sync + 'static) -> Self {
        Self { tenant: Some(Arc::new(of)), ..self }
    }
}

impl Default for MemoryLayer {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> tower_layer::Layer<S> for MemoryLayer {
    type Service = MemoryService<S>;

    fn layer(&self, inner: S) -> MemoryService<S> {
        MemoryService { inner, settings: self.clone() }
    }
}

impl fmt::Debug for MemoryLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryLayer").field("limit", &self.limit).finish_non_exhaustive()
    }
}
