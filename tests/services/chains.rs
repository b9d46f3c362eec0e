//! Chained wrappers combine, in every order.

use crate::{block, finish, pause, poll, spend};
use heapzones::{OverBudget, ScopeStats, StatsScope, Zone, ZoneFutureExt, snapshot, uncounted};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

const LIMIT: u64 = 1000;

/// What the wrappers of a chain have added to its output.
#[derive(Debug, Default)]
struct Seen {
    stats: Option<ScopeStats>,
    error: Option<OverBudget>,
}

trait Output {
    fn seen(self) -> Seen;
}

impl Output for () {
    fn seen(self) -> Seen {
        Seen::default()
    }
}

impl<T: Output> Output for (T, ScopeStats) {
    fn seen(self) -> Seen {
        Seen { stats: Some(self.1), ..self.0.seen() }
    }
}

impl<T: Output> Output for Result<T, OverBudget> {
    fn seen(self) -> Seen {
        self.map_or_else(|error| Seen { stats: None, error: Some(error) }, T::seen)
    }
}

/// Holds `size` bytes, half of them from each of two polls.
async fn work(size: u64) {
    let _first = block(size / 2);
    pause().await;
    let _second = block(size / 2);
}

/// What a chain may name.
struct Names {
    zone: Zone,
    tenant: StatsScope,
}

macro_rules! wrap {
    ($future:expr, $names:ident, limited) => {
        $future.limited(LIMIT)
    };
    ($future:expr, $names:ident, in_scope) => {
        $future.in_scope(&$names.tenant)
    };
    ($future:expr, $names:ident, in_zone) => {
        $future.in_zone($names.zone)
    };
    ($future:expr, $names:ident, $wrapper:ident) => {
        $future.$wrapper()
    };
}

/// Calls `check` for each order of the wrappers, with their names from the inside out.
macro_rules! each_order {
    ([$($done:ident)*] [] []) => {
        check(&[$(stringify!($done)),*], &|size, names| {
            let _ = names;
            let future = work(size);
            $(let future = wrap!(future, names, $done);)*
            let mut future = uncounted(|| Box::pin(future));
            uncounted(|| Box::pin(poll_fn(move |cx| future.as_mut().poll(cx).map(Output::seen))))
        });
    };
    ([$($done:ident)*] [$($passed:ident)+] []) => {};
    ([$($done:ident)*] [$($passed:ident)*] [$next:ident $($rest:ident)*]) => {
        each_order!([$($done)* $next] [] [$($passed)* $($rest)*]);
        each_order!([$($done)*] [$($passed)* $next] [$($rest)*]);
    };
}

type Chain = Pin<Box<dyn Future<Output = Seen>>>;

/// Makes a chain in no scope and in one, and runs it within its limit and past it.
fn check(order: &[&str], make: &dyn Fn(u64, &Names) -> Chain) {
    let place = |wrapper| order.iter().position(|&it| it == wrapper);
    for (has_caller, size) in
        [false, true].into_iter().flat_map(|it| [(it, LIMIT), (it, LIMIT + 2)])
    {
        let case = format!("{order:?}, {size} bytes, made in a scope: {has_caller}");
        let zone = Zone::named("chains");
        let (names, caller) = (Names { zone, tenant: StatsScope::new() }, StatsScope::new());
        let chain = if has_caller { caller.run(|| make(size, &names)) } else { make(size, &names) };
        let seen = finish(chain);

        assert_eq!(
            seen.error.map(|it| (it.limit, it.current)),
            (size > LIMIT).then_some((LIMIT, size)),
            "{case}"
        );
        if place("measured")
            .is_some_and(|measured| size <= LIMIT || Some(measured) > place("limited"))
        {
            assert_eq!(
                seen.stats.map(|stats| (stats.max, stats.total)),
                Some((size, size)),
                "{case}"
            );
        }
        // `carried` and `stoppable` name the caller's scope, and the inner of two names wins.
        let carrier = [place("carried"), place("stoppable")].into_iter().flatten().min();
        let is_tenants = place("in_scope")
            .is_some_and(|named| !has_caller || carrier.is_none_or(|carrier| named < carrier));
        let expected = [is_tenants, has_caller && !is_tenants].map(|it| if it { size } else { 0 });
        assert_eq!([&names.tenant, &caller].map(|scope| scope.stats().total), expected, "{case}");
    }
}

/// A chain whose wrappers are chosen at run time, so that there is a box between each two.
fn boxed(order: &[&str], size: u64, names: &Names) -> Chain {
    fn erase(future: impl Future<Output: Output> + 'static) -> Chain {
        uncounted(|| Box::pin(async { future.await.seen() }))
    }
    order.iter().fold(erase(work(size)), |chain, &wrapper| match wrapper {
        "limited" => erase(wrap!(chain, names, limited)),
        "measured" => erase(wrap!(chain, names, measured)),
        "carried" => erase(wrap!(chain, names, carried)),
        "stoppable" => erase(wrap!(chain, names, stoppable)),
        "in_scope" => erase(wrap!(chain, names, in_scope)),
        _ => erase(wrap!(chain, names, in_zone)),
    })
}

impl Output for Seen {
    fn seen(self) -> Seen {
        self
    }
}

#[test]
fn wrappers_combine_in_every_order() {
    each_order!([] [] [limited measured carried in_scope]);
    each_order!([] [] [limited stoppable in_zone]);
    each_order!([] [] [limited in_scope in_zone]);
}

#[test]
fn any_choice_of_boxed_wrappers_combines_in_every_order() {
    fn extend(order: &mut Vec<&str>, checked: &mut u32) {
        if order.contains(&"limited") {
            check(order, &|size, names| boxed(order, size, names));
            *checked += 1;
        }
        for next in ["limited", "measured", "carried", "stoppable", "in_scope", "in_zone"] {
            if !order.contains(&next) {
                order.push(next);
                extend(order, checked);
                order.pop();
            }
        }
    }
    let mut checked = 0;
    extend(&mut Vec::new(), &mut checked);
    // Orders of some of six things, less those of some of five.
    assert_eq!(checked, 1957 - 326);
}

#[test]
fn a_chain_reaches_through_other_combinators() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _entered = runtime.enter();
    let tenant = StatsScope::new();
    let timed = tokio::time::timeout(std::time::Duration::MAX, work(100_000).in_scope(&tenant));
    assert!(runtime.block_on(timed.limited(60_000)).is_err());
    assert!(tenant.stats().max >= 100_000);

    let (first, second) = tenant.run(|| (work(800).carried(), work(800).carried()));
    let both = tenant.run(|| async { tokio::join!(first, second) }.limited(1000));
    assert!(finish(both).is_err());
}

#[test]
fn of_two_named_scopes_the_inner_one_wins() {
    let (inner, outer) = (StatsScope::new(), StatsScope::new());
    assert!(finish(work(2000).in_scope(&inner).limited(LIMIT).in_scope(&outer)).is_err());
    assert_eq!([&inner, &outer].map(|scope| scope.stats().total), [2000, 0]);
}

#[test]
fn a_named_scope_beats_the_one_that_was_current() {
    let (current, named) = (StatsScope::new(), StatsScope::new());
    assert!(finish(current.run(|| work(2000).limited(LIMIT)).in_scope(&named)).is_err());
    assert_eq!([&current, &named].map(|scope| scope.stats().total), [0, 2000]);
}

#[test]
fn in_scope_in_the_body_leaves_the_request() {
    let cache = StatsScope::new();
    let body = async { work(5000).in_scope(&cache).await };
    let (output, stats) = finish(body.limited(LIMIT).measured());
    assert_eq!((output, stats.total, cache.stats().total), (Ok(()), 0, 5000));
}

#[test]
fn work_that_has_begun_is_not_moved_under_another_scope() {
    let (caller, cache) = (StatsScope::new(), StatsScope::new());
    let fill = work(5000).in_scope(&cache);
    let body = async {
        spend(10);
        fill.await;
        spend(100);
    };
    let ((), stats) = finish(caller.run(|| body.measured()));
    assert_eq!([stats.total, caller.stats().total, cache.stats().total], [110, 110, 5000]);
}

#[test]
fn requests_that_are_awaited_together_keep_their_tenants() {
    let [caller, one, two] = [(); 3].map(|()| StatsScope::new());
    let first = one.run(|| work(100).limited(LIMIT));
    let second = two.run(|| work(200).limited(LIMIT));
    let both = caller.run(|| async { tokio::join!(first, second) }.carried());
    assert_eq!(finish(both), (Ok(()), Ok(())));
    assert_eq!([&one, &two].map(|scope| scope.stats().total), [100, 200]);
}

#[test]
fn a_request_is_counted_once_in_the_zone_that_its_chain_names() {
    let (zone, tenant) = (Zone::named("named inside"), StatsScope::named("chained"));
    let mut request = pin!(work(800).in_scope(&tenant).in_zone(zone).limited(LIMIT));
    assert!(poll(request.as_mut()).is_pending());
    let listed = |it: &heapzones::RequestReport| it.scope.as_deref() == Some("/chained");
    let rows: Vec<_> = snapshot().requests.into_iter().filter(listed).collect();
    let [row] = rows.as_slice() else { panic!("{rows:?}") };
    assert_eq!(
        (row.zone.as_str(), row.stats.current, row.limit),
        ("/named inside", 400, Some(LIMIT))
    );
    assert_eq!(poll(request), Poll::Ready(Ok(())));
    assert_eq!(snapshot().get("/named inside").unwrap().requests.as_ref().unwrap().count, 1);
}
