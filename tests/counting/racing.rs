//! Reads that race with busy threads, and a thread that stops at the worst moment.

use crate::{BOUND, block};
use heapzones::{Zone, census, set_census, snapshot};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread;

const BLOCKS: u64 = 1000;
const SIZE: u64 = 10_000;
const WORKERS: u64 = 3;
/// Each worker holds one more block for a moment, and the thread that made the first ones counts.
const SLACK: u64 = WORKERS * SIZE + (WORKERS + 1) * BOUND;

/// Sets its flag when it drops, so that a failed assertion also ends the threads that watch it.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// Calls `read` while the zone holds `BLOCKS` blocks, which workers keep replacing with their own.
/// A thousand other zones make each read long enough for many blocks to change hands in it.
fn while_replacing<R>(zone: Zone, read: impl FnOnce() -> R) -> R {
    let others: Vec<_> = (0..1000).map(|n| Zone::named("crowd").child(&n.to_string())).collect();
    let fresh = || zone.run(|| block(SIZE as usize));
    let held: Vec<_> = (0..BLOCKS).map(|_| Mutex::new(fresh())).collect();
    let (ready, done) = (Barrier::new(WORKERS as usize + 1), AtomicBool::new(false));
    thread::scope(|threads| {
        let _stop = Stop(&done);
        for _ in 0..WORKERS {
            threads.spawn(|| {
                others.iter().for_each(|other| drop(other.run(|| block(1))));
                ready.wait();
                for place in held.iter().cycle().take_while(|_| !done.load(SeqCst)) {
                    *place.lock().unwrap() = fresh();
                }
            });
        }
        ready.wait();
        read()
    })
}

#[track_caller]
fn assert_near_bytes(bytes: u64) {
    assert!(bytes.abs_diff(BLOCKS * SIZE) <= SLACK, "{bytes} bytes");
}

#[track_caller]
fn assert_near_blocks(blocks: u64) {
    assert!(blocks.abs_diff(BLOCKS) <= SLACK.div_ceil(SIZE), "{blocks} blocks");
}

#[test]
fn a_snapshot_stays_within_the_bound_while_blocks_change_hands() {
    let zone = Zone::named("replaced");
    while_replacing(zone, || {
        for _ in 0..40 {
            let snapshot = snapshot();
            let row = snapshot.get("/replaced").unwrap();
            assert_near_bytes(row.own_current);
            for stats in [row.stats, zone.stats()] {
                assert_near_bytes(stats.current);
                assert_near_bytes(stats.max);
                assert_near_blocks(stats.current_blocks);
            }
        }
    });
}

#[test]
fn the_census_stays_within_the_bound_while_blocks_change_hands() {
    const PATH: &str = "/replaced in the census";
    set_census(true);
    while_replacing(Zone::named(&PATH[1..]), || {
        for _ in 0..15 {
            let census = census();
            let kind = census.kinds.iter().find(|row| row.zone == PATH).unwrap();
            let size = census.sizes.iter().find(|row| row.zone == PATH).unwrap();
            for live in [kind.live, size.live] {
                assert_near_bytes(live.bytes);
                assert_near_blocks(live.blocks);
            }
            assert_near_bytes(kind.live_by_age.iter().map(|age| age.bytes).sum());
        }
    });
    set_census(false);
}

#[cfg(feature = "reports")]
#[test]
fn the_timeline_stays_within_the_bound_while_blocks_change_hands() {
    use std::time::Duration;

    let timeline = while_replacing(Zone::named("recorded"), || {
        let recorder = heapzones::Recorder::start(Duration::from_millis(5)).unwrap();
        (0..30).for_each(|_| drop(snapshot()));
        recorder.finish()
    });
    let mut trace = Vec::new();
    timeline.write_trace(&mut trace).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let samples: Vec<_> = events.iter().filter(|it| it["name"] == "live /recorded").collect();
    assert!(!samples.is_empty());
    samples.iter().for_each(|it| assert_near_bytes(it["args"]["bytes"].as_u64().unwrap()));
}

#[test]
fn a_max_never_falls_beside_many_busy_threads() {
    let (zone, highest, together) = (Zone::named("busy"), AtomicU64::new(0), Barrier::new(128));
    let check = |read: &dyn Fn() -> u64| {
        let (earlier, max) = (highest.load(SeqCst), read());
        assert!(max >= earlier, "it fell from {earlier} to {max}");
        highest.fetch_max(max, SeqCst);
    };
    let work = |number: usize| {
        together.wait();
        for round in 0..30 {
            // Too small to be published, so only a reader sees what the threads hold together.
            let _held = zone.run(|| block(1 + (number * 31 + round * 997) % 4000));
            thread::yield_now();
            check(&|| zone.stats().max);
        }
    };
    thread::scope(|threads| {
        let workers: Vec<_> = (0..128).map(|number| threads.spawn(move || work(number))).collect();
        while !workers.iter().all(|worker| worker.is_finished()) {
            check(&|| snapshot().get("/busy").unwrap().stats.max);
        }
    });
    check(&|| zone.stats().max);
}

#[cfg(unix)]
#[test]
fn a_thread_frozen_while_it_enters_scopes_holds_up_no_sibling() {
    use heapzones::{StatsScope, measure};
    use std::os::unix::thread::JoinHandleExt;
    use std::time::{Duration, Instant};

    static LAPS: AtomicU64 = AtomicU64::new(0);
    static FROZEN: AtomicBool = AtomicBool::new(false);
    static GAVE_UP: AtomicBool = AtomicBool::new(false);
    static DONE: AtomicBool = AtomicBool::new(false);

    fn pause() {
        thread::sleep(Duration::from_micros(50));
    }

    /// Waits until the sibling has finished. The deadline only turns a deadlock into a failure.
    extern "C" fn freeze(_: libc::c_int) {
        let start = Instant::now();
        FROZEN.store(true, SeqCst);
        while FROZEN.load(SeqCst) {
            if start.elapsed() > Duration::from_secs(120) {
                return GAVE_UP.store(true, SeqCst);
            }
            pause();
        }
    }

    let handler = freeze as extern "C" fn(libc::c_int) as libc::sighandler_t;
    // SAFETY: the handler only uses atomics, reads the clock and sleeps.
    unsafe { libc::signal(libc::SIGUSR1, handler) };

    let parent = StatsScope::detached();
    let shared = parent.run(StatsScope::new);
    let scopes = (parent.clone(), shared.clone());
    let stop = Stop(&DONE);
    // It allocates nothing, so it can't be frozen with a lock of the inner allocator.
    let victim = thread::spawn(move || {
        while !DONE.load(SeqCst) {
            scopes.0.run(|| measure(|| ()));
            scopes.1.run(|| ());
            LAPS.fetch_add(1, SeqCst);
        }
    });

    for _ in 0..200 {
        let laps = LAPS.load(SeqCst);
        while LAPS.load(SeqCst) == laps {
            pause();
        }
        // SAFETY: the thread has not been joined.
        assert_eq!(unsafe { libc::pthread_kill(victim.as_pthread_t() as _, libc::SIGUSR1) }, 0);
        while !FROZEN.load(SeqCst) {
            pause();
        }
        let peaks = [&parent, &shared].map(|it| it.run(|| measure(|| drop(block(100))).1.max));
        FROZEN.store(false, SeqCst);
        assert!(!GAVE_UP.load(SeqCst), "the sibling waited for the frozen thread");
        assert_eq!(peaks, [100, 100]);
    }
    drop(stop);
    victim.join().unwrap();
    assert_eq!((parent.stats().total, shared.stats().total), (40_000, 20_000));
}
