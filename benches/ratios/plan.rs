//! Who runs what, and what each figure is compared with.

use crate::Result;
use crate::options::Options;
use std::collections::HashSet;
use std::fmt;

/// Workloads that share a table.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// The six with one owner at a time.
    Plain,
    /// The seven in which owners mix.
    Mixed,
    Sweep,
    Further,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Time or instructions for a few blocks.
    Small,
    /// Time or instructions for a millisecond or more of work.
    Large,
    /// Resident memory.
    Bytes,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub unit: Unit,
    pub group: Group,
    /// What the bare allocator runs for comparison.
    pub bare: Option<&'static str>,
}

impl Workload {
    /// Whether an allocator other than heapzones can run it.
    fn is_common(&self) -> bool {
        self.bare == Some(self.name)
    }
}

const fn shared(name: &'static str, unit: Unit) -> Workload {
    Workload { name, unit, group: Group::Further, bare: Some(name) }
}

const fn plain(name: &'static str, unit: Unit) -> Workload {
    Workload { group: Group::Plain, ..shared(name, unit) }
}

const fn mixed(name: &'static str) -> Workload {
    Workload { group: Group::Mixed, ..shared(name, Unit::Small) }
}

const fn round_a_pair(name: &'static str) -> Workload {
    Workload { bare: Some("pair"), ..shared(name, Unit::Small) }
}

const fn snapshot(name: &'static str) -> Workload {
    Workload { bare: None, ..shared(name, Unit::Large) }
}

pub const WORKLOADS: &[Workload] = &[
    plain("pair", Unit::Small),
    plain("churn", Unit::Small),
    plain("lower", Unit::Small),
    plain("guard", Unit::Small),
    plain("threads", Unit::Small),
    plain("syn", Unit::Large),
    shared("naga", Unit::Large),
    mixed("mixed"),
    mixed("tree"),
    mixed("cache"),
    mixed("poll"),
    mixed("poll2"),
    mixed("pipe"),
    mixed("buffers"),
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
    workload.group == Group::Plain
}

fn with_zones(workload: &Workload) -> bool {
    six(workload) || workload.name == "naga"
}

fn with_owners(workload: &Workload) -> bool {
    with_zones(workload) || matches!(workload.group, Group::Mixed | Group::Sweep)
}

fn common_with_owners(workload: &Workload) -> bool {
    with_owners(workload) && workload.is_common()
}

fn without_zones(workload: &Workload) -> bool {
    with_zones(workload) && workload.name != "guard"
}

pub const CONTESTANTS: &[Contestant] = &[
    Contestant::new("system", "`System`", Workload::is_common),
    Contestant::new("stats_alloc", "stats_alloc", without_zones),
    Contestant::new("cap", "cap", without_zones),
    Contestant::new("allocation-counter", "allocation-counter", with_zones),
    Contestant::new("tracking-allocator", "tracking-allocator", common_with_owners),
    Contestant::new("dhat", "dhat", without_zones).optional(),
    Contestant::new("floor", "the floor: a tag, nothing counted", |w| {
        with_zones(w) || w.group == Group::Mixed
    }),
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
    Contestant::new("mimalloc", "mimalloc", common_with_owners).over("mimalloc"),
    Contestant::new("tracking-mimalloc", "tracking-allocator", common_with_owners).over("mimalloc"),
    Contestant::new("heapzones-mimalloc", "**heapzones**", with_owners).over("mimalloc"),
];

/// One contestant on one workload.
#[derive(Clone, Copy)]
pub struct Case {
    pub contestant: &'static Contestant,
    pub workload: Workload,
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

    /// The case that this one's ratio is to.
    pub fn bare(&self) -> Option<Self> {
        let workload = Workload { name: self.workload.bare?, ..self.workload };
        Some(Self { contestant: contestant(self.contestant.bare), workload })
    }

    fn is_chosen(&self, options: &Options) -> bool {
        let by_default = options.contestants.is_empty() && !self.contestant.optional;
        let measurable =
            self.workload.unit != Unit::Bytes || cfg!(target_os = "linux") && !options.instructions;
        (by_default || options.contestants.contains(&self.contestant.name))
            && (self.contestant.runs)(&self.workload)
            && measurable
    }
}

pub fn contestant(name: &str) -> &'static Contestant {
    CONTESTANTS.iter().find(|contestant| contestant.name == name).expect("the plan lists it")
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.workload.name, self.contestant.name)
    }
}

/// The chosen cases and those that they are compared with. A workload's cases are together, so
/// that they run under like conditions.
pub fn cases(options: &Options) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for workload in options.workloads() {
        let all = CONTESTANTS.iter().map(|contestant| Case { contestant, workload });
        for case in all.filter(|case| case.is_chosen(options)) {
            cases.extend(case.bare().into_iter().chain([case]));
        }
    }
    let mut seen = HashSet::new();
    cases.retain(|case| seen.insert(case.key()));
    if cases.is_empty() {
        return Err("none of these contestants can run any of these workloads".to_owned());
    }
    Ok(cases)
}
