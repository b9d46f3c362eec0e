//! A catch-all takes each block that follows its opening, and none that follows its close.

use super::{World, Zone, assert_among, explore, keep, live};
use crate::explore::race;
use crate::fake_thread::FakeThread;
use crate::ledger::{Budget, CatchAll, Scope};

/// What a phase does for `all_threads`.
struct Run {
    opener: &'static FakeThread,
    scope: &'static Scope,
    catch_all: &'static CatchAll,
}

impl Run {
    fn open(opener: &'static FakeThread, zone: Zone) -> Self {
        let scope = opener.add_scope(None);
        Self { opener, scope, catch_all: opener.writer().open_catch_all(zone, scope).unwrap() }
    }

    fn close(&self) {
        self.opener.writer().close_catch_all(self.catch_all);
    }

    /// Closes it and lets go of the scope, whose record can then be used again.
    fn end(&self) {
        self.close();
        self.opener.release(self.scope);
    }
}

/// The thread that opens runs, and one of a pool.
fn threads(world: World) -> [&'static FakeThread; 2] {
    [world.thread_in(world.root), world.thread_in(world.root)]
}

#[test]
fn a_catch_all_reaches_a_thread_that_is_allocating() {
    explore(2, |world| {
        let [opener, worker] = threads(world);
        world.ledger.alert_all();
        let (_, run) = race(|| worker.allocate(1), || Run::open(opener, world.a));
        worker.allocate(10);
        assert_among(live(run.scope), &[(10, 1), (11, 2)]);
        assert_eq!(world.live(world.a), live(run.scope));
    });
}

#[test]
fn a_catch_all_reaches_a_thread_that_is_starting() {
    explore(2, |world| {
        let opener = world.thread_in(world.root);
        let start = || keep(FakeThread::start(world.ledger, false));
        let (worker, run) = race(start, || Run::open(opener, world.a));
        worker.allocate(10);
        assert_eq!(live(run.scope), (10, 1));
    });
}

#[test]
fn a_closed_catch_all_takes_no_more_and_leaves_nothing_behind() {
    explore(2, |world| {
        let [opener, worker] = threads(world);
        let run = Run::open(opener, world.a);
        let (racing, ()) = race(|| worker.allocate(1), || run.end());
        let later = worker.allocate(10);
        assert_among(world.live(world.a), &[(0, 0), (1, 1)]);
        assert_eq!(world.live(world.root), (11, 2));
        [racing, later].into_iter().for_each(|block| opener.free(block));
        world.assert_nothing_is_left(&[opener, worker]);
    });
}

/// The worker may find the first one's record just as it becomes the second one's.
#[test]
fn a_catch_alls_record_is_reused_only_once_no_thread_has_it() {
    explore(2, |world| {
        let [opener, worker] = threads(world);
        let first = Run::open(opener, world.a);
        let reopen = || {
            first.end();
            Run::open(opener, world.b)
        };
        let (racing, second) = race(|| worker.allocate(1), reopen);
        let later = worker.allocate(10);
        assert_among(live(second.scope), &[(10, 1), (11, 2)]);
        assert_eq!(world.live(world.b), live(second.scope));
        second.end();
        [racing, later].into_iter().for_each(|block| worker.free(block));
        world.assert_nothing_is_left(&[opener, worker]);
    });
}

#[test]
fn the_older_catch_all_takes_over_from_the_newer_with_no_gap() {
    explore(2, |world| {
        let [opener, worker] = threads(world);
        let [older, newer] = [world.a, world.b].map(|zone| Run::open(opener, zone));
        race(|| worker.allocate(1), || newer.close());
        worker.allocate(10);
        assert_among([older.scope, newer.scope].map(|it| live(it).0), &[[10, 1], [11, 0]]);
    });
}

#[test]
fn a_catch_alls_budget_refuses_no_thread_that_it_catches() {
    explore(1, |world| {
        let [opener, worker] = threads(world);
        let run = Run::open(opener, world.a);
        worker.allocate(1);
        race(|| worker.allocate(1), || run.scope.set_budget(Budget::Hard, Some(0)));
        worker.allocate(1);
        assert_eq!(live(run.scope), (3, 3));
    });
}
