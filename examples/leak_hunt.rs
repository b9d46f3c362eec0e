//! Finds three leaks by their lines, beside a cache that is larger and churn that is far busier.
//! It prints the call sites, and writes a page with their flame graph.
//!
//! ```text
//! cargo run --example leak_hunt --features stacks,reports -- leaks.html
//! ```

use heapzones::{Sampling, ZoneAlloc, ZoneFutureExt, zone};
use lru::LruCache;
use std::collections::HashMap;
use std::fs::File;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

#[global_allocator]
pub static ALLOC: ZoneAlloc = ZoneAlloc::system();

const GENERATIONS: u64 = 30;
const REQUESTS_A_GENERATION: u64 = 1000;
const CACHED_PAGES: NonZeroUsize = NonZeroUsize::new(1000).unwrap();

/// The service under suspicion.
#[derive(Debug)]
pub struct Service {
    pages: LruCache<u64, Vec<u8>>,
    last_seen: HashMap<u64, u64>,
}

struct Session {
    _state: [u8; 500],
    resume_from: OnceLock<Arc<Session>>,
}

impl Service {
    fn handle(&mut self, request: u64) {
        // Half of the requests are for a few popular pages, which grow old in the cache.
        let page = if request.is_multiple_of(2) { request % 100 } else { request };
        let body = self.pages.get_or_insert(page, || vec![1; 2000]);
        black_box(body.repeat(2));

        // The first leak: nothing ever forgets a visitor.
        self.last_seen.insert(request, page);

        // The second: a session that is to be resumed refers to itself.
        let session = Arc::new(Session { _state: [0; 500], resume_from: OnceLock::new() });
        if request.is_multiple_of(10) {
            session.resume_from.get_or_init(|| session.clone());
        }

        // The third: some uploads wait for a client that has gone, without a timeout.
        let upload = async move {
            let buffer = black_box(Vec::<u8>::with_capacity(3000));
            if request.is_multiple_of(50) {
                std::future::pending::<()>().await;
            }
            drop(buffer);
        };
        tokio::spawn(upload.in_context(heapzones::ZoneContext::current()));
    }
}

/// Serves all the requests, and ends a generation after each thousand.
pub async fn serve() -> Service {
    heapzones::set_sampling(Sampling::Auto);
    let mut service = Service { pages: LruCache::new(CACHED_PAGES), last_seen: HashMap::new() };
    for request in 1..=GENERATIONS * REQUESTS_A_GENERATION {
        {
            let _zone = zone("service");
            service.handle(request);
        }
        tokio::task::yield_now().await;
        if request.is_multiple_of(REQUESTS_A_GENERATION) {
            heapzones::end_generation();
        }
    }
    service
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let _service = serve().await;
    let report = heapzones::report();
    println!("{report}");

    let page = std::env::args().nth(1).unwrap_or("leaks.html".to_owned());
    report.write_html(File::create(&page)?)?;
    println!("\nThe flame graph is in {page}.");
    Ok(())
}
