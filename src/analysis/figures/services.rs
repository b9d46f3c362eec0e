//! A snapshot's rows for scopes, requests, threads and failed allocations.

use std::time::Duration;

use crate::ledger::{Count, ScopeStats};

/// A scope that was made by `StatsScope::named`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScopeReport {
    /// The names of its named ancestors and its own, spelled as a zone's path. Two may share one.
    pub path: String,
    /// The figures, with all descendants.
    pub stats: ScopeStats,
    /// Its budget in bytes: the lower one, if it has two.
    pub budget: Option<u64>,
}

/// A request that is in flight.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RequestReport {
    /// The path of the zone that it runs in.
    pub zone: String,
    /// The path of the nearest named scope above it, such as its tenant.
    pub scope: Option<String>,
    /// How long it has been running.
    pub time: Duration,
    /// Its figures, with those of the tasks that it has carried.
    pub stats: ScopeStats,
    /// Its own limit in bytes.
    pub limit: Option<u64>,
}

/// The requests that have ended in one zone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RequestStats {
    /// How many have ended, in any way.
    pub count: u64,
    /// How many of those were stopped.
    pub stopped: u64,
    /// A cumulative histogram: an upper bound in bytes, and how many requests had a `max` up to it.
    pub peaks: Vec<(u64, u64)>,
    /// The sum of the requests' `max`, in bytes.
    pub(crate) peak_sum: u64,
    /// The parts of `stopped` for the reasons `Own`, `Shared` and `Process`.
    pub(crate) stopped_by: [u64; 3],
}

impl RequestStats {
    /// The lowest bound of the histogram that this share of the requests stayed within.
    pub(crate) fn peak_bound(&self, percent: u8) -> Option<u64> {
        let wanted = u128::from(self.count) * u128::from(percent);
        self.peaks.iter().find(|&&(_, up_to)| u128::from(up_to) * 100 >= wanted).map(|it| it.0)
    }
}

/// What one living thread has done, whoever owns the blocks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ThreadReport {
    /// The thread's number, as in the trace.
    pub id: u64,
    /// The name that it was started with.
    pub name: Option<String>,
    /// The blocks that it has allocated.
    pub allocated: Count,
    /// The blocks that it has freed.
    pub freed: Count,
}

/// An allocation that gave null.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// The bytes requested.
    pub size: u64,
    /// The path of the zone that the thread was in.
    pub zone: String,
    /// The path of the nearest named scope that the thread was in.
    pub scope: Option<String>,
    /// The label of the run that the thread was in.
    pub label: Option<String>,
    /// The hard budget that refused it, or `None` if the inner allocator did.
    pub budget: Option<u64>,
}
