//! A named scope with a budget for each tenant.

use axum::http::HeaderMap;
use heapzones::StatsScope;
use std::collections::HashMap;
use std::sync::Mutex;

/// Clients choose their own names here, so the names are bounded. A real service would take the
/// tenant from its authentication.
const MAX_TENANTS: usize = 100;
const MAX_NAME: usize = 64;

/// The tenant of requests that name none, or one past those bounds.
const PUBLIC: &str = "public";

pub fn tenant_name(headers: &HeaderMap) -> &str {
    let name = headers.get("x-tenant").and_then(|name| str::from_utf8(name.as_bytes()).ok());
    name.filter(|name| (1..=MAX_NAME).contains(&name.len())).unwrap_or(PUBLIC)
}

pub struct Tenants {
    budget: u64,
    scopes: Mutex<HashMap<String, StatsScope>>,
}

impl Tenants {
    pub fn new(budget: u64) -> Self {
        Self { budget, scopes: Mutex::default() }
    }

    pub fn scope_of(&self, headers: &HeaderMap) -> StatsScope {
        let mut scopes = self.scopes.lock().unwrap();
        let has_room = |name: &&str| scopes.len() < MAX_TENANTS || scopes.contains_key(*name);
        let name = Some(tenant_name(headers)).filter(has_room).unwrap_or(PUBLIC);
        if let Some(scope) = scopes.get(name) {
            return scope.clone();
        }
        let scope = StatsScope::named(name);
        scope.set_soft_budget(Some(self.budget));
        scopes.insert(name.to_owned(), scope.clone());
        scope
    }
}
