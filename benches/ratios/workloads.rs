//! The workloads, and what the bare allocator runs beside each.

/// Workloads that share a table.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// The six with one owner at a time.
    Plain,
    /// The seven in which owners mix.
    Mixed,
    /// Those that follow the six in their table.
    MorePlain,
    /// Likewise the seven.
    MoreMixed,
    Sweep,
    /// What a block of some size adds to resident memory.
    Blocks,
    /// Those whose binaries are in the package of this name.
    Package(&'static str),
    Further,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Time or instructions for a few blocks.
    Small,
    /// Time or instructions for a millisecond or more of work.
    Large,
    /// The same for a compiler, which works on one thread.
    Input,
    /// The time of something that happens once.
    Pause,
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
    pub fn is_common(&self) -> bool {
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

const fn alone(name: &'static str, unit: Unit) -> Workload {
    Workload { bare: None, ..shared(name, unit) }
}

const fn blocks(name: &'static str) -> Workload {
    Workload { group: Group::Blocks, ..shared(name, Unit::Bytes) }
}

const fn served(name: &'static str, package: &'static str) -> Workload {
    Workload { group: Group::Package(package), ..shared(name, Unit::Large) }
}

pub const WORKLOADS: &[Workload] = &[
    plain("pair", Unit::Small),
    plain("churn", Unit::Small),
    plain("lower", Unit::Small),
    plain("guard", Unit::Small),
    plain("threads", Unit::Small),
    plain("syn", Unit::Input),
    Workload { group: Group::MorePlain, ..shared("naga", Unit::Input) },
    mixed("mixed"),
    mixed("tree"),
    mixed("cache"),
    mixed("poll"),
    mixed("poll2"),
    mixed("pipe"),
    mixed("buffers"),
    Workload { group: Group::MoreMixed, ..mixed("remote") },
    Workload { group: Group::MoreMixed, ..mixed("rising") },
    round_a_pair("named"),
    round_a_pair("measure"),
    round_a_pair("phase"),
    alone("measure-1000", Unit::Small),
    alone("measure-10000", Unit::Small),
    alone("phase-1000", Unit::Small),
    alone("phase-10000", Unit::Small),
    alone("adopt-10", Unit::Small),
    alone("adopt-1000000", Unit::Small),
    alone("check-far", Unit::Small),
    alone("check-near", Unit::Small),
    alone("snapshot", Unit::Large),
    alone("snapshot-zones", Unit::Large),
    alone("snapshot-threads", Unit::Large),
    alone("pause", Unit::Pause),
    served("service", "service"),
    served("service-empty", "service"),
    served("server", "server"),
    blocks("block-bytes"),
    blocks("block-bytes-16"),
    blocks("block-bytes-32"),
    blocks("block-bytes-128"),
    blocks("block-bytes-512"),
    blocks("block-bytes-1024"),
    blocks("block-bytes-1536"),
    blocks("block-bytes-4096"),
    blocks("block-bytes-65536"),
    blocks("block-bytes-1048576"),
    shared("thread-bytes", Unit::Bytes),
    shared("zone-bytes", Unit::Bytes),
    alone("visit-bytes", Unit::Bytes),
    alone("scope-bytes-1", Unit::Bytes),
    alone("scope-bytes-32", Unit::Bytes),
];
