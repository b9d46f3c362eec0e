//! heapzones' zones and scopes, as the common workloads ask for them.

use heapzones::{Parcel, StatsScope, Zone};
use std::hint::black_box;
use std::sync::OnceLock;
use workloads::Contestant;

/// The parent of the zones in which the work runs.
static PARENT: OnceLock<Zone> = OnceLock::new();
/// The parent of the scopes in which the work runs. Scopes at depth 1 have none.
static PARENT_SCOPE: OnceLock<Option<StatsScope>> = OnceLock::new();
/// The scope that every thread works in, if any.
pub static SCOPE: OnceLock<StatsScope> = OnceLock::new();
/// The parcel that every thread works in, if any.
pub static PARCEL: OnceLock<Parcel> = OnceLock::new();

pub fn parent() -> Zone {
    *PARENT.get_or_init(|| Zone::named("bench"))
}

/// Children of [`parent`].
pub fn siblings(count: usize) -> Vec<Zone> {
    (0..count).map(|n| Zones::zone(&format!("zone {n}"))).collect()
}

fn scope_under(parent: Option<&StatsScope>) -> StatsScope {
    let _parent = parent.map(StatsScope::enter);
    StatsScope::new()
}

pub struct Zones;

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

    fn reset_peaks() {
        heapzones::reset_peaks();
    }

    fn on_thread(work: impl FnOnce()) {
        let _scope = SCOPE.get().map(StatsScope::enter);
        let _parcel = PARCEL.get().map(Parcel::enter);
        work();
    }
}
