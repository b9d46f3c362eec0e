//! Futures, polled by hand and by tokio.

use crate::{block, triple};
use heapzones::{StatsScope, Zone, ZoneContext, ZoneFutureExt};
use std::future::pending;
use std::pin::pin;
use std::task::{Context, Waker};

fn poll_once(future: impl Future) {
    assert!(pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[test]
fn a_cancelled_future_is_dropped_in_its_zone_and_scope() {
    struct Keeps;
    impl Drop for Keeps {
        fn drop(&mut self) {
            std::mem::forget(block(64));
        }
    }
    let (zone, scope) = (Zone::named("cancelled"), StatsScope::new());
    let future = async {
        let _keeps = Keeps;
        pending::<()>().await;
    };
    poll_once(future.in_zone(zone).in_scope(&scope));
    assert_eq!(triple(zone), (64, 64, 64));
    assert_eq!(scope.stats().current, 64);
}

#[test]
fn the_thread_is_outside_between_polls() {
    let zone = Zone::named("between polls");
    let future = async {
        let _kept = block(100);
        pending::<()>().await;
    };
    let mut future = pin!(future.in_context(zone.run(ZoneContext::current)));
    poll_once(future.as_mut());
    let _outside = block(1000);
    assert_eq!(triple(zone), (100, 100, 100));
}

#[test]
fn tasks_that_move_between_workers_are_measured_exactly() {
    /// Lets the task move, without the allocations of tokio's own `yield_now`.
    async fn step_aside() {
        let mut is_first = true;
        std::future::poll_fn(|cx| {
            if !std::mem::take(&mut is_first) {
                return std::task::Poll::Ready(());
            }
            heapzones::uncounted(|| cx.waker().wake_by_ref());
            std::task::Poll::Pending
        })
        .await;
    }
    let work = |size: usize| async move {
        let first = block(size);
        for _ in 0..50 {
            let _scratch = block(10);
            step_aside().await;
        }
        first
    };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build().unwrap();
    let tasks: Vec<_> =
        (1..=40).map(|n| (n * 1000, runtime.spawn(work(n as usize * 1000).measured()))).collect();
    for (size, task) in tasks {
        let (_first, stats) = runtime.block_on(task).unwrap();
        assert_eq!((stats.current, stats.max, stats.total), (size, size + 10, size + 500));
        assert_eq!(stats.max_net, size + 10);
    }
}
