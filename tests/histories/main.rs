//! Random histories on several faked threads, run on the shipped ledger beside a plain model.

#[path = "../../src/allocator/dispatch.rs"]
mod dispatch;
#[allow(dead_code)]
#[path = "../support/fake_thread.rs"]
mod fake_thread;
#[allow(dead_code, unused_imports)]
#[path = "../../src/ledger/mod.rs"]
mod ledger;
#[path = "../../src/sync.rs"]
mod sync;

mod catch_alls;
mod check;
mod model;
mod world;

use fake_thread::FakeThread;
use ledger::Ledger;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::{HashSet, VecDeque};
use world::{Step, World};

/// Enough threads for a scope's counters to change hands often.
const CROWD: usize = 8;

/// Mostly small, with enough near the limit of small blocks, the window and the bound to cross each.
fn size() -> impl Strategy<Value = usize> {
    prop_oneof![6 => 1..200usize, 6 => 900..8200usize, 3 => 8000..50_000usize, 1 => 60_000..900_000usize]
}

fn step() -> impl Strategy<Value = Step> {
    let pick = || any::<u16>().prop_map(usize::from);
    let limit = || proptest::option::weighted(0.6, prop_oneof![0..20_000u64, 0..2_000_000u64]);
    prop_oneof![
        60 => size().prop_map(Step::Allocate),
        10 => (size(), 2..30usize).prop_map(|(size, times)| Step::AllocateMany(size, times)),
        15 => (pick(), 1..8000usize).prop_map(|(zone, size)| Step::Visit(zone, size)),
        50 => pick().prop_map(Step::Free),
        10 => (pick(), 2..30usize).prop_map(|(from, times)| Step::FreeMany(from, times)),
        15 => (pick(), size()).prop_map(|(block, size)| Step::Reallocate(block, size)),
        25 => (pick(), 0..3u16).prop_map(|(zone, kind)| Step::EnterZone(zone, kind)),
        10 => proptest::bool::weighted(0.8).prop_map(|is_child| Step::EnterNewScope { is_child }),
        6 => pick().prop_map(Step::EnterScope),
        6 => Just(Step::LeaveScope),
        8 => pick().prop_map(Step::DropHandle),
        2 => Just(Step::Exit),
        3 => proptest::bool::weighted(0.7).prop_map(Step::SetCensus),
        6 => (1..5u32).prop_map(Step::EndGenerations),
        1 => (pick(), any::<bool>(), limit()).prop_map(|(zone, is_hard, limit)| Step::ZoneBudget(zone, is_hard, limit)),
        3 => (pick(), any::<bool>(), limit()).prop_map(|(scope, is_hard, limit)| Step::ScopeBudget(scope, is_hard, limit)),
        5 => proptest::option::weighted(0.7, pick()).prop_map(Step::EnterParcel),
        5 => pick().prop_map(Step::Adopt),
        1 => pick().prop_map(Step::DropParcel),
        4 => size().prop_map(Step::Charge),
        6 => (pick(), size(), any::<bool>()).prop_map(|(charge, size, is_checked)| Step::Resize(charge, size, is_checked)),
        2 => pick().prop_map(Step::DropCharge),
        3 => Just(Step::OpenCatchAll),
        3 => pick().prop_map(Step::CloseCatchAll),
        3 => Just(Step::RestartRecentHigh),
        1 => Just(Step::ResetPeaks),
        6 => Just(Step::Read),
    ]
}

/// Turns: a thread, and the steps that it takes in a row.
fn history() -> impl Strategy<Value = Vec<(usize, Vec<Step>)>> {
    prop::collection::vec((0..12usize, prop::collection::vec(step(), 1..20)), 1..25)
}

/// Zones build and drop many small blocks at a time, mostly in no scope. In the histories above, few
/// runs of such frees are as long as a window.
fn runs() -> impl Strategy<Value = Vec<(usize, Vec<Step>)>> {
    let pick = || any::<u16>().prop_map(usize::from);
    let step = prop_oneof![
        (600..1024usize, 20..80usize).prop_map(|(size, times)| Step::AllocateMany(size, times)),
        (pick(), 20..80usize).prop_map(|(from, times)| Step::FreeMany(from, times)),
        pick().prop_map(|zone| Step::EnterZone(zone, 0)),
        step(),
    ];
    prop::collection::vec((0..12usize, prop::collection::vec(step, 1..20)), 1..8)
}

/// A task's polls: threads take turns in one scope, while the others stay outside. In the histories
/// above, two are soon inside at once, and then the peak need not be exact.
fn polls() -> impl Strategy<Value = Vec<(usize, Vec<Step>)>> {
    let free = || any::<u16>().prop_map(|pick| Step::Free(pick.into()));
    let inside = prop_oneof![size().prop_map(Step::Allocate), free()].prop_map(|step| (0, step));
    let outside = (1..CROWD, prop_oneof![1 => free(), 3 => Just(Step::Exit)]);
    let steps = prop::collection::vec(prop_oneof![3 => inside, 1 => outside], 0..10);
    prop::collection::vec((0..CROWD, steps), 1..20).prop_map(|polls| {
        let mut turns = vec![(0, vec![Step::EnterNewScope { is_child: false }, Step::LeaveScope])];
        for (poller, steps) in polls {
            turns.push((poller, vec![Step::EnterScope(0)]));
            turns.extend(steps.into_iter().map(|(offset, step)| (poller + offset, vec![step])));
            turns.push((poller, vec![Step::LeaveScope, Step::Read]));
        }
        turns
    })
}

/// Thread 0 lives on and does all the work, while the others only come and go in its scopes.
fn visits() -> impl Strategy<Value = Vec<(usize, Vec<Step>)>> {
    let work = step().prop_filter("it lives on", |step| !matches!(step, Step::Exit));
    let enter = any::<u16>().prop_map(|pick| Step::EnterScope(pick.into()));
    let visit = prop_oneof![4 => enter, 3 => Just(Step::LeaveScope), 1 => Just(Step::Exit)];
    let turn = prop_oneof![
        (Just(0), prop::collection::vec(work, 1..20)),
        (1..CROWD, prop::collection::vec(visit, 1..5)),
    ];
    prop::collection::vec(turn, 1..50)
}

/// A pool: threads are mostly in no zone and no scope, while catch-alls open and close. In the
/// histories above, a thread seldom gets back there.
fn pools() -> impl Strategy<Value = Vec<(usize, Vec<Step>)>> {
    let pick = || any::<u16>().prop_map(usize::from);
    let run = (pick(), any::<bool>()).prop_map(|(zone, is_child)| {
        vec![Step::EnterZone(zone, 0), Step::EnterNewScope { is_child }, Step::OpenCatchAll]
    });
    let job = (0..3u16, prop::collection::vec(step(), 1..12)).prop_map(|(kind, steps)| {
        [vec![Step::LeaveScope, Step::LeaveScope, Step::EnterZone(0, kind)], steps].concat()
    });
    let end = pick().prop_map(|pick| vec![Step::CloseCatchAll(pick), Step::Read]);
    prop::collection::vec((0..12usize, prop_oneof![2 => run, 8 => job, 1 => end]), 1..30)
}

fn play(threads: usize, idle: usize, exact: bool, history: Vec<(usize, Vec<Step>)>) {
    let mut world = World::new(threads + idle, exact);
    for (thread, steps) in history {
        steps.into_iter().for_each(|step| world.take(thread % threads, step));
    }
    world.check();
    world.take(0, Step::FreeMany(0, usize::MAX));
    world.check();
    world.end();
}

/// The two last threads publish both allocations, while the free between them stays unpublished.
#[test]
fn counters_that_change_hands_make_no_peak() {
    let poll = |steps: &[Step]| [&[Step::EnterScope(0)], steps, &[Step::LeaveScope]].concat();
    let history = vec![
        (0, vec![Step::EnterNewScope { is_child: false }, Step::Allocate(50), Step::LeaveScope]),
        (1, poll(&[Step::Free(0)])),
        (2, poll(&[Step::Allocate(100)])),
        (0, vec![Step::Exit]),
        (2, vec![Step::Exit]),
        (3, poll(&[])),
        (4, poll(&[])),
    ];
    play(5, 0, false, history);
}

/// The worker's free is less than a window, so the thread that resets has not heard of it.
#[test]
fn a_peak_after_another_threads_reset_is_exact() {
    let work = vec![Step::Allocate(18_000), Step::EnterZone(1, 0), Step::Free(0)];
    play(2, 0, false, vec![(0, work), (1, vec![Step::ResetPeaks]), (0, vec![Step::Allocate(1)])]);
}

/// At most 9 owners have a block at a time.
#[test]
fn owners_without_blocks_are_reused() {
    let ledger: &'static Ledger = Box::leak(Box::new(Ledger::new()));
    let thread = FakeThread::start(ledger, false);
    let (mut kept, mut tags) = (VecDeque::new(), HashSet::new());
    for _ in 0..1000 {
        let scope = thread.add_scope(None);
        thread.go(ledger.root(), 0, Some(scope));
        tags.insert(thread.batch().current_tag().0);
        kept.push_back(thread.allocate(100));
        if kept.len() > 8 {
            thread.free(kept.pop_front().unwrap());
        }
        thread.go(ledger.root(), 0, None);
        thread.release(scope);
    }
    assert!(tags.len() <= 9, "{} owners", tags.len());
}

/// The seed is fixed, unless `PROPTEST_RNG_SEED` gives another.
fn config() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(2026);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn one_thread_is_exact(idle in 0..3usize, history in history()) {
        play(1, idle, false, history);
    }

    #[test]
    fn several_threads_stay_within_the_bound(threads in 2..5usize, history in history()) {
        play(threads, 0, false, history);
    }

    #[test]
    fn long_runs_of_frees_loosen_nothing(threads in 1..3usize, history in runs()) {
        play(threads, 0, false, history);
    }

    #[test]
    fn a_task_that_moves_between_threads_is_exact(history in polls()) {
        play(CROWD, 0, false, history);
    }

    #[test]
    fn threads_that_only_visit_loosen_nothing(history in visits()) {
        play(CROWD, 0, false, history);
    }

    #[test]
    fn catch_alls_take_the_blocks_of_a_pool(threads in 2..5usize, exact: bool, history in pools()) {
        play(threads, 0, exact, history);
    }

    #[test]
    fn exact_is_exact_on_several_threads(threads in 2..5usize, history in history()) {
        play(threads, 0, true, history);
    }
}
