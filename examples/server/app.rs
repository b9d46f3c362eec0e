//! The routes. They work under any global allocator, though only `ZoneAlloc` gives figures.

// The paths are spelled out so that tests and benchmarks can include this file from elsewhere.
#[path = "accounting.rs"]
mod accounting;
#[path = "files.rs"]
mod files;
#[path = "format.rs"]
mod format;
#[cfg(feature = "reports")]
#[path = "reports.rs"]
mod reports;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;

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
    let tenants = accounting::Tenants::new(limits.request, limits.tenant);
    let router = Router::new()
        .merge(format::routes())
        .merge(files::routes(limits.cache))
        .route_layer(from_fn_with_state(tenants, accounting::account))
        .layer(DefaultBodyLimit::max(MAX_BODY));
    // Added after the middleware, so that no budget keeps an operator from looking.
    #[cfg(feature = "reports")]
    let router = router.merge(reports::routes());
    router
}
