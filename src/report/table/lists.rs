//! The flat tables: open runs, requests, arenas, named scopes, threads and failed allocations.

use std::cmp::Reverse;

use crate::analysis::figures::{
    ArenaReport, Failure, OpenRun, RequestReport, RequestStats, ScopeReport, ThreadReport,
};
use crate::analysis::snapshot::{Snapshot, ZoneReport};
use crate::report::grid::{self, Column};
use crate::text::names::{printable, printable_name, readable_zone};
use crate::text::units::{count, counted, duration, size};

/// The most rows of a list that may run to thousands. JSON has them all.
const ROWS: usize = 20;

fn figure<T>(heading: &str, rows: &[T], cell: impl Fn(&T) -> String) -> Column {
    Column::right(heading, rows.iter().take(ROWS).map(cell))
}

/// Users' text, which [`write`] shortens to fit. Without any, there is no column.
fn text<T>(heading: &str, rows: &[T], cell: impl Fn(&T) -> Option<String>) -> Option<Column> {
    let cells = || rows.iter().take(ROWS).map(&cell);
    let dashed = cells().map(|cell| cell.unwrap_or("-".to_owned()));
    cells().any(|cell| cell.is_some()).then(|| Column::left(heading, dashed))
}

fn write(out: &mut String, rows: usize, columns: impl IntoIterator<Item = Option<Column>>) {
    if rows == 0 {
        return;
    }
    let mut columns: Vec<Column> = columns.into_iter().flatten().collect();
    grid::fit(&mut columns);
    grid::write(out, &columns);
    if rows > ROWS {
        *out += &format!("and {} more\n", count((rows - ROWS) as u64));
    }
}

pub(super) fn write_running(out: &mut String, runs: &[OpenRun]) {
    let mut runs: Vec<_> = runs.iter().collect();
    if runs.len() > ROWS {
        runs.sort_by_key(|run| Reverse(run.stats.demand()));
    }
    let has_arena = runs.iter().any(|run| run.stats.demand() != run.stats.max);
    let columns = [
        text("running", &runs, |run| Some(printable(&run.zone))),
        Some(figure("time", &runs, |run| duration(run.time))),
        Some(figure("current", &runs, |run| size(run.stats.current))),
        Some(figure("max", &runs, |run| size(run.stats.max))),
        has_arena.then(|| figure("demand", &runs, |run| size(run.stats.demand()))),
        text("input", &runs, |run| run.label.as_deref().map(printable)),
    ];
    write(out, runs.len(), columns);
}

pub(super) fn write_in_flight(out: &mut String, requests: &[RequestReport]) {
    let limit = |request: &RequestReport| request.limit.map_or("-".to_owned(), size);
    let has_limit = requests.iter().any(|request| request.limit.is_some());
    let columns = [
        text("request in flight", requests, |request| Some(readable_zone(&request.zone))),
        Some(figure("time", requests, |request| duration(request.time))),
        Some(figure("current", requests, |request| size(request.stats.current))),
        Some(figure("max", requests, |request| size(request.stats.max))),
        has_limit.then(|| figure("limit", requests, limit)),
        text("scope", requests, |request| request.scope.as_deref().map(printable)),
    ];
    write(out, requests.len(), columns);
}

pub(super) fn write_ended_requests(out: &mut String, zones: &[ZoneReport]) {
    let mut rows: Vec<_> =
        zones.iter().filter_map(|zone| Some((zone, zone.requests.as_ref()?))).collect();
    rows.sort_by_key(|(_, requests)| Reverse((requests.stopped, requests.count)));
    let bound = |percent| {
        move |(_, requests): &(_, &RequestStats)| {
            requests.peak_bound(percent).map_or("-".to_owned(), size)
        }
    };
    let columns = [
        text("requests ended", &rows, |(zone, _)| Some(readable_zone(&zone.path))),
        Some(figure("count", &rows, |(_, requests)| count(requests.count))),
        Some(figure("stopped", &rows, |(_, requests)| count(requests.stopped))),
        Some(figure("50% within", &rows, bound(50))),
        Some(figure("99% within", &rows, bound(99))),
    ];
    write(out, rows.len(), columns);
}

pub(super) fn write_arenas(out: &mut String, arenas: &[ArenaReport]) {
    let mut arenas: Vec<_> = arenas.iter().collect();
    arenas.sort_by_key(|arena| Reverse(arena.max_used));
    let columns = [
        text("arena", &arenas, |arena| Some(printable_name(&arena.name))),
        Some(figure("used", &arenas, |arena| size(arena.used))),
        Some(figure("max used", &arenas, |arena| size(arena.max_used))),
        Some(figure("reserved", &arenas, |arena| size(arena.reserved))),
        Some(figure("max reserved", &arenas, |arena| size(arena.max_reserved))),
        Some(figure("total used", &arenas, |arena| size(arena.total_used))),
    ];
    write(out, arenas.len(), columns);
}

pub(super) fn write_scopes(out: &mut String, snapshot: &Snapshot) {
    let scopes = &snapshot.scopes;
    let budget = |scope: &ScopeReport| scope.budget.map_or("-".to_owned(), size);
    let has_budget = scopes.iter().any(|scope| scope.budget.is_some());
    let columns = [
        text("scope", scopes, |scope| Some(printable(&scope.path))),
        Some(figure("current", scopes, |scope| size(scope.stats.current))),
        Some(figure("max", scopes, |scope| size(scope.stats.max))),
        Some(figure("total", scopes, |scope| size(scope.stats.total))),
        Some(figure("blocks", scopes, |scope| count(scope.stats.total_blocks))),
        has_budget.then(|| figure("budget", scopes, budget)),
    ];
    write(out, scopes.len().saturating_add(snapshot.scopes_left_out as usize), columns);
}

pub(super) fn write_threads(out: &mut String, threads: &[ThreadReport]) {
    let mut threads: Vec<_> = threads
        .iter()
        .filter(|thread| (thread.allocated.blocks | thread.freed.blocks) > 0)
        .collect();
    // One thread's row would repeat that of the process.
    if threads.len() < 2 {
        return;
    }
    threads.sort_by_key(|thread| Reverse(thread.allocated.bytes));
    let name = |thread: &ThreadReport| match &thread.name {
        Some(name) => format!("{} #{}", printable_name(name), thread.id),
        None => format!("#{}", thread.id),
    };
    let columns = [
        text("thread", &threads, |thread| Some(name(thread))),
        Some(figure("allocated", &threads, |thread| size(thread.allocated.bytes))),
        Some(figure("blocks", &threads, |thread| count(thread.allocated.blocks))),
        Some(figure("freed", &threads, |thread| size(thread.freed.bytes))),
        Some(figure("blocks", &threads, |thread| count(thread.freed.blocks))),
    ];
    write(out, threads.len(), columns);
}

pub(super) fn write_failures(out: &mut String, failed: u64, failures: &[Failure]) {
    if failed > failures.len() as u64 {
        let listed = if failures.is_empty() { "." } else { ". The last ones:" };
        *out += &format!("{} failed{listed}\n", counted(failed, "allocation"));
    }
    let refuser = |failure: &Failure| match failure.budget {
        Some(budget) => format!("budget of {}", size(budget)),
        None => "the allocator".to_owned(),
    };
    let columns = [
        text("failed in", failures, |failure| Some(printable(&failure.zone))),
        Some(figure("size", failures, |failure| size(failure.size))),
        Some(figure("refused by", failures, refuser)),
        text("scope", failures, |failure| failure.scope.as_deref().map(printable)),
        text("input", failures, |failure| failure.label.as_deref().map(printable)),
    ];
    write(out, failures.len(), columns);
}
