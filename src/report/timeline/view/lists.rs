//! A snapshot's short lists, for the page.

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::figures::{
    ArenaReport, Failure, OpenRun, RequestReport, RequestStats, ScopeReport, ThreadReport,
};
use crate::analysis::snapshot::Snapshot;
use crate::text::names::printable;

#[derive(Serialize)]
pub(super) struct Lists {
    running: Value,
    requests: Value,
    arenas: Value,
    scopes: Value,
    threads: Value,
    failed: u64,
    failures: Value,
}

impl Lists {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        Self {
            running: snapshot.running.iter().map(open_run).collect(),
            requests: snapshot.requests.iter().map(request).collect(),
            arenas: snapshot.arenas.iter().map(arena).collect(),
            scopes: snapshot.scopes.iter().map(scope).collect(),
            threads: snapshot.threads.iter().map(thread).collect(),
            failed: snapshot.failed,
            failures: snapshot.failures.iter().map(failure).collect(),
        }
    }
}

fn open_run(run: &OpenRun) -> Value {
    json!({
        "zone": printable(&run.zone),
        "label": run.label.as_deref().map(printable),
        "time": run.time.as_secs_f64(),
        "current": run.stats.current,
        "max": run.stats.max,
        "demand": run.stats.demand(),
    })
}

fn request(request: &RequestReport) -> Value {
    json!({
        "zone": printable(&request.zone),
        "scope": request.scope.as_deref().map(printable),
        "time": request.time.as_secs_f64(),
        "current": request.stats.current,
        "max": request.stats.max,
        "limit": request.limit,
    })
}

pub(super) fn ended_requests(requests: &RequestStats) -> Value {
    json!({
        "count": requests.count,
        "stopped": requests.stopped,
        "stopped_by": requests.stopped_by,
        "mean": requests.peak_sum.checked_div(requests.count),
        "peaks": requests.peaks,
    })
}

fn arena(arena: &ArenaReport) -> Value {
    json!({
        "name": printable(&arena.name),
        "used": arena.used,
        "max_used": arena.max_used,
        "reserved": arena.reserved,
        "max_reserved": arena.max_reserved,
        "total_used": arena.total_used,
    })
}

fn scope(scope: &ScopeReport) -> Value {
    json!({
        "path": printable(&scope.path),
        "current": scope.stats.current,
        "max": scope.stats.max,
        "total": scope.stats.total,
        "blocks": scope.stats.total_blocks,
        "budget": scope.budget,
    })
}

fn thread(thread: &ThreadReport) -> Value {
    json!({
        "id": thread.id,
        "name": thread.name.as_deref().map(printable),
        "allocated": thread.allocated.bytes,
        "allocated_blocks": thread.allocated.blocks,
        "freed": thread.freed.bytes,
        "freed_blocks": thread.freed.blocks,
    })
}

fn failure(failure: &Failure) -> Value {
    json!({
        "zone": printable(&failure.zone),
        "size": failure.size,
        "budget": failure.budget,
        "scope": failure.scope.as_deref().map(printable),
        "label": failure.label.as_deref().map(printable),
    })
}
