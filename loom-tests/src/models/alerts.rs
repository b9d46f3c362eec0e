//! A setting reaches every thread before its next event.

use super::{World, explore, keep};
use crate::explore::race;
use crate::fake_thread::FakeThread;
use crate::ledger::Budget;
use crate::ledger::counters::batch::Batch;
use crate::sync::{AtomicBool, Ordering::Relaxed};

fn forbid_all(world: World) {
    world.ledger.set_zone_budget(world.root, Budget::Hard, Some(0));
}

/// The thread is opening its fast path again after an earlier alert.
#[test]
fn an_alert_is_not_lost_behind_another() {
    explore(3, |world| {
        let thread = world.thread_in(world.root);
        world.ledger.alert_all();
        race(|| drop(thread.writer()), || forbid_all(world));
        assert!(thread.try_allocate(1, None).is_none());
    });
}

#[test]
fn whoever_takes_an_alert_sees_the_change() {
    explore(2, |_| {
        let (batch, is_changed) = (Batch::new(), AtomicBool::new(false));
        let change = || {
            is_changed.store(true, Relaxed);
            batch.alert();
        };
        let handle_alerts = || {
            batch.take_alert();
            is_changed.load(Relaxed)
        };
        assert!(race(change, handle_alerts).1 || batch.has_alert());
    });
}

#[test]
fn the_fast_path_opens_again_after_a_late_alert() {
    explore(3, |world| {
        let thread = world.thread_in(world.root);
        world.ledger.alert_all();
        race(|| drop(thread.writer()), || world.ledger.alert_all());
        assert!(thread.writer().batch().accepts_small(1));
    });
}

#[test]
fn a_new_thread_misses_no_setting() {
    explore(3, |world| {
        let start = || keep(FakeThread::start(world.ledger, false));
        let (thread, ()) = race(start, || forbid_all(world));
        assert!(thread.try_allocate(1, None).is_none());
    });
}

/// A budget is near, so the thread never opens its fast path, and passes no fence for that.
#[test]
fn the_census_reaches_a_new_thread() {
    explore(2, |world| {
        world.ledger.set_zone_budget(world.root, Budget::Hard, Some(100));
        let start = || keep(FakeThread::start(world.ledger, false));
        race(start, || world.ledger.set_census(true)).0.allocate(1);
        assert_eq!(world.ledger.read_sizes(world.root).len(), 1);
    });
}

#[test]
fn the_census_reaches_a_thread_that_is_allocating() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        world.ledger.alert_all();
        race(|| thread.allocate(1), || world.ledger.set_census(true));
        thread.allocate(40);
        let sizes = world.ledger.read_sizes(world.root);
        assert_eq!(sizes.last().map(|(least, class)| (*least, class.live.bytes)), Some((32, 40)));
    });
}

/// The thread is elsewhere when it hears of the budget, and then moves to a sibling.
#[test]
fn a_zones_budget_reaches_a_thread_that_enters_later() {
    explore(2, |world| {
        let thread = world.thread_in(world.b);
        world.ledger.alert_all();
        let forbid = || world.ledger.set_zone_budget(world.a, Budget::Hard, Some(0));
        race(|| thread.allocate(1), forbid);
        thread.allocate(1);
        thread.go(world.a, 0, None);
        assert!(thread.try_allocate(1, None).is_none());
    });
}

#[test]
fn a_scopes_budget_reaches_a_thread_that_is_entering() {
    for has_been_inside in [false, true] {
        explore(2, move |world| {
            let thread = world.thread_in(world.a);
            let scope = thread.add_scope(None);
            if has_been_inside {
                thread.go(world.a, 0, Some(scope));
                thread.go(world.a, 0, None);
            }
            race(|| thread.go(world.a, 0, Some(scope)), || scope.set_budget(Budget::Hard, Some(0)));
            assert!(thread.try_allocate(1, None).is_none());
        });
    }
}
