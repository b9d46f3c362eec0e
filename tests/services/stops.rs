//! Which requests are stopped, and how they hear of it.

use crate::child::in_child;
use crate::{MIB, block, elsewhere, finish, poll, runtime, spend, with_soft_budget};
use heapzones::{
    OverBudget, Reason, StatsScope, Zone, ZoneContext, ZoneFutureExt, carry, check_budget,
    snapshot, uncounted,
};
use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Wakes(AtomicU32);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// A future that is polled by hand, and counts its wake-ups.
struct Task {
    future: Pin<Box<dyn Future<Output = Result<(), OverBudget>>>>,
    wakes: Arc<Wakes>,
    /// The context inside the future.
    context: Rc<RefCell<Option<ZoneContext>>>,
}

impl Task {
    /// Wraps a future that holds `bytes` and waits for ever, and polls that once.
    fn new<F>(bytes: u64, wrap: impl FnOnce(Pin<Box<dyn Future<Output = ()>>>) -> F) -> Self
    where
        F: Future<Output = Result<(), OverBudget>> + 'static,
    {
        let (context, wakes) = uncounted(|| (Rc::new(RefCell::new(None)), Arc::default()));
        let inside = Rc::clone(&context);
        let work = async move {
            let _held = (bytes > 0).then(|| block(bytes));
            inside.replace(Some(ZoneContext::current()));
            pending().await
        };
        let future = wrap(uncounted(|| Box::pin(work)));
        let mut task = Self { future: uncounted(|| Box::pin(future)), wakes, context };
        assert!(task.poll().is_pending());
        task
    }

    fn request(parent: &StatsScope, bytes: u64) -> Self {
        Self::new(bytes, |work| work.limited(100 * MIB).in_scope(parent))
    }

    fn poll(&mut self) -> Poll<Result<(), OverBudget>> {
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.wakes))))
    }

    fn error(&mut self) -> OverBudget {
        match self.poll() {
            Poll::Ready(Err(error)) => error,
            other => panic!("it was not stopped: {other:?}"),
        }
    }

    fn wakes(&self) -> u32 {
        self.wakes.0.load(Relaxed)
    }

    fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        self.context.borrow().as_ref().unwrap().run(f)
    }

    /// Allocates for the request as a thread of its own would.
    fn grow(&self, bytes: u64) -> Vec<u8> {
        self.run(|| carry(|| block(bytes)))()
    }
}

/// Runs a case until it has taken less than the 100 ms for which a stopped request covers an excess,
/// and compares what it then gives.
fn assert_while_covered<T: PartialEq + std::fmt::Debug>(case: impl Fn() -> T, expected: T) {
    loop {
        let (start, found) = (Instant::now(), case());
        if start.elapsed() < Duration::from_millis(100) {
            return assert_eq!(found, expected);
        }
    }
}

fn tenant(budget: u64) -> StatsScope {
    with_soft_budget(StatsScope::new(), budget)
}

#[test]
fn a_waiting_request_is_woken_wherever_it_grew() {
    let ways: [fn(&Task); 4] = [
        |task| elsewhere(task.run(|| carry(|| spend(2000)))),
        |task| finish(task.run(|| async { spend(2000) }.carried())),
        |task| _ = finish(task.run(|| async { spend(2000) }.measured())),
        |task| _ = task.run(|| (spend(2000), check_budget())),
    ];
    for grow in ways {
        let mut request = Task::new(0, |work| work.limited(1000));
        request.run(|| carry(|| spend(1000)))();
        assert_eq!(request.wakes(), 0);
        grow(&request);
        grow(&request);
        assert_eq!(request.wakes(), 1);
        let error = request.error();
        assert_eq!((error.reason, error.limit, error.current), (Reason::Own, 1000, 2000));
    }
}

#[test]
fn the_error_has_the_peak_and_not_the_moment_of_passing_the_limit() {
    let work = async { drop([(); 500].map(|()| block(MIB))) };
    assert_eq!(finish(work.limited(8 * MIB)).unwrap_err().current, 500 * MIB);
}

#[test]
fn a_stop_ends_each_stoppable_task_without_a_poll_and_fails_checks_for_good() {
    let mut request = Task::new(0, |work| work.limited(1000));
    let mut waiting = request.run(|| Task::new(100, |work| work.stoppable()));
    let is_polled = Cell::new(false);
    let unstarted = request.run(|| async { is_polled.set(true) }.stoppable());
    let step = request.run(StatsScope::new);

    drop(request.grow(901));
    assert_eq!((request.wakes(), waiting.wakes()), (1, 1));
    let error = request.error();
    drop(request);
    assert_eq!((waiting.error(), finish(unstarted)), (error.clone(), Err(error.clone())));
    assert!(!is_polled.get());
    drop(waiting);
    assert_eq!(step.run(check_budget), Err(error));
}

#[test]
fn a_stoppable_task_outside_any_request_just_runs() {
    assert_eq!(finish(tenant(1).run(|| async { block(100).capacity() }.stoppable())), Ok(100));
}

#[test]
fn a_finished_request_limits_nothing_but_its_tenant_does() {
    let tenant = tenant(10_000);
    let context = finish(async { ZoneContext::current() }.limited(1000).in_scope(&tenant)).unwrap();
    let _held = context.run(|| block(10_000));
    assert_eq!(context.run(check_budget), Ok(()));
    let error = context.run(|| (block(1), check_budget())).1.unwrap_err();
    assert_eq!((error.reason, error.limit), (Reason::Shared, 10_000));
}

#[test]
fn a_request_that_is_dropped_still_limits_its_tasks() {
    let request = Task::new(0, |work| work.limited(1000));
    let mut task = request.run(|| Task::new(0, |work| work.stoppable()));
    drop(request);
    drop(task.grow(1001));
    assert_eq!(task.error().reason, Reason::Own);
}

#[test]
fn a_request_inside_a_stopped_one_ends_with_it() {
    let outer = Task::new(0, |work| work.limited(1000));
    let mut inner = outer.run(|| Task::new(600, |work| work.limited(MIB)));
    drop(outer.grow(600));
    assert_eq!(inner.wakes(), 1);
    let error = inner.error();
    assert_eq!((error.reason, error.limit), (Reason::Shared, 1000));
}

#[test]
fn the_largest_are_stopped_until_they_cover_the_excess() {
    // The requests hold 1,000 bytes together.
    for (budget, stopped) in [(1000, 0), (999, 1), (600, 1), (599, 2), (300, 2), (299, 3), (0, 4)] {
        let case = || {
            let tenant = StatsScope::new();
            let requests = [200, 400, 100, 300].map(|bytes| Task::request(&tenant, bytes));
            tenant.set_soft_budget(Some(budget));
            let checks = [1, 3, 0, 2].map(|rank| requests[rank].run(check_budget).is_err());
            (checks, [1, 3, 0, 2].map(|rank| requests[rank].wakes()))
        };
        let expected = [0, 1, 2, 3].map(|rank| rank < stopped);
        assert_while_covered(case, (expected, expected.map(u32::from)));
    }
}

#[test]
fn a_shared_stop_names_the_tenant_and_what_it_held() {
    let tenant = with_soft_budget(StatsScope::named("crowded"), 1000);
    let (mut large, small) = (Task::request(&tenant, 700), Task::request(&tenant, 100));
    let _grown = small.grow(300);
    let OverBudget { reason, scope, limit, current, .. } = large.error();
    assert_eq!(
        (reason, scope.as_deref(), limit, current),
        (Reason::Shared, Some("/crowded"), 1000, 1100)
    );
    assert_eq!((small.wakes(), small.run(check_budget)), (0, Ok(())));
}

#[test]
fn work_that_is_no_request_still_sees_a_covered_excess() {
    let tenant = tenant(1000);
    let request = Task::request(&tenant, 700);
    let _cache = tenant.run(|| block(400));
    assert!(tenant.run(check_budget).is_err());
    assert_eq!(request.wakes(), 1);
}

#[test]
fn a_request_that_passed_its_own_limit_covers_for_its_tenant() {
    let case = || {
        let tenant = tenant(1000);
        let runaway = Task::new(0, |work| work.limited(300).in_scope(&tenant));
        let bystander = Task::request(&tenant, 700);
        let _held = runaway.grow(400);
        (runaway.wakes(), bystander.run(check_budget))
    };
    assert_while_covered(case, (1, Ok(())));
}

#[test]
fn what_a_stopped_request_keeps_for_long_covers_nothing() {
    let tenant = tenant(1000);
    let (mut hoarder, bystander) = (Task::request(&tenant, 0), Task::request(&tenant, 400));
    let _kept = hoarder.grow(700);
    assert_eq!(hoarder.error().reason, Reason::Shared);
    std::thread::sleep(Duration::from_millis(110));
    assert!(bystander.run(check_budget).is_err());
    assert_eq!(bystander.wakes(), 1);
}

#[test]
fn nested_requests_count_once() {
    let case = || {
        let tenant = StatsScope::new();
        let (outer, other) = (Task::request(&tenant, 0), Task::request(&tenant, 300));
        let _inner = outer.run(|| Task::new(500, |work| work.limited(MIB)));
        let last = Task::request(&tenant, 200);
        // The excess is 700. Counted twice, the 500 would cover it.
        tenant.set_soft_budget(Some(300));
        let _ = last.run(check_budget);
        [&outer, &other, &last].map(Task::wakes)
    };
    assert_while_covered(case, [1, 1, 0]);
}

#[test]
fn if_all_together_are_too_small_only_those_above_a_hundredth_are_stopped() {
    let tenant = tenant(10_000);
    let (above, at) = (Task::request(&tenant, 101), Task::request(&tenant, 100));
    let cache = tenant.run(|| block(10_001));
    assert_eq!(at.run(check_budget).unwrap_err().reason, Reason::Shared);
    assert_eq!((above.wakes(), at.wakes()), (1, 0));
    drop(cache);
    assert_eq!((above.run(check_budget).is_err(), at.run(check_budget)), (true, Ok(())));
}

#[test]
fn another_tenants_requests_are_left_alone() {
    let (tenant, stranger) = (tenant(1000), Task::request(&StatsScope::new(), 5000));
    let request = Task::request(&tenant, 0);
    let _held = request.grow(1001);
    assert_eq!((request.wakes(), stranger.wakes()), (1, 0));
}

#[test]
fn a_zones_budget_stops_nobody() {
    let zone = Zone::named("stops nobody");
    zone.set_soft_budget(Some(10));
    let mut request = Task::new(100, |work| work.in_zone(zone).limited(1000));
    assert_eq!(request.run(check_budget).unwrap_err().zone, Some(zone));
    assert!(request.poll().is_pending());
}

#[test]
fn only_its_own_limit_discards_a_finished_output() {
    let run = |limit| finish(async { block(2000) }.limited(limit).in_scope(&tenant(1000)));
    assert_eq!(run(MIB).map(|rows| rows.capacity()), Ok(2000));
    assert_eq!(run(1500).unwrap_err().reason, Reason::Own);
}

#[test]
fn a_task_that_moves_to_another_waker_is_woken_there() {
    let mut request = Task::new(0, |work| work.limited(1000));
    let first = std::mem::take(&mut request.wakes);
    assert!(request.poll().is_pending());
    drop(request.grow(1001));
    assert_eq!((first.0.load(Relaxed), request.wakes(), Arc::strong_count(&first)), (0, 1, 1));
}

#[test]
fn a_request_that_only_waits_is_stopped_within_a_poll_of_each_task() {
    const TASKS: u64 = 8;
    let (runtime, tenant) = (runtime(), StatsScope::new());
    let grow = || {
        let mut rows = Vec::with_capacity(1000);
        poll_fn(move |cx| {
            rows.push(block(MIB));
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        })
    };
    let query = async move {
        (0..TASKS).for_each(|_| drop(tokio::spawn(grow().stoppable())));
        pending::<()>().await
    };
    let error = runtime.block_on(query.limited(64 * MIB).in_scope(&tenant)).unwrap_err();
    drop(runtime);
    assert!(error.reason == Reason::Own && tenant.stats().max <= (64 + TASKS) * MIB, "{error}");
}

#[test]
fn a_snapshot_has_the_largest_in_flight_and_a_histogram_of_those_that_ended() {
    in_child(|| {
        let (zone, tenant) = (Zone::named("query"), StatsScope::named("acme"));
        let start =
            |bytes| Task::new(bytes, |work| work.limited(5000).in_zone(zone).in_scope(&tenant));
        let running: Vec<_> = (1..=40).map(|number| start(number * 10)).collect();
        let snapshot = snapshot();
        let sizes: Vec<_> = snapshot.requests.iter().map(|row| row.stats.current).collect();
        assert_eq!(sizes, (9..=40).rev().map(|number| number * 10).collect::<Vec<_>>());
        let row = &snapshot.requests[0];
        assert_eq!(
            (row.zone.as_str(), row.scope.as_deref(), row.limit),
            ("/query", Some("/acme"), Some(5000))
        );
        assert_eq!((snapshot.scopes.len(), &snapshot.get("/query").unwrap().requests), (1, &None));
        assert!(snapshot.to_string().contains("request in flight"));

        drop(running);
        for bytes in [1024, 1025, 2048, 2049, 9000] {
            let _ = poll(pin!(async { spend(bytes) }.limited(5000).in_zone(zone)));
        }
        let snapshot = heapzones::snapshot();
        let ended = snapshot.get("/query").unwrap().requests.as_ref().unwrap();
        assert_eq!((ended.count, ended.stopped, snapshot.requests.len()), (45, 1, 0));
        assert_eq!(
            ended.peaks[..5],
            [(1024, 41), (2048, 43), (4096, 44), (8192, 44), (16_384, 45)]
        );
    });
}
