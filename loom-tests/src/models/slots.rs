//! A slot's release and reuse.

use super::{Setting, explore, race};
use crate::fake_thread::FakeThread;
use crate::ledger::{Lease, Pool};
use loom::cell::UnsafeCell;

/// Loom reports any access to the cell that is not ordered after the last.
struct Tenant(UnsafeCell<FakeThread>);

// SAFETY: only the holder of the lease touches the value, which is what these models check.
unsafe impl Sync for Tenant {}

fn with<R>(lease: &Lease<Tenant>, f: impl FnOnce(&mut FakeThread) -> R) -> R {
    // SAFETY: the caller holds the lease.
    lease.value.0.with_mut(|thread| f(unsafe { &mut *thread }))
}

/// A thread starts, and keeps `size` bytes in `a`.
fn arrive(setting: Setting, pool: &'static Pool<Tenant>, size: usize) -> &'static Lease<Tenant> {
    let reused = pool.reuse().inspect(|lease| with(lease, |thread| thread.writer.start()));
    let lease = reused.unwrap_or_else(|| {
        let tenant = Tenant(UnsafeCell::new(FakeThread::start(setting.ledger, false)));
        pool.add(&setting.ledger.memory, tenant).unwrap()
    });
    with(lease, |thread| {
        thread.go(setting.a, 0, None);
        thread.allocate(size);
    });
    lease
}

fn depart(lease: &Lease<Tenant>) {
    with(lease, |thread| thread.writer.finish());
    lease.give_back();
}

#[test]
fn a_slot_passes_to_the_next_thread_with_its_counts() {
    explore(2, |setting| {
        let pool = &*Box::leak(Box::new(Pool::new()));
        let first = arrive(setting, pool, 10);
        let ((), second) = race(move || depart(first), move || arrive(setting, pool, 20));
        depart(second);
        let stats = setting.ledger.zone_stats(setting.parent);
        assert_eq!((stats.current, stats.max, stats.total_blocks), (30, 30, 2));
    });
}

#[test]
fn a_free_slot_goes_to_one_thread_only() {
    explore(2, |setting| {
        let pool = &*Box::leak(Box::new(Pool::new()));
        let first = arrive(setting, pool, 10);
        depart(first);
        let (one, other) = race(move || pool.reuse(), move || pool.reuse());
        assert_eq!(one.iter().chain(&other).count(), 1);
    });
}

#[test]
fn a_reader_loses_nothing_of_a_thread_that_is_ending() {
    explore(2, |setting| {
        let pool = &*Box::leak(Box::new(Pool::new()));
        let lease = arrive(setting, pool, 10);
        let ((), racing) =
            race(move || depart(lease), move || setting.ledger.zone_stats(setting.a));
        assert_eq!((racing.current, racing.max, racing.total), (10, 10, 10));
    });
}
