//! The library's memory follows the parcels, charges and requests that are alive, not those that have been.

use crate::child::in_child;
use crate::{block, finish, scaled};
use heapzones::{Charge, Limited, Parcel, StatsScope, Zone, ZoneFutureExt, snapshot};
use std::cell::Cell;
use std::pin::Pin;
use std::sync::mpsc;
use std::thread;

/// Once the thread's cache of owners is full, the library may grow only by a constant. That is far
/// less than the smallest record for each step would come to.
fn assert_flat(steps: u64, mut step: impl FnMut(usize)) {
    const FILLING: usize = 30_000;
    (0..FILLING).for_each(&mut step);
    let settled = snapshot().overhead;
    (FILLING..FILLING + scaled(steps) as usize).for_each(step);
    let end = snapshot().overhead;
    assert!(end <= settled + (128 << 10), "it grew from {settled} to {end} bytes");
}

fn parcels_in_turn(count: u64) {
    let (cache, mut ring) = (Zone::named("cache"), [const { Vec::new() }; 100]);
    assert_flat(count, |number| {
        let parcel = Parcel::new();
        ring[number % 100] = StatsScope::new().run(|| parcel.run(|| block(50)));
        cache.run(|| parcel.adopt());
    });
    assert_eq!(cache.stats().current, 5000);
}

#[test]
fn parcels_whose_blocks_outlive_them() {
    in_child(|| parcels_in_turn(30_000));
}

#[test]
#[ignore = "slow without optimisation; .ci/long-lives runs it"]
fn millions_of_parcels_whose_blocks_outlive_them() {
    in_child(|| parcels_in_turn(10_000_000));
}

#[test]
fn jobs_that_each_start_their_successor() {
    type Job = Pin<Box<Limited<Pin<Box<dyn Future<Output = ()>>>>>>;

    thread_local!(static NEXT: Cell<Option<Job>> = const { Cell::new(None) });

    fn start() {
        let work: Pin<Box<dyn Future<Output = ()>>> = Box::pin(async { start() });
        NEXT.set(Some(Box::pin(work.limited(10_000))));
    }
    in_child(|| {
        let tenant = StatsScope::new();
        tenant.run(start);
        assert_flat(30_000, |_| finish(NEXT.take().unwrap()).unwrap());
        assert!(tenant.stats().total_blocks > 60_000 && tenant.stats().max < 10_000);
    });
}

#[test]
fn parcels_that_another_thread_adopts_and_frees() {
    in_child(|| {
        let (cache, tenant) = (Zone::named("cache"), StatsScope::named("tenant"));
        let (queue, batches) = mpsc::sync_channel::<[(Vec<u8>, Charge, Parcel); 50]>(0);
        let adopt = move |(_, _, parcel): &(_, _, Parcel)| cache.run(|| parcel.adopt());
        let worker = thread::spawn(move || batches.iter().for_each(|it| it.iter().for_each(adopt)));
        let request = |()| {
            let (scope, parcel) = (tenant.run(StatsScope::new), Parcel::new());
            let (block, charge) = scope.run(|| parcel.run(|| (block(50), Charge::new(7))));
            (block, charge, parcel)
        };
        (0..scaled(200)).for_each(|_| queue.send([(); 50].map(request)).unwrap());
        let settled = snapshot().overhead;
        (0..scaled(1000)).for_each(|_| queue.send([(); 50].map(request)).unwrap());
        drop(queue);
        worker.join().unwrap();
        // Both threads' caches and spare records may still have been filling.
        assert!(snapshot().overhead < settled + (256 << 10));
        assert_eq!((cache.stats().current, tenant.stats().current), (0, 0));
    });
}

#[test]
fn one_parcel_that_is_filled_and_adopted_again_and_again() {
    in_child(|| {
        let (parcel, mut ring) = (Parcel::new(), [const { Vec::new() }; 100]);
        let _oldest = parcel.run(|| block(1));
        assert_flat(30_000, |number| {
            ring[number % 100] = StatsScope::new().run(|| parcel.run(|| block(50)));
            StatsScope::new().run(|| parcel.adopt());
        });
        assert_eq!(parcel.bytes(), 5001);
    });
}

/// The library's bytes for each of many blocks that `make` gives, and that all stay live.
fn overhead_for_each(mut make: impl FnMut() -> Vec<u8>) -> u64 {
    const BLOCKS: usize = 10_000;
    let mut blocks = Vec::with_capacity(2 * BLOCKS);
    blocks.extend((0..BLOCKS).map(|_| make()));
    let before = snapshot().overhead;
    blocks.extend((0..BLOCKS).map(|_| make()));
    // If they were freed, the next call would reuse their records.
    std::mem::forget(blocks);
    (snapshot().overhead - before) / BLOCKS as u64
}

/// The manual states both figures.
#[test]
fn adopted_blocks_keep_little_of_their_parcels() {
    in_child(|| {
        let for_each_parcel = overhead_for_each(|| {
            let parcel = Parcel::new();
            let kept = parcel.run(|| block(50));
            parcel.adopt();
            kept
        });
        let reused = Parcel::new();
        let for_each_scope = overhead_for_each(|| {
            let kept = StatsScope::new().run(|| reused.run(|| block(50)));
            reused.adopt();
            kept
        });
        println!("measured: {for_each_parcel} and {for_each_scope} bytes");
        assert!(for_each_parcel <= 270 && for_each_scope <= 120);
    });
}
