//! allocation-counter, which installs itself. Its `measure` stands in for a zone.

struct Measured;

impl workloads::Contestant for Measured {
    type Zone = ();
    type Scope = ();

    fn zone(_: &str) {}

    #[inline(always)]
    fn run<R>((): &mut (), work: impl FnOnce() -> R) -> R {
        let mut result = None;
        allocation_counter::measure(|| result = Some(work()));
        result.expect("measure runs its closure")
    }

    fn scope() {
        Self::zone("scope");
    }

    #[inline(always)]
    fn run_in<R>(scope: &mut (), work: impl FnOnce() -> R) -> R {
        Self::run(scope, work)
    }
}

fn main() {
    workloads::main::<Measured>();
}
