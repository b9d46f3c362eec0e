//! Pipelines, shared caches and lazy statics, as the manual has them.

use crate::{BOUND, MIB, block, runtime, spend, with_soft_budget};
use heapzones::{Parcel, StatsScope, Zone, ZoneFutureExt, check_budget, unscoped};
use std::collections::HashMap;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, mpsc};
use std::thread;

#[test]
fn once_the_cache_has_adopted_the_batches_the_tenant_holds_nothing() {
    let (cache, tenant) = (Zone::named("batches"), with_soft_budget(StatsScope::new(), 100 * MIB));
    let (queue, batches) = mpsc::sync_channel::<([Vec<u8>; 16], Parcel)>(1);
    let adopt = move |(batch, parcel): (_, Parcel)| (cache.run(|| parcel.adopt()), batch).1;
    let worker = thread::spawn(move || batches.into_iter().map(adopt).collect::<Vec<_>>());
    for _ in 0..20 {
        let (request, parcel) = (tenant.run(StatsScope::new), Parcel::new());
        let batch = request.run(|| parcel.run(|| [MIB; 16].map(block)));
        request.run(check_budget).unwrap();
        queue.send((batch, parcel)).unwrap();
    }
    drop(queue);
    let cached = worker.join().unwrap();
    assert_eq!((cache.stats().current, tenant.stats().current), (320 * MIB, 0));
    assert_eq!((tenant.stats().total, tenant.tripped()), (320 * MIB, None));
    drop(cached);
    assert_eq!(cache.stats().current, 0);
}

#[test]
fn the_first_query_to_touch_a_lazy_table_passes() {
    static CARELESS: LazyLock<Vec<u8>> = LazyLock::new(|| block(8 * MIB));
    static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| unscoped(|| block(8 * MIB)));
    let query = |table: &LazyLock<Vec<u8>>| runtime().block_on(async { table.len() }.limited(MIB));
    assert!(query(&CARELESS).is_err());
    assert_eq!(query(&TABLE), Ok(0));
}

#[test]
fn the_query_that_makes_a_shared_map_resize_passes() {
    let (shared, map) = (Zone::named("shared map"), Mutex::new(HashMap::new()));
    for key in 0..100_000_u64 {
        let query = with_soft_budget(StatsScope::new(), MIB);
        query.run(|| unscoped(|| shared.run(|| map.lock().unwrap().insert(key, key))));
        assert_eq!(query.tripped(), None);
    }
    assert!(shared.stats().current > 100_000 * 16);
}

#[test]
fn unscoped_keeps_the_zone_and_comes_back_after_a_panic() {
    let (zone, scope) = (Zone::named("unscoped"), StatsScope::new());
    scope.run(|| {
        zone.run(|| unscoped(|| heapzones::measure(|| spend(1000))));
        // Uncounted, since unwinding allocates.
        let unwind = || catch_unwind(|| unscoped(|| resume_unwind(Box::new(()))));
        assert!(heapzones::uncounted(unwind).is_err());
        spend(5);
    });
    assert_eq!((zone.stats().total, scope.stats().total), (1000, 5));
}

#[test]
fn adoptions_that_race_with_frees_and_each_other_lose_nothing() {
    const BYTES: u64 = 5000 * 400;
    for round in 0..20 {
        let zone = Zone::named("racing").child(&round.to_string());
        let (tenant, parcel, is_done) = (StatsScope::new(), Parcel::new(), AtomicBool::new(false));
        let make = || tenant.run(|| zone.child("maker").run(|| parcel.run(|| block(400))));
        let mut blocks: Vec<_> = (0..5000).map(|_| make()).collect();
        let adopt = |name| {
            while !is_done.load(Relaxed) {
                tenant.run(StatsScope::new).run(|| zone.child(name).run(|| parcel.adopt()));
            }
        };
        let lowest = thread::scope(|scope| {
            for name in ["left", "right"] {
                scope.spawn(move || adopt(name));
            }
            let free_one = |_| (blocks.pop(), zone.stats().current).1;
            let lowest = (0..2500).map(free_one).min();
            is_done.store(true, Relaxed);
            lowest.unwrap()
        });
        let children = ["maker", "left", "right"].map(|name| zone.child(name).stats().current);
        assert_eq!([children.iter().sum(), tenant.stats().current, parcel.bytes()], [BYTES / 2; 3]);
        assert!(lowest >= BYTES / 2 - 3 * BOUND, "{lowest}");
        assert!(zone.stats().max.max(tenant.stats().max) <= BYTES + 3 * BOUND);
    }
}
