//! The middleware: a zone for each route, a named scope for each tenant, and a limit on each request.

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use heapzones::{OverBudget, StatsScope, Zone, ZoneFutureExt, check_budget};
use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Context;

/// Clients choose their own names here, so the names are bounded. A real service would take the
/// tenant from its authentication.
const MAX_TENANTS: usize = 100;
const MAX_NAME: usize = 64;

pub async fn account(
    State(tenants): State<Arc<Tenants>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let tenant = tenants.scope_of(tenant_name(request.headers())?)?;
    // The route's pattern and not its URL, since zones are kept for good.
    let zone = Zone::named("request").child(route.as_str().trim_start_matches('/'));
    // This scope is only for reading the peak, since `limited` keeps its own to itself.
    let scope = tenant.run(StatsScope::new);
    let work = scope.run(|| within_budgets(next.run(request)).limited(tenants.request_budget));
    let answer = work.in_zone(zone).await.flatten().map_err(Refusal::from);
    Ok(([("x-peak-bytes", scope.stats().max)], answer).into_response())
}

/// `limited` judges only the request's own budget. This gives the work up at its start, or at any
/// await, while the tenant is over its own.
async fn within_budgets(work: impl Future<Output = Response>) -> Result<Response, OverBudget> {
    let mut work = pin!(work);
    let poll = |task: &mut Context| {
        check_budget()?;
        work.as_mut().poll(task).map(Ok)
    };
    poll_fn(poll).await
}

pub fn tenant_name(headers: &HeaderMap) -> Result<&str, Refusal> {
    let name = headers.get("x-tenant").map_or(Ok("public"), |name| str::from_utf8(name.as_bytes()));
    name.ok().filter(|name| (1..=MAX_NAME).contains(&name.len())).ok_or_else(|| {
        let problem = format!("x-tenant must be 1 to {MAX_NAME} bytes of UTF-8");
        Refusal(StatusCode::BAD_REQUEST, problem)
    })
}

pub struct Tenants {
    request_budget: u64,
    tenant_budget: u64,
    scopes: Mutex<HashMap<String, StatsScope>>,
}

impl Tenants {
    pub fn new(request_budget: u64, tenant_budget: u64) -> Arc<Self> {
        Arc::new(Self { request_budget, tenant_budget, scopes: Mutex::default() })
    }

    fn scope_of(&self, name: &str) -> Result<StatsScope, Refusal> {
        let mut scopes = self.scopes.lock().unwrap();
        if let Some(scope) = scopes.get(name) {
            return Ok(scope.clone());
        }
        if scopes.len() == MAX_TENANTS {
            let problem = format!("the server already has {MAX_TENANTS} tenants");
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, problem));
        }
        let scope = StatsScope::named(name);
        scope.set_soft_budget(Some(self.tenant_budget));
        scopes.insert(name.to_owned(), scope.clone());
        Ok(scope)
    }
}

/// A status, and the reason for the client.
pub struct Refusal(pub StatusCode, pub String);

impl From<OverBudget> for Refusal {
    /// Only tenants' scopes have names.
    fn from(over: OverBudget) -> Self {
        let (status, who) = match over.scope {
            Some(_) => (StatusCode::TOO_MANY_REQUESTS, "tenant"),
            None => (StatusCode::PAYLOAD_TOO_LARGE, "request"),
        };
        Self(status, format!("the {who} needs too much memory: {over}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}
