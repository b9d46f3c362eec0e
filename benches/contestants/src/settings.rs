//! What is switched on before a workload starts.

use crate::zones::{self, PARCEL, SCOPE, Zones};
use heapzones::{Parcel, StatsScope};
#[cfg(feature = "stacks")]
use heapzones::{Sampling, set_sampling};
use workloads::Contestant;
use workloads::blocks::one_pair;

pub fn apply(setting: &str) {
    match setting {
        "" => {}
        "scope" => _ = SCOPE.get_or_init(StatsScope::new),
        "parcel" => _ = PARCEL.get_or_init(Parcel::new),
        "budget" => SCOPE.get_or_init(StatsScope::new).set_hard_budget(Some(1 << 40)),
        "census" => heapzones::set_census(true),
        "deep" => {
            Zones::set_depth(8);
            zones::siblings(10_000).iter().for_each(|zone| zone.run(one_pair));
        }
        #[cfg(feature = "stacks")]
        "stacks-512k" => set_sampling(Sampling::Every(512 << 10)),
        #[cfg(feature = "stacks")]
        "stacks-1k" => set_sampling(Sampling::Every(1 << 10)),
        #[cfg(feature = "stacks")]
        "stacks-all" => set_sampling(Sampling::All),
        other => panic!("there is no setting named {other}"),
    }
}

/// Checks, after the workload, that it ran under the setting.
pub fn verify() {
    if let Some(scope) = SCOPE.get() {
        assert!(scope.stats().total >= zones::parent().stats().total, "the work ran in the scope");
    }
}
