//! Waves of requests under a governor. The test binaries of mimalloc and jemalloc include this file
//! too. The kernel's peak resident size is the judge.

use crate::child::{in_child, is_native};
use heapzones::{Governor, Reason, ZoneFutureExt};
use tokio::task::yield_now;

const LIMIT: u64 = 500 << 20;

/// Holds `bytes` in blocks of one size, all written to, taking about 256 KiB in each poll.
async fn query(bytes: usize, size: usize) -> usize {
    let mut rows: Vec<Vec<u8>> = Vec::new();
    while rows.len() * size < bytes {
        rows.extend((0..(256usize << 10).div_ceil(size)).map(|_| vec![1; size]));
        yield_now().await;
    }
    // It goes on holding them while the others grow.
    for _ in 0..500 {
        yield_now().await;
    }
    rows.len()
}

#[test]
fn under_a_governor_the_modest_requests_of_each_wave_succeed_within_the_limit() {
    if !is_native() {
        return eprintln!("not run: a checker's own memory is resident too");
    }
    in_child(|| {
        let _governor = Governor::with_limit(LIMIT).unwrap();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
        // What one wave leaves in the allocator is of little use to the next.
        for size in [1 << 20, 4000, 60_000] {
            let start = |number| {
                let bytes = if number % 8 == 3 { usize::MAX } else { 8 << 20 };
                (bytes, runtime.spawn(query(bytes, size).limited(u64::MAX)))
            };
            for (bytes, request) in (0..16).map(start).collect::<Vec<_>>() {
                let reason = runtime.block_on(request).unwrap().err().map(|error| error.reason);
                assert_eq!(reason, (bytes == usize::MAX).then_some(Reason::Process), "{size}");
            }
        }
        let peak = heapzones::raw_report().peak_resident.unwrap();
        println!("peak resident size: {} MiB", peak >> 20);
        assert!((LIMIT * 3 / 4..LIMIT).contains(&peak), "{} MiB", peak >> 20);
    });
}
