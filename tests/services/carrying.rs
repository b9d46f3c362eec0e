//! Contexts that travel with a closure, a future or a `join`.

use crate::{block, elsewhere, pause, runtime, spend};
use heapzones::{Parcel, StatsScope, Zone, ZoneFutureExt, carry};
use std::rc::Rc;

#[test]
fn carry_takes_the_zone_scope_and_parcel_of_its_call() {
    let (zone, scope, parcel) = (Zone::named("carry"), StatsScope::new(), Parcel::new());
    let work = zone.run(|| scope.run(|| parcel.run(|| carry(|| block(500)))));
    let _kept = std::thread::spawn(work).join().unwrap();
    assert_eq!([zone.stats().current, scope.stats().current, parcel.bytes()], [500; 3]);
}

#[test]
fn carry_leaves_the_context_that_it_is_called_in_and_comes_back() {
    let (zone, scope) = (Zone::named("carry's caller"), StatsScope::new());
    let local = Rc::new(300);
    let work = carry(|| spend(*local));
    zone.run(|| scope.run(|| (work(), spend(7))));
    assert_eq!((zone.stats().total, scope.stats().total), (7, 7));
}

#[test]
fn a_carried_closure_keeps_its_scope_alive() {
    let tenant = StatsScope::new();
    let work = tenant.run(StatsScope::new).run(|| carry(|| block(40)));
    let _kept = elsewhere(work);
    assert_eq!(tenant.stats().current, 40);
}

#[test]
fn a_carried_task_is_charged_to_its_spawner() {
    let (runtime, zone, scope) = (runtime(), Zone::named("carried"), StatsScope::new());
    let task = || async {
        let first = block(100);
        pause().await;
        (first, block(20))
    };
    let carried = zone.run(|| scope.run(|| task().carried()));
    let _kept = runtime.block_on(runtime.spawn(carried)).unwrap();
    assert_eq!((zone.stats().current, scope.stats().current), (120, 120));
}

#[cfg(feature = "rayon")]
mod joining {
    use super::*;
    use crate::MIB;
    use heapzones::ZoneContext;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    fn pool() -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap()
    }

    #[test]
    fn both_closures_are_in_the_context_on_whichever_thread() {
        let (zone, scope, both) = (Zone::named("join"), StatsScope::new(), Barrier::new(2));
        let context = zone.run(|| scope.run(ZoneContext::current));
        let half = |size| (both.wait(), block(size)).1;
        let (a, b) = pool().install(|| context.join(|| half(300), || half(40)));
        assert_eq!((a.capacity(), b.capacity()), (300, 40));
        assert_eq!((zone.stats().total, scope.stats().total), (340, 340));
    }

    #[test]
    fn a_strangers_job_that_is_stolen_meanwhile_goes_to_the_root() {
        let (zone, tenant, both) = (Zone::named("waiting"), StatsScope::new(), Barrier::new(2));
        let context = zone.run(|| tenant.run(ZoneContext::current));
        let wait = || _ = both.wait();
        let strangers = || {
            spend(80 * MIB);
            wait();
            (Zone::current(), rayon::current_thread_index())
        };
        // The second worker stays at the barrier, so only the waiting one can take the job.
        let offer = || heapzones::unscoped(|| (wait(), rayon::join(wait, strangers).1).1);
        pool().install(|| {
            let _inside = context.enter();
            let (_, stolen) = context.join(wait, offer);
            assert_eq!(stolen, (Zone::root(), rayon::current_thread_index()));
            assert_eq!(Zone::current(), zone);
        });
        assert_eq!(tenant.stats().total, 0);
    }

    #[test]
    fn a_panic_leaves_the_caller_where_it_was() {
        let _zone = Zone::named("join's caller").enter();
        let context = ZoneContext::current();
        assert!(catch_unwind(AssertUnwindSafe(|| context.join(|| (), || panic!()))).is_err());
        assert_eq!(Zone::current().name(), "join's caller");
    }
}
