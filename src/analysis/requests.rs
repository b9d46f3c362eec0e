//! A snapshot's figures of requests. Call these functions as the library.

use crate::analysis::figures::{RequestReport, RequestStats};
use crate::handles::request::{limit_of, tally};
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::{self, ScopeHandle, ScopeName};
use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

/// How many requests in flight a snapshot lists.
const LISTED: usize = 32;

pub(super) fn read_in_flight() -> Vec<RequestReport> {
    let mut scopes: Vec<_> = ScopeHandle::requests()
        .filter(|scope| scope.request().is_some_and(|request| !request.signal.has_ended()))
        .map(|scope| (scope.stats(), scope))
        .collect();
    scopes.sort_by_key(|(stats, _)| Reverse(stats.current));
    let now = os::now();
    let report = |(stats, scope): &(_, ScopeHandle)| {
        let request = scope.request()?;
        Some(RequestReport {
            zone: Zone::of(runtime::zone_by_id(request.zone.load(Relaxed))).path(),
            scope: ScopeName::nearest(scope.record()).map(|name| name.path.clone()),
            time: now.saturating_sub(request.started),
            stats: *stats,
            limit: limit_of(scope.record()),
        })
    };
    scopes.iter().take(LISTED).filter_map(report).collect()
}

pub(super) fn read_ended(zone: Zone) -> Option<RequestStats> {
    let tally::Reading { count, stopped_by, peak_sum, peaks } = tally::read(zone.id)?;
    Some(RequestStats { count, stopped: stopped_by.iter().sum(), peaks, peak_sum, stopped_by })
}
