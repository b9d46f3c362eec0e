//! heapzones as a contestant, and the workloads that only it has.

mod calls;
mod scale;
mod settings;
mod zones;

use workloads::Bench;
use zones::Zones;

/// Runs the workload that the command line names, under the setting that `BENCH_SETTING` names.
pub fn main() {
    let setting = std::env::var("BENCH_SETTING").unwrap_or_default();
    settings::apply(&setting);
    let bench = &Bench::from_args();
    match bench.workload() {
        "named" => calls::named(bench),
        "measure" => calls::measure(bench),
        "phase" => calls::phase(bench),
        "measure-1000" => calls::nest_measures(bench, 1000),
        "measure-10000" => calls::nest_measures(bench, 10_000),
        "phase-1000" => calls::nest_phases(bench, 1000),
        "phase-10000" => calls::nest_phases(bench, 10_000),
        "adopt-10" => calls::adopt(bench, 10),
        "adopt-1000000" => calls::adopt(bench, 1_000_000),
        "snapshot" => scale::snapshot(bench, 1000, 8),
        "snapshot-zones" => scale::snapshot(bench, 10_000, 8),
        "snapshot-threads" => scale::snapshot(bench, 1000, 80),
        "check-far" => scale::check_far(bench),
        "check-near" => scale::check_near(bench),
        "visit-bytes" => scale::visit_bytes(),
        "scope-bytes-1" => scale::scope_bytes(1),
        "scope-bytes-32" => scale::scope_bytes(32),
        "pause" => scale::pause(),
        _ => workloads::run::<Zones>(bench),
    }
    let counted = zones::parent().stats().total > 0;
    assert_eq!(counted, heapzones::is_installed(), "the work ran in zones");
    settings::verify();
}
