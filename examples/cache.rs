//! A cache that evicts just before it would pass its limit, and prints a line for each cycle.
//!
//! ```sh
//! cargo run --release --example cache
//! ```
//!
//! Requests come in frames. After each, the cache asks its tracer how long it has until the limit
//! and how long an eviction would take.

use std::thread;
use std::time::Duration;

use heapzones::{CycleTracer, Zone, ZoneAlloc};
use lru::LruCache;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const LIMIT: u64 = 16 << 20;
const FRAMES: usize = 60;
const REQUESTS_PER_FRAME: usize = 200;
const LARGEST_VALUE: usize = 6_000;
/// The wait for the next frame's requests.
const IDLE: Duration = Duration::from_millis(10);

type Cache = LruCache<u64, Vec<u8>>;

fn main() {
    let zone = Zone::named("cache");
    let mut cache = zone.run(Cache::unbounded);
    let mut tracer = CycleTracer::new(zone);
    let mut keys = keys();
    let mut evictions = 0;

    for _ in 0..FRAMES {
        thread::sleep(IDLE);
        for key in keys.by_ref().take(REQUESTS_PER_FRAME) {
            let _zone = zone.enter();
            cache.get_or_insert(key, || render(key));
        }
        let cycle = if must_evict(&tracer, zone) {
            evictions += 1;
            tracer.collect("evict", || evict(&mut cache, zone)).1
        } else {
            tracer.tick()
        };
        println!("{cycle}");
    }

    let max = zone.stats().max;
    eprintln!("{evictions} evictions; the cache peaked at {max} of {LIMIT} bytes");
    if let (Some(survival), Some(work)) = (tracer.survival(), tracer.mutator_utilization()) {
        let (survival, work) = (100.0 * survival, 100.0 * work);
        eprintln!("{survival:.0}% survives an eviction; {work:.1}% of the time is outside them");
    }
    assert!(max <= LIMIT, "the cache passed its limit");
}

/// Whether the limit is nearer than one more frame of nothing but misses, and an eviction.
fn must_evict(tracer: &CycleTracer, zone: Zone) -> bool {
    let time_for = |bytes: f64, rate: Option<f64>| {
        let time = rate.and_then(|rate| Duration::try_from_secs_f64(bytes / rate).ok());
        time.unwrap_or_default()
    };
    let misses = (REQUESTS_PER_FRAME * LARGEST_VALUE) as f64;
    let frame = time_for(misses, tracer.window().bytes_per_second());
    let pause = time_for(zone.stats().current as f64, tracer.collection_speed());
    let left = tracer.time_until(LIMIT);
    left.is_some_and(|left| left < frame + pause)
}

/// Drops the least recently used entries until the cache is half full.
fn evict(cache: &mut Cache, zone: Zone) {
    while zone.stats().current > LIMIT / 2 && cache.pop_lru().is_some() {}
}

/// The value that is worth caching.
fn render(key: u64) -> Vec<u8> {
    vec![key as u8; LARGEST_VALUE - (key % 2_000) as usize]
}

/// An endless, repeatable stream in which a fifth of the requests are for a few popular keys.
fn keys() -> impl Iterator<Item = u64> {
    (0u64..).map(|n| {
        let scrambled = n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        scrambled % if n % 5 == 0 { 100 } else { 1_000_000 }
    })
}
