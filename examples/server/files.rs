//! `PUT /files/NAME` indexes a text and hands the index to a cache. `GET /files/NAME/WORD` gives the
//! lines that have a word.

use super::Refusal;
use super::tenants::tenant_name;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, put};
use heapzones::{Parcel, Zone, ZoneContext, ZoneFutureExt, check_budget, unscoped};
use lru::LruCache;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The numbers of the lines that have each word.
type Index = BTreeMap<String, Vec<usize>>;

/// A tenant and a file's name.
type Key = (String, String);

#[derive(Clone)]
struct Cache {
    zone: Zone,
    files: Arc<Mutex<LruCache<Key, Index>>>,
}

pub fn routes(cache_budget: u64) -> Router {
    let zone = Zone::named("cache");
    zone.set_soft_budget(Some(cache_budget));
    Router::new()
        .route("/files/{name}", put(store))
        .route("/files/{name}/{word}", get(look_up))
        .with_state(Cache { zone, files: Arc::new(Mutex::new(LruCache::unbounded())) })
}

async fn store(
    State(cache): State<Cache>,
    Path(name): Path<String>,
    headers: HeaderMap,
    text: String,
) -> Result<String, Refusal> {
    let tenant = tenant_name(&headers);
    // Until the cache adopts it, the index is the request's, and under its limit.
    let parcel = Parcel::new();
    let index = index(&text).in_context(parcel.run(ZoneContext::current)).await;
    check_budget()?;

    let answer = format!("{} words in {} bytes\n", index.len(), parcel.bytes());
    let keep = || {
        let mut files = cache.files.lock().unwrap();
        parcel.adopt();
        files.put((tenant.to_owned(), name.clone()), index);
        // In this zone and no scope, the only budget is the cache's.
        while check_budget().is_err() && files.pop_lru().is_some() {}
    };
    // The cache's own table and keys are no more the request's than the index is.
    unscoped(|| cache.zone.run(keep));
    Ok(answer)
}

/// This never checks a budget. The layer stops it at an await.
async fn index(text: &str) -> Index {
    let mut index = Index::new();
    for (number, line) in (1..).zip(text.lines()) {
        let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        for word in words.filter(|word| !word.is_empty()) {
            let lines = index.entry(word.to_owned()).or_default();
            if lines.last() != Some(&number) {
                lines.push(number);
            }
        }
        if number % 256 == 0 {
            tokio::task::yield_now().await;
        }
    }
    index
}

async fn look_up(
    State(cache): State<Cache>,
    Path((name, word)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<String, Refusal> {
    let key = (tenant_name(&headers).to_owned(), name);
    let mut files = cache.files.lock().unwrap();
    let missing = || Refusal(StatusCode::NOT_FOUND, format!("{:?} is not in the cache", key.1));
    let lines = files.get(&key).ok_or_else(missing)?.get(&word);
    Ok(lines.into_iter().flatten().map(|number| format!("{number}\n")).collect())
}
