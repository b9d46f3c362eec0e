//! The contestants, and which workloads each runs.

use crate::workloads::{Group, Workload};

pub struct Contestant {
    pub name: &'static str,
    /// Its row's heading.
    pub label: &'static str,
    pub binary: &'static str,
    /// The feature that the binary needs, if any.
    pub feature: &'static str,
    /// The value of `BENCH_SETTING`.
    pub setting: &'static str,
    /// The contestant that is its bare inner allocator.
    pub bare: &'static str,
    /// Whether it runs only when asked for.
    pub optional: bool,
    pub runs: fn(&Workload) -> bool,
}

impl Contestant {
    const fn new(name: &'static str, label: &'static str, runs: fn(&Workload) -> bool) -> Self {
        Self {
            name,
            label,
            binary: name,
            feature: "",
            setting: "",
            bare: "system",
            optional: false,
            runs,
        }
    }

    /// Makes this the heapzones binary under the setting of the same name.
    const fn setting(self) -> Self {
        Self { binary: "heapzones", setting: self.name, ..self }
    }

    /// Makes this the stacks binary under the setting of the same name.
    const fn sampling(self) -> Self {
        Self { binary: "stacks", setting: self.name, ..self.needs("stacks") }
    }

    const fn needs(self, feature: &'static str) -> Self {
        Self { feature, ..self }
    }

    const fn over(self, bare: &'static str) -> Self {
        Self { bare, ..self }
    }

    const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

fn six(workload: &Workload) -> bool {
    workload.group == Group::Plain
}

fn with_zones(workload: &Workload) -> bool {
    matches!(workload.group, Group::Plain | Group::MorePlain)
}

fn without_zones(workload: &Workload) -> bool {
    with_zones(workload) && workload.name != "guard"
}

fn with_scopes(workload: &Workload) -> bool {
    with_zones(workload) || matches!(workload.group, Group::Mixed | Group::MoreMixed)
}

fn with_sweep(workload: &Workload) -> bool {
    with_scopes(workload) || workload.group == Group::Sweep
}

fn tracked(workload: &Workload) -> bool {
    with_sweep(workload) && workload.is_common()
}

fn syn(workload: &Workload) -> bool {
    workload.name == "syn"
}

fn blocks(workload: &Workload) -> bool {
    workload.group == Group::Blocks
}

fn over_system(workload: &Workload) -> bool {
    workload.group != Group::Package("service")
}

fn over_mimalloc(workload: &Workload) -> bool {
    with_sweep(workload) || blocks(workload) || !over_system(workload)
}

#[rustfmt::skip]
pub const CONTESTANTS: &[Contestant] = &[
    Contestant::new("system", "`System`", |w| over_system(w) && w.is_common()),
    Contestant::new("stats_alloc", "stats_alloc", without_zones),
    Contestant::new("cap", "cap", without_zones),
    Contestant::new("allocation-counter", "allocation-counter", with_zones),
    Contestant::new("tracking-allocator", "tracking-allocator", tracked),
    Contestant::new("dhat", "dhat", without_zones).optional(),
    Contestant::new("floor", "the floor: a tag, nothing counted", with_scopes),
    Contestant::new("heapzones", "**heapzones**", over_system),
    Contestant::new("features", "heapzones, every feature built in", with_scopes).needs("features"),
    Contestant::new("scope", "heapzones, in a scope", six).setting(),
    Contestant::new("parcel", "heapzones, in a parcel", six).setting(),
    Contestant::new("budget", "heapzones, a far-off hard budget", six).setting(),
    Contestant::new("census", "heapzones, the census on", |w| six(w) || w.name == "visit-bytes").setting(),
    Contestant::new("deep", "heapzones, depth 8 and 10,000 zones", |w| matches!(w.name, "pair" | "lower" | "guard")).setting(),
    Contestant::new("exact", "heapzones, `exact()`", with_zones),
    Contestant::new("uninstalled", "heapzones, not installed", |w| matches!(w.name, "guard" | "named" | "measure" | "phase")),
    Contestant::new("stacks", "heapzones, sampling off", syn).needs("stacks"),
    Contestant::new("stacks-512k", "a sample every 512 KiB", syn).sampling(),
    Contestant::new("stacks-1k", "a sample every 1 KiB", syn).sampling(),
    Contestant::new("stacks-all", "every block", syn).sampling(),
    Contestant::new("mimalloc", "mimalloc", |w| over_mimalloc(w) && w.is_common()).over("mimalloc"),
    Contestant::new("tracking-mimalloc", "tracking-allocator", tracked).over("mimalloc"),
    Contestant::new("heapzones-mimalloc", "**heapzones**", over_mimalloc).over("mimalloc"),
    Contestant::new("jemalloc", "jemalloc", blocks).over("jemalloc").needs("jemalloc"),
    Contestant::new("heapzones-jemalloc", "**heapzones**", blocks).over("jemalloc").needs("jemalloc"),
];

pub fn contestant(name: &str) -> &'static Contestant {
    CONTESTANTS.iter().find(|contestant| contestant.name == name).expect("the plan lists it")
}
