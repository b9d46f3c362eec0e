//! What many zones, scopes and threads cost.

use crate::zones::{parent, siblings};
use heapzones::{StatsScope, Zone};
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;
use workloads::Bench;
use workloads::blocks::one_pair;
use workloads::memory::{print_growth, resident};
use workloads::threads::while_idle;

fn block() -> Box<u64> {
    black_box(Box::new(1))
}

/// Allocates and frees a block in each zone.
fn visit(zones: &[Zone]) {
    zones.iter().for_each(|zone| zone.run(one_pair));
}

/// Takes snapshots while idle threads each hold a block in every zone.
pub fn snapshot(bench: &Bench, zones: usize, threads: usize) {
    let zones = siblings(zones);
    let hold = || zones.iter().map(|zone| zone.run(block)).collect::<Vec<_>>();
    while_idle(threads, hold, || bench.run(1, &mut || drop(black_box(heapzones::snapshot()))));
}

const BUDGET: usize = 1 << 20;

/// Checks the budget of an empty zone, whose children idle threads have visited.
pub fn check_far(bench: &Bench) {
    parent().set_soft_budget(Some(BUDGET as u64));
    let zones = siblings(100);
    while_idle(64, || visit(&zones), || check(bench, || {}));
}

/// Allocates and checks, in a zone that is 20 kB under its hard budget.
pub fn check_near(bench: &Bench) {
    parent().set_hard_budget(Some(BUDGET as u64));
    let zones = siblings(1000);
    let nearly_full = || {
        let _held = parent().run(|| black_box(vec![1_u8; BUDGET - 20_000]));
        check(bench, one_pair);
    };
    while_idle(500, || visit(&zones), nearly_full);
}

fn check(bench: &Bench, work: impl Fn()) {
    // Printing the result allocates, so the zone is left between batches.
    const CHECKS: usize = 16;
    let zone = parent();
    bench.run(CHECKS, &mut || {
        let _zone = zone.enter();
        for _ in 0..CHECKS {
            work();
            heapzones::check_budget().expect("the zone is under its budget");
        }
    });
}

/// Prints the resident bytes for each zone and each thread that has visited it.
pub fn visit_bytes() {
    const THREADS: usize = 16;
    let zones = siblings(2000);
    visit(&zones);
    let before = resident();
    while_idle(THREADS, || visit(&zones), || print_growth(before, zones.len() * THREADS));
}

/// Threads take one turn each to make scopes, use them and drop them all, and then stay alive.
/// Prints the most that resident memory grew by.
pub fn scope_bytes(threads: usize) {
    const SCOPES: usize = 50_000;
    let before = resident();
    let turn = Mutex::new((Vec::with_capacity(SCOPES), before));
    let work = || {
        let (scopes, most) = &mut *turn.lock().unwrap();
        scopes.resize_with(SCOPES, StatsScope::new);
        parent().run(|| scopes.iter().for_each(|scope| scope.run(one_pair)));
        *most = resident().max(*most);
        scopes.clear();
    };
    while_idle(threads, work, || println!("{}", turn.lock().unwrap().1 - before));
}

/// Frees blocks that have each outlived a scope of their own. Prints the nanoseconds of the slowest
/// `StatsScope::new` among the next thousand.
pub fn pause() {
    let outlive = |_| heapzones::measure(block).0;
    drop(parent().run(|| (0..3_000_000).map(outlive).collect::<Vec<_>>()));
    // glibc merges freed blocks at the next large request. That pause is not heapzones'.
    drop(black_box(Vec::<u8>::with_capacity(64 << 10)));
    let time = |_| {
        let start = Instant::now();
        let _scope = black_box(StatsScope::new());
        start.elapsed().as_nanos()
    };
    println!("{}", (0..1000).map(time).fold(0, u128::max));
}
