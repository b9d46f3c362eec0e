//! heapzones as a contestant, and the workloads that only it has.

use heapzones::{StatsScope, Zone};
use std::hint::black_box;
use std::sync::{Barrier, OnceLock};
use workloads::blocks::{alternate, one_pair};
use workloads::{Bench, Contestant};

/// The parent of the zones in which the work runs.
static PARENT: OnceLock<Zone> = OnceLock::new();
/// The parent of the scopes in which the work runs. Scopes at depth 1 have none.
static PARENT_SCOPE: OnceLock<Option<StatsScope>> = OnceLock::new();
/// The scope that every thread works in, if any.
static SCOPE: OnceLock<StatsScope> = OnceLock::new();

fn parent() -> Zone {
    *PARENT.get_or_init(|| Zone::named("bench"))
}

fn scope_under(parent: Option<&StatsScope>) -> StatsScope {
    let _parent = parent.map(StatsScope::enter);
    StatsScope::new()
}

struct Zones;

impl Contestant for Zones {
    type Zone = Zone;
    type Scope = StatsScope;

    fn zone(name: &str) -> Zone {
        parent().child(name)
    }

    #[inline(always)]
    fn run<R>(zone: &mut Zone, work: impl FnOnce() -> R) -> R {
        zone.run(work)
    }

    fn scope() -> StatsScope {
        scope_under(PARENT_SCOPE.get_or_init(|| Some(StatsScope::new())).as_ref())
    }

    #[inline(always)]
    fn run_in<R>(scope: &mut StatsScope, work: impl FnOnce() -> R) -> R {
        let _scope = scope.enter();
        work()
    }

    #[inline(always)]
    fn measure(work: impl FnOnce()) {
        black_box(heapzones::measure(work));
    }

    fn set_depth(depth: usize) {
        let zone = (1..depth).fold(Zone::root(), |zone, _| zone.child("bench"));
        PARENT.set(zone).expect("no zone is made yet");
        let mut scopes = Vec::new();
        (1..depth).for_each(|_| scopes.push(scope_under(scopes.last())));
        PARENT_SCOPE.set(scopes.leak().last().cloned()).expect("no scope is made yet");
    }

    fn on_thread(work: impl FnOnce()) {
        let _scope = SCOPE.get().map(StatsScope::enter);
        work();
    }
}

/// Runs the workload that the command line names, under the setting that `BENCH_SETTING` names.
pub fn main() {
    match std::env::var("BENCH_SETTING").unwrap_or_default().as_str() {
        "" => {}
        "budget" => SCOPE.get_or_init(StatsScope::new).set_hard_budget(Some(1 << 40)),
        "census" => heapzones::set_census(true),
        "deep" => go_deep(),
        other => panic!("there is no setting named {other}"),
    }
    let bench = &Bench::from_args();
    match bench.workload() {
        "named" => round_pairs(bench, |name| {
            let _zone = heapzones::zone(name);
            one_pair();
        }),
        "measure" => Zones::zone("a").run(|| {
            let measure = || _ = black_box(heapzones::measure(one_pair));
            alternate(bench, measure, measure);
        }),
        "phase" => round_pairs(bench, |name| heapzones::phase(name).run(one_pair)),
        "snapshot" => snapshot(bench, 1000, 8),
        "snapshot-zones" => snapshot(bench, 10_000, 8),
        "snapshot-threads" => snapshot(bench, 1000, 80),
        _ => workloads::run::<Zones>(bench),
    }
    let counted = parent().stats().total > 0;
    assert_eq!(counted, heapzones::is_installed(), "the work ran in zones");
    if let Some(scope) = SCOPE.get() {
        assert!(scope.stats().total >= parent().stats().total);
    }
}

/// Puts the work at depth 8, among 10,000 zones that have all been used.
fn go_deep() {
    Zones::set_depth(8);
    for zone in many_zones(10_000) {
        zone.run(one_pair);
    }
}

/// Benchmarks `enter`, with the names of two sibling zones in turn.
fn round_pairs(bench: &Bench, enter: impl Fn(&str)) {
    parent().run(|| alternate(bench, || enter("parse"), || enter("codegen")));
}

/// Takes snapshots while `threads` parked threads each hold a block in every zone.
fn snapshot(bench: &Bench, zones: usize, threads: usize) {
    let zones = many_zones(zones);
    let barrier = Barrier::new(threads + 1);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                let block = || black_box(Box::new(0_u64));
                let _held: Vec<_> = zones.iter().map(|zone| zone.run(block)).collect();
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        bench.run(1, &mut || drop(black_box(heapzones::snapshot())));
        barrier.wait();
    });
}

fn many_zones(count: usize) -> Vec<Zone> {
    (0..count).map(|n| Zones::zone(&format!("zone {n}"))).collect()
}
