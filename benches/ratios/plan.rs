//! Who runs what, and what each figure is compared with.

use crate::Result;
use crate::contestants::{CONTESTANTS, Contestant, contestant};
use crate::options::{Method, Options};
use crate::workloads::{Group, Unit, Workload};
use std::collections::HashSet;
use std::fmt;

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

    /// A workload with a package of its own has a binary there for each contestant.
    pub fn binary(&self) -> String {
        match self.workload.group {
            Group::Package(package) => format!("{package}-{}", self.contestant.binary),
            _ => self.contestant.binary.to_owned(),
        }
    }

    /// The package that has the binary, and the feature that it needs there.
    pub fn build(&self) -> (&'static str, &'static str) {
        match self.workload.group {
            Group::Package(package) => (package, ""),
            _ => ("contestants", self.contestant.feature),
        }
    }

    /// The case that this one's ratio is to.
    pub fn bare(&self) -> Option<Self> {
        let workload = Workload { name: self.workload.bare?, ..self.workload };
        Some(Self { contestant: contestant(self.contestant.bare), workload })
    }

    fn is_chosen(&self, options: &Options) -> bool {
        let by_default = options.contestants.is_empty() && !self.contestant.optional;
        let measurable = match self.workload.unit {
            Unit::Input => true,
            Unit::Small | Unit::Large => options.method != Method::Paired,
            Unit::Pause => options.method == Method::Best,
            Unit::Bytes => options.method == Method::Best && cfg!(target_os = "linux"),
        };
        (by_default || options.contestants.contains(&self.contestant.name))
            && (self.contestant.runs)(&self.workload)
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
