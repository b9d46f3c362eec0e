//! Who runs what, and what each figure is compared with.

use crate::Result;
use crate::options::Options;
use std::fmt;

pub const SIX: [&str; 6] = ["pair", "churn", "lower", "guard", "threads", "syn"];

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Time or instructions for a few blocks.
    Small,
    /// Time or instructions for a millisecond or more of work.
    Large,
    /// Resident memory.
    Bytes,
}

pub struct Workload {
    pub name: &'static str,
    pub unit: Unit,
    /// What the bare allocator runs for comparison.
    pub bare: Option<&'static str>,
}

const fn shared(name: &'static str, unit: Unit) -> Workload {
    Workload { name, unit, bare: Some(name) }
}

const fn round_a_pair(name: &'static str) -> Workload {
    Workload { name, unit: Unit::Small, bare: Some("pair") }
}

const fn snapshot(name: &'static str) -> Workload {
    Workload { name, unit: Unit::Large, bare: None }
}

pub const WORKLOADS: &[Workload] = &[
    shared("pair", Unit::Small),
    shared("churn", Unit::Small),
    shared("lower", Unit::Small),
    shared("guard", Unit::Small),
    shared("threads", Unit::Small),
    shared("syn", Unit::Large),
    shared("naga", Unit::Large),
    shared("remote", Unit::Small),
    round_a_pair("named"),
    round_a_pair("measure"),
    round_a_pair("phase"),
    snapshot("snapshot"),
    snapshot("snapshot-zones"),
    snapshot("snapshot-threads"),
    shared("server", Unit::Large),
    shared("block-bytes", Unit::Bytes),
    shared("thread-bytes", Unit::Bytes),
    shared("zone-bytes", Unit::Bytes),
];

pub struct Contestant {
    pub name: &'static str,
    /// Its row's heading.
    pub label: &'static str,
    pub binary: &'static str,
    /// The value of `BENCH_SETTING`.
    pub setting: &'static str,
    /// The contestant that is its bare inner allocator.
    pub bare: &'static str,
    /// Whether it runs only when asked for.
    pub optional: bool,
    runs: fn(&Workload) -> bool,
}

impl Contestant {
    const fn new(name: &'static str, label: &'static str, runs: fn(&Workload) -> bool) -> Self {
        Self { name, label, binary: name, setting: "", bare: "system", optional: false, runs }
    }

    /// Makes this the heapzones binary under the setting of the same name.
    const fn setting(self) -> Self {
        Self { binary: "heapzones", setting: self.name, ..self }
    }

    const fn over(self, bare: &'static str) -> Self {
        Self { bare, ..self }
    }

    const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

fn six(workload: &Workload) -> bool {
    SIX.contains(&workload.name)
}

fn with_zones(workload: &Workload) -> bool {
    six(workload) || workload.name == "naga"
}

fn without_zones(workload: &Workload) -> bool {
    with_zones(workload) && workload.name != "guard"
}

pub const CONTESTANTS: &[Contestant] = &[
    Contestant::new("system", "`System`", |w| w.bare == Some(w.name)),
    Contestant::new("stats_alloc", "stats_alloc", without_zones),
    Contestant::new("cap", "cap", without_zones),
    Contestant::new("allocation-counter", "allocation-counter", with_zones),
    Contestant::new("tracking-allocator", "tracking-allocator, three atomics a group", with_zones),
    Contestant::new("dhat", "dhat", without_zones).optional(),
    Contestant::new("floor", "the floor: a tag, nothing counted", with_zones),
    Contestant::new("exact", "heapzones, `exact()`", with_zones),
    Contestant::new("budget", "heapzones, a far-off hard budget", six).setting(),
    Contestant::new("census", "heapzones, the census on", six).setting(),
    Contestant::new("deep", "heapzones, depth 8 and 10,000 zones", |w| {
        matches!(w.name, "pair" | "lower" | "guard")
    })
    .setting(),
    Contestant::new("uninstalled", "heapzones, not installed", |w| {
        matches!(w.name, "guard" | "named" | "measure" | "phase")
    }),
    Contestant::new("heapzones", "**heapzones**", |_| true),
    Contestant::new("mimalloc", "mimalloc", with_zones).over("mimalloc"),
    Contestant::new("heapzones-mimalloc", "**heapzones**", with_zones).over("mimalloc"),
];

/// One contestant on one workload.
pub struct Case {
    pub contestant: &'static Contestant,
    pub workload: &'static Workload,
}

impl Case {
    pub fn key(&self) -> (&'static str, &'static str) {
        (self.contestant.name, self.workload.name)
    }

    /// The server has binaries of its own, so that the others don't compile it.
    pub fn binary(&self) -> String {
        let prefix = if self.workload.name == "server" { "server-" } else { "" };
        format!("{prefix}{}", self.contestant.binary)
    }

    fn is_chosen(&self, options: &Options) -> bool {
        let (contestant, workload) = self.key();
        let by_default = options.contestants.is_empty() && !self.contestant.optional;
        let measurable =
            self.workload.unit != Unit::Bytes || cfg!(target_os = "linux") && !options.instructions;
        (by_default || options.contestants.contains(&contestant))
            && (options.workloads.is_empty() || options.workloads.contains(&workload))
            && (self.contestant.runs)(self.workload)
            && measurable
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.workload.name, self.contestant.name)
    }
}

/// The chosen cases and those that they are compared with. A workload's cases are together, so
/// that they run under like conditions.
pub fn cases(options: &Options) -> Result<Vec<Case>> {
    let all = || {
        let cases_of =
            |workload| CONTESTANTS.iter().map(move |contestant| Case { contestant, workload });
        WORKLOADS.iter().flat_map(cases_of)
    };
    let mut needed = Vec::new();
    for case in all().filter(|case| case.is_chosen(options)) {
        needed.push(case.key());
        needed.extend(case.workload.bare.map(|bare| (case.contestant.bare, bare)));
    }
    if needed.is_empty() {
        return Err("none of these contestants can run any of these workloads".to_owned());
    }
    Ok(all().filter(|case| needed.contains(&case.key())).collect())
}
