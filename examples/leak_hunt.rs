//! Finds a slow leak beside a cache that is far larger and churn that is far busier.
//!
//! ```text
//! cargo run --release --example leak_hunt
//! ```

use heapzones::{Census, Kind, ZoneAlloc, zone};
use lru::LruCache;
use std::collections::LinkedList;
use std::hint::black_box;
use std::num::NonZeroUsize;

#[global_allocator]
pub static ALLOC: ZoneAlloc = ZoneAlloc::system();

const GENERATIONS: usize = 20;
const REQUESTS_A_GENERATION: usize = 1000;
const CACHED_PAGES: NonZeroUsize = NonZeroUsize::new(500).unwrap();

/// The service under suspicion.
#[derive(Debug)]
pub struct Service {
    pages: LruCache<usize, Vec<u8>>,
    sessions: LinkedList<[u8; 48]>,
}

impl Service {
    fn handle(&mut self, request: usize) {
        let _zone = zone("service");
        Kind::named("session").run(|| self.sessions.push_back([0; 48]));

        // Half of the requests are for a few popular pages, which grow old in the cache.
        let page = if request.is_multiple_of(2) { request % 100 } else { request };
        let body = Kind::named("page").run(|| self.pages.get_or_insert(page, || vec![1; 2000]));
        Kind::named("response").run(|| black_box(body.repeat(2)));

        // The bug: one request in a hundred fails, and returns without closing its session.
        if request % 100 == 99 {
            return;
        }
        self.sessions.pop_back();
    }
}

/// Serves all the requests, and gives the service with the last generation's census.
pub fn serve() -> (Service, Census) {
    heapzones::set_census(true);
    let mut service = Service { pages: LruCache::new(CACHED_PAGES), sessions: LinkedList::new() };
    let mut census = heapzones::census();
    for request in 0..GENERATIONS * REQUESTS_A_GENERATION {
        service.handle(request);
        if (request + 1).is_multiple_of(REQUESTS_A_GENERATION) {
            census = heapzones::end_generation();
        }
    }
    (service, census)
}

fn main() {
    let (_service, census) = serve();
    println!("{census}\n\n{}", ALLOC.footprint());
}
