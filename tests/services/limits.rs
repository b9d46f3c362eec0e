//! `tripped` and `limited`.

use crate::{BOUND, MIB, block, elsewhere, finish, pause, poll, runtime, spend, with_soft_budget};
use heapzones::{Limited, StatsScope, Zone, ZoneFutureExt, carry, check_budget};
use std::cell::Cell;
use std::future::{Ready, pending};
use std::pin::pin;
use std::task::Poll;

static_assertions::assert_impl_all!(Limited<Ready<()>>: Send, std::fmt::Debug);

/// Allocates as it is dropped.
struct Parting;

impl Drop for Parting {
    fn drop(&mut self) {
        spend(5);
    }
}

#[test]
fn a_spike_between_two_checks_trips_for_good() {
    let scope = with_soft_budget(StatsScope::new(), MIB);
    scope.run(|| {
        check_budget().unwrap();
        spend(100 * MIB);
        check_budget().unwrap();
    });
    let over = scope.tripped().unwrap();
    assert_eq!((over.zone, over.scope.as_deref(), over.limit), (None, None, MIB));
    assert!(over.current > MIB, "{over}");
    scope.set_soft_budget(None);
    assert_eq!(scope.tripped().unwrap().limit, MIB);
}

#[test]
fn one_byte_over_trips_and_the_budget_itself_does_not() {
    for budget in [0, 1, 100, 1023, 1024, 40_000, BOUND, 3 * MIB] {
        let scope = with_soft_budget(StatsScope::new(), budget);
        scope.run(|| {
            let _full = block(budget);
            assert_eq!(scope.tripped(), None, "{budget}");
            spend(1);
            assert!(scope.tripped().is_some(), "{budget}");
        });
    }
}

#[test]
fn only_the_time_under_the_budget_is_judged() {
    for size in [200, 10 * MIB] {
        let scope = StatsScope::new();
        scope.run(|| {
            spend(size);
            scope.set_soft_budget(Some(100));
            spend(100);
            scope.set_soft_budget(None);
            spend(size);
        });
        assert_eq!(scope.tripped(), None, "{size}");

        // A new spike counts, though it is below the scope's `max`.
        scope.set_soft_budget(Some(100));
        scope.run(|| spend(101));
        scope.set_soft_budget(Some(u64::MAX));
        assert_eq!(scope.tripped().map(|over| over.limit), Some(100), "{size}");
    }
}

#[test]
fn a_budget_below_what_is_held_trips() {
    let scope = StatsScope::new();
    let held = scope.run(|| block(500));
    scope.set_soft_budget(Some(499));
    drop(held);
    assert!(scope.tripped().is_some());
}

#[test]
fn only_the_scope_whose_budget_it_was_trips() {
    let zone = Zone::named("tripping");
    zone.set_soft_budget(Some(10));
    let tenant = with_soft_budget(StatsScope::new(), 1000);
    let request = with_soft_budget(tenant.run(StatsScope::new), 5000);
    zone.run(|| request.run(|| spend(900)));
    assert_eq!((tenant.tripped(), request.tripped()), (None, None));
    request.run(|| spend(2000));
    assert_eq!((tenant.tripped().unwrap().limit, request.tripped()), (1000, None));
}

#[test]
fn a_refusal_trips() {
    let scope = StatsScope::new();
    scope.set_hard_budget(Some(1000));
    assert!(scope.run(|| Vec::<u8>::new().try_reserve_exact(1001)).is_err());
    assert_eq!((scope.stats().max, scope.tripped().unwrap().limit), (0, 1000));
}

#[test]
fn a_shrink_past_a_hard_budget_is_allowed_and_trips() {
    let (mut buffer, scope) = (block(100 * MIB), StatsScope::new());
    scope.set_hard_budget(Some(1000));
    scope.run(|| buffer.shrink_to(99 * MIB as usize));
    assert_eq!((scope.stats().current, scope.tripped().unwrap().limit), (99 * MIB, 1000));
}

#[test]
fn a_scope_whose_record_is_reused_starts_untripped() {
    for _ in 0..1000 {
        with_soft_budget(StatsScope::named("used"), 10).run(|| spend(11));
        let fresh = StatsScope::new();
        fresh.run(|| spend(11));
        assert_eq!(fresh.tripped(), None);
    }
}

#[test]
fn limited_gives_the_output_of_a_future_that_fits() {
    let work = async {
        spend(1000);
        pause().await;
        block(1000)
    };
    assert_eq!(finish(work.limited(1000)).unwrap().capacity(), 1000);
    assert_eq!(finish(async { 7 }.limited(0)), Ok(7));
    assert_eq!(finish(async { spend(MIB) }.limited(u64::MAX)), Ok(()));
}

#[test]
fn limited_fails_though_the_memory_is_gone_and_the_future_finished() {
    let over = finish(async { spend(100 * MIB) }.limited(MIB)).unwrap_err();
    assert_eq!(over.to_string(), "a scope holds 100.0 MiB, over its memory budget of 1.0 MiB");
}

#[test]
fn limited_drops_the_future_in_its_scope_at_the_first_await() {
    let (tenant, steps) = (StatsScope::new(), Cell::new(0));
    let runaway = async {
        let _held = (Parting, block(1001));
        steps.set(1);
        pause().await;
        steps.set(2);
    };
    let mut limited = pin!(tenant.run(|| runaway.limited(1000)));
    assert!(matches!(poll(limited.as_mut()), Poll::Ready(Err(_))));
    assert_eq!((steps.get(), tenant.stats().current, tenant.stats().total), (1, 0, 1006));
}

#[test]
fn limited_drops_a_future_that_is_given_up_in_its_scope_too() {
    let tenant = StatsScope::new();
    let work = async {
        let _held = Parting;
        pending::<()>().await
    };
    assert!(poll(pin!(tenant.run(|| work.limited(1000)))).is_pending());
    assert_eq!(tenant.stats().total, 5);
}

#[test]
fn limited_sees_carried_work_at_its_next_poll() {
    let work = Cell::new(None);
    let waiting = async {
        work.set(Some(carry(|| spend(2000))));
        pending::<()>().await
    };
    let mut limited = pin!(waiting.limited(1000));
    assert!(poll(limited.as_mut()).is_pending());
    elsewhere(work.take().unwrap());
    assert!(matches!(poll(limited.as_mut()), Poll::Ready(Err(_))));
}

#[test]
fn limits_nest_when_the_inner_one_is_made_inside_the_outer() {
    let nested = |inner, outer| {
        let work = async move { async { spend(500) }.limited(inner).await };
        finish(work.limited(outer)).map(|inner| inner.map_err(|over| over.limit))
    };
    assert_eq!(nested(100, 1000), Ok(Err(100)));
    assert_eq!(nested(1000, 100).unwrap_err().limit, 100);
}

#[test]
fn a_runaway_query_is_stopped_while_others_go_on() {
    let runtime = runtime();
    let query = |rows: usize| async move {
        let mut held = Vec::new();
        while held.len() < rows {
            held.push(block(10_000));
            tokio::task::yield_now().await;
        }
        held.len()
    };
    let tenant = StatsScope::new();
    let runaway = runtime.spawn(tenant.run(|| query(usize::MAX).limited(10 * MIB)));
    let others: Vec<_> = (0..20).map(|_| runtime.spawn(query(500).limited(10 * MIB))).collect();
    assert_eq!(runtime.block_on(runaway).unwrap().unwrap_err().limit, 10 * MIB);
    // One more row, and one doubling of the list of rows.
    assert!(tenant.stats().max < 10 * MIB + 10_000 + 24 * 1024);
    for other in others {
        assert_eq!(runtime.block_on(other).unwrap(), Ok(500));
    }
}
