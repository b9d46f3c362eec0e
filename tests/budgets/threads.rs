use crate::{hard_zone, try_block};
use heapzones::{StatsScope, Zone, ZoneContext, check_budget};
use std::sync::Barrier;
use std::thread;

const THREADS: usize = 8;

/// Runs `check` with a context limited by its zone, and with one limited by its scope.
fn under_each_budget(name: &str, limit: usize, check: impl Fn(&ZoneContext)) {
    check(&hard_zone(name, limit as u64).run(ZoneContext::current));
    let scope = StatsScope::new();
    scope.set_hard_budget(Some(limit as u64));
    check(&scope.run(ZoneContext::current));
}

/// The bytes held once every thread has been refused a block of this size.
fn fill(context: &ZoneContext, size: usize) -> usize {
    let together = Barrier::new(THREADS);
    let work = || {
        let mut held = Vec::with_capacity((8 << 20) / size);
        together.wait();
        context.run(|| held.extend((0..(8 << 20) / size).map_while(|_| try_block(size))));
        together.wait();
        held.len() * size
    };
    thread::scope(|scope| [(); THREADS].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()))
        .iter()
        .sum()
}

#[test]
fn many_threads_reach_a_budget_and_pass_it_by_no_more_than_the_bound() {
    for (limit, size) in [(1000, 100), (1_000_000, 100), (1_000_000, 10_000), (3 << 20, 1 << 20)] {
        under_each_budget(&format!("crowd {limit} {size}"), limit, |context| {
            for _ in 0..20 {
                let held = fill(context, size);
                assert!(
                    (limit..=limit + THREADS * (64 << 10)).contains(&held),
                    "{held} of {limit}"
                );
            }
        });
    }
}

#[test]
fn idle_threads_do_not_widen_the_bound_of_two_that_race() {
    const IDLE: usize = 64;
    under_each_budget("idle crowd", 1_500_000, |context| {
        let (all, pair) = (Barrier::new(IDLE + 2), Barrier::new(2));
        let idle = || context.run(|| [all.wait(), all.wait()]);
        let race = || {
            all.wait();
            let served = [(); 200].map(|()| {
                pair.wait();
                let block = context.run(|| try_block(1_000_000));
                pair.wait();
                block.is_some()
            });
            all.wait();
            served
        };
        let [one, other] = thread::scope(|scope| {
            (0..IDLE).for_each(|_| drop(scope.spawn(idle)));
            [(); 2].map(|()| scope.spawn(race)).map(|it| it.join().unwrap())
        });
        // Two blocks would pass the budget by more than 2 × 64 KiB, and one fits.
        assert_eq!(one, other.map(|served| !served));
    });
}

#[test]
fn nothing_is_refused_below_the_limit_even_beside_hopeless_requests() {
    for size in [100, 100_000] {
        under_each_budget(&format!("exact fit {size}"), THREADS * size, |context| {
            let fits = || try_block(1 << 30).is_none() && try_block(size).is_some();
            let work = || assert!(context.run(|| (0..3000).all(|_| fits())));
            thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
        });
    }
}

#[test]
fn a_free_on_another_thread_makes_room_at_once() {
    under_each_budget("remote free", 1000, |context| {
        for _ in 0..100 {
            let block = context.run(|| try_block(1000)).unwrap();
            thread::spawn(move || drop(block)).join().unwrap();
        }
    });
}

#[test]
fn a_budget_set_from_another_thread_binds_a_thread_already_inside() {
    let (zone, scope) = (Zone::named("remote"), StatsScope::new());
    let setters: [&dyn Fn(Option<u64>); 2] =
        [&|it| zone.set_hard_budget(it), &|it| scope.set_hard_budget(it)];
    for set in setters {
        let step = Barrier::new(2);
        let work = || {
            let _inside = (zone.enter(), scope.enter());
            let _held = try_block(600);
            [(); 3].map(|()| {
                step.wait();
                step.wait();
                (try_block(8).is_some(), check_budget().is_ok())
            })
        };
        thread::scope(|threads| {
            let worker = threads.spawn(work);
            for limit in [Some(607), Some(599), None] {
                step.wait();
                set(limit);
                step.wait();
            }
            assert_eq!(worker.join().unwrap(), [(false, true), (false, false), (true, true)]);
        });
    }
}
