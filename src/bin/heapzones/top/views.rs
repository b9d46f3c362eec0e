//! What each view shows of a report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heapzones::{Frame, Report, ScopeReport, Snapshot, StackRow, Stacks, ZoneReport};

use super::sheet::Cell::{self, Bytes, Count, History, Name, Path};
use super::sheet::{Past, Row, Sheet};
use crate::text::names::{NO_ZONE, printable, printable_zone, readable_zone};
use crate::text::units::counted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Zones,
    Scopes,
    Threads,
    Runs,
    Sites,
    Arenas,
    Requests,
}

impl View {
    pub const TABS: [Self; 7] = [
        Self::Zones,
        Self::Scopes,
        Self::Threads,
        Self::Runs,
        Self::Sites,
        Self::Arenas,
        Self::Requests,
    ];

    pub fn name(self) -> &'static str {
        ["zones", "scopes", "threads", "runs", "sites", "arenas", "requests"][self as usize]
    }

    /// Why the view may have no rows.
    pub fn if_empty(self) -> &'static str {
        match self {
            Self::Zones => "Nothing was counted.",
            Self::Scopes => "No named scopes. StatsScope::named makes one, for a tenant or a job.",
            Self::Threads => "The report lists no threads.",
            Self::Runs => "No run of a phase is open.",
            Self::Sites => {
                "No call stacks. Build with the feature \"stacks\", and add stacks to HEAPZONES."
            }
            Self::Arenas => "No arenas. Arena::update reports the use of a bump arena.",
            Self::Requests => "No request is in flight. MemoryLayer and limited make them.",
        }
    }

    pub fn sheet(self, report: &Report, past: &mut Past) -> Sheet {
        let snapshot = &report.snapshot;
        match self {
            _ if !snapshot.installed => Sheet::default(),
            Self::Zones => zones(snapshot, past),
            Self::Scopes => scopes(snapshot, past),
            Self::Threads => threads(snapshot, past),
            Self::Runs => runs(snapshot, past),
            Self::Sites => report.stacks.as_ref().map(|all| sites(all, past)).unwrap_or_default(),
            Self::Arenas => arenas(snapshot, past),
            Self::Requests => requests(snapshot),
        }
    }
}

fn zones(snapshot: &Snapshot, past: &mut Past) -> Sheet {
    let mut finish = |row: Row, name, max, [current, at_peak, total, blocks]: [u64; 4]| {
        let trend = past.advance(&row.key, total, blocks).remember(Some(current));
        let (bytes, blocks) = (trend.byte_rate(), trend.block_rate());
        let cells = vec![
            Name(name),
            Bytes(current),
            History,
            max,
            bytes,
            Bytes(at_peak),
            blocks,
            Bytes(total),
        ];
        Row { cells, trend, ..row }
    };
    let mut rows = Vec::new();
    // The blocks of each zone's children, if it has any.
    let mut below = vec![None; snapshot.zones.len()];
    // The place and the unescaped path of the last zone and its ancestors.
    let mut open: Vec<(usize, String)> = Vec::new();
    for (place, ZoneReport { path, name, depth, stats, at_peak, .. }) in
        snapshot.zones.iter().enumerate()
    {
        open.truncate(*depth);
        let parent = open.last().map(|(parent, _)| *parent);
        let plain = open.last().map(|(_, above)| format!("{above}/{name}")).unwrap_or_default();
        let (name, title) = match parent {
            None => ("(process)".to_owned(), "(process)".to_owned()),
            Some(_) => (printable_zone(name), printable(&plain)),
        };
        if let Some(parent) = parent {
            below[parent] = Some(stats.total_blocks.saturating_add(below[parent].unwrap_or(0)));
        }
        let row =
            Row { key: path.clone(), parent, zone: Some(path.clone()), title, ..Row::default() };
        let figures = [stats.current, *at_peak, stats.total, stats.total_blocks];
        rows.push(finish(row, name, Bytes(stats.max), figures));
        open.push((place, plain));
    }
    // A zone's own blocks are one more child, so that the children add up.
    for (place, zone) in snapshot.zones.iter().enumerate() {
        let Some(below) = below[place].filter(|_| zone.own_total > 0 || zone.own_current > 0)
        else {
            continue;
        };
        let (name, path, title) = match zone.depth {
            0 => (NO_ZONE, NO_ZONE, NO_ZONE.to_owned()),
            _ => ("(own)", &*zone.path, format!("{} (own)", rows[place].title)),
        };
        let (key, parent) = (format!("{path}/"), Some(place));
        let row = Row { key, parent, zone: Some(path.to_owned()), title, ..Row::default() };
        let blocks = zone.stats.total_blocks.saturating_sub(below);
        let figures = [zone.own_current, zone.own_at_peak, zone.own_total, blocks];
        rows.push(finish(row, name.to_owned(), Cell::None, figures));
    }
    let headings =
        &["zone", "current", "history", "max", "bytes/s", "at peak", "blocks/s", "total"];
    Sheet { headings, names: 1, sorted_by: Some(1), estimated: None, rows }
}

/// Scopes that share a path can't be told apart between readings, so they share a row.
fn scopes(snapshot: &Snapshot, past: &mut Past) -> Sheet {
    let mut by_path: BTreeMap<&str, Vec<&ScopeReport>> = BTreeMap::new();
    for scope in &snapshot.scopes {
        by_path.entry(&scope.path).or_default().push(scope);
    }
    let row = |(path, scopes): (&str, Vec<&ScopeReport>)| {
        let each = || scopes.iter().copied();
        let (current, total) = (sum(each(), |s| s.stats.current), sum(each(), |s| s.stats.total));
        let blocks = sum(each(), |scope| scope.stats.total_blocks);
        let trend = past.advance(path, total, blocks).remember(Some(current));
        let budgets = || each().filter_map(|scope| Some((scope.stats.current, scope.budget?)));
        let per_mille =
            |(current, budget): (u64, u64)| current.saturating_mul(1000) / budget.max(1);
        let fullest = budgets().max_by_key(|pair| per_mille(*pair));
        let cells = vec![
            Path(printable(path)),
            Bytes(current),
            History,
            Bytes(each().map(|scope| scope.stats.max).max().unwrap_or(0)),
            fullest.map_or(Cell::None, |(_, budget)| Bytes(budget)),
            fullest.map_or(Cell::None, |pair| Cell::PerMille(per_mille(pair))),
            trend.byte_rate(),
            Count(scopes.len() as u64),
            Bytes(total),
        ];
        let warning = budgets().any(|(current, budget)| current > budget).then_some("over budget");
        let title = printable(&path.replace(r"\/", "/"));
        Row { key: path.to_owned(), title, warning, cells, trend, ..Row::default() }
    };
    let headings =
        &["scope", "current", "history", "max", "budget", "used", "bytes/s", "scopes", "total"];
    let rows = by_path.into_iter().map(row).collect();
    Sheet { headings, names: 1, sorted_by: Some(1), estimated: None, rows }
}

fn threads(snapshot: &Snapshot, past: &mut Past) -> Sheet {
    let rows = snapshot.threads.iter().map(|thread| {
        let key = thread.id.to_string();
        let title = format!("{} #{key}", printable(thread.name.as_deref().unwrap_or("thread")));
        let trend = past.advance(&key, thread.allocated.bytes, thread.allocated.blocks);
        let rate = trend.rates.map(|(bytes, _)| bytes);
        let cells = vec![
            Name(title.clone()),
            trend.byte_rate(),
            History,
            Bytes(thread.allocated.bytes),
            Bytes(thread.freed.bytes),
            trend.block_rate(),
        ];
        Row { key, title, cells, trend: trend.remember(rate), ..Row::default() }
    });
    let headings = &["thread", "bytes/s", "history", "allocated", "freed", "blocks/s"];
    Sheet { headings, names: 1, sorted_by: Some(3), estimated: None, rows: rows.collect() }
}

fn runs(snapshot: &Snapshot, past: &mut Past) -> Sheet {
    let mut twins = BTreeMap::new();
    let rows = snapshot.running.iter().map(|run| {
        let (zone, label) = (printable(&run.zone), printable(run.label.as_deref().unwrap_or("")));
        let title = format!("{zone}  {label}");
        let twin = twins.entry(title.clone()).and_modify(|twin| *twin += 1).or_insert(0_usize);
        let key = format!("{title}\n{twin}");
        let stats = run.stats;
        let trend =
            past.advance(&key, stats.total, stats.total_blocks).remember(Some(stats.current));
        let cells = vec![
            Path(zone),
            Path(label),
            Cell::Time(run.time),
            Bytes(stats.current),
            Bytes(stats.max),
            History,
            Bytes(stats.total),
        ];
        Row { key, zone: Some(run.zone.clone()), title, cells, trend, ..Row::default() }
    });
    let headings = &["open run", "input", "time", "current", "max", "history", "total"];
    Sheet { headings, names: 2, sorted_by: Some(3), estimated: None, rows: rows.collect() }
}

/// Requests can't be told apart between readings, so they have no history.
fn requests(snapshot: &Snapshot) -> Sheet {
    let rows = snapshot.requests.iter().enumerate().map(|(place, request)| {
        let (zone, scope) =
            (readable_zone(&request.zone), printable(request.scope.as_deref().unwrap_or("")));
        let (title, stats) = (format!("{zone}  {scope}"), request.stats);
        let used = |limit: u64| Cell::PerMille(stats.current.saturating_mul(1000) / limit.max(1));
        let cells = vec![
            Path(zone),
            Path(scope),
            Cell::Time(request.time),
            Bytes(stats.current),
            Bytes(stats.max),
            request.limit.map_or(Cell::None, Bytes),
            request.limit.map_or(Cell::None, used),
        ];
        Row {
            key: place.to_string(),
            zone: Some(request.zone.clone()),
            title,
            cells,
            ..Row::default()
        }
    });
    let headings = &["request", "scope", "time", "current", "max", "limit", "used"];
    Sheet { headings, names: 2, sorted_by: Some(3), estimated: None, rows: rows.collect() }
}

fn sites(stacks: &Stacks, past: &mut Past) -> Sheet {
    let mut by_site: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (place, row) in stacks.rows.iter().enumerate() {
        by_site.entry((&row.zone, row.site().map(identity))).or_default().push(place);
    }
    let row = |places: Vec<usize>| {
        let each = || places.iter().map(|place| &stacks.rows[*place]);
        let first = &stacks.rows[places[0]];
        let (line, function) =
            first.site().map_or(("(no frames)".to_owned(), String::new()), spell);
        let zone = if first.zone == "/" { NO_ZONE } else { &first.zone };
        let title = format!("{line}  {function}  {}", printable(zone));
        let (current, total) = (sum(each(), |r| r.live.bytes), sum(each(), |r| r.total.bytes));
        let blocks = sum(each(), |row| row.total.blocks);
        let key = match first.site().and_then(|site| site.line) {
            Some(_) => format!("{line}  {}", printable(zone)),
            None => title.clone(),
        };
        let trend = past.advance(&key, total, blocks).remember(Some(current));
        let cells = vec![
            Path(line),
            Name(function),
            Path(printable(zone)),
            Bytes(current),
            History,
            Bytes(sum(each(), |row| row.at_peak.bytes)),
            trend.byte_rate(),
            Bytes(total),
            Bytes(sum(each(), |row| row.temporary.bytes)),
        ];
        let warning = each().any(|row| row.growing).then_some("growing");
        let zone = Some(zone.to_owned());
        Row { key, parent: None, zone, title, warning, cells, trend, stacks: places }
    };
    let headings = &[
        "line",
        "function",
        "zone",
        "current",
        "history",
        "at peak",
        "bytes/s",
        "total",
        "temporary",
    ];
    let rows = by_site.into_values().map(row).collect();
    Sheet { headings, names: 3, sorted_by: Some(3), estimated: estimated(stacks), rows }
}

/// What makes two frames one site. The instances of a generic function share their line.
fn identity(site: &Frame) -> (Option<&str>, Option<u32>, Option<&str>) {
    (site.file.as_deref(), site.line, site.function.as_deref().filter(|_| site.line.is_none()))
}

/// The call stacks that lead to a site, largest first, each with its frames below it. Those
/// begin with the function that the site called, since std's own would fill the screen.
pub fn callers(stacks: &Stacks, site: &Row) -> Sheet {
    let mut found: Vec<&StackRow> = site.stacks.iter().map(|place| &stacks.rows[*place]).collect();
    found.sort_by_key(|stack| Reverse((stack.live.bytes, stack.at_peak.bytes, stack.total.bytes)));
    let mut rows = Vec::new();
    for (number, stack) in found.iter().enumerate() {
        let title = format!("stack {} of {}", number + 1, found.len());
        let mut cells = vec![Name(title.clone()), Path(String::new())];
        cells.extend([stack.live, stack.at_peak, stack.total].map(|count| Bytes(count.bytes)));
        let (parent, warning) = (Some(rows.len()), stack.growing.then_some("growing"));
        rows.push(Row { key: number.to_string(), title, warning, cells, ..Row::default() });
        let site = stack.frames.iter().position(|frame| Some(frame) == stack.site()).unwrap_or(0);
        for (depth, frame) in stack.frames.iter().enumerate().skip(site.saturating_sub(1)) {
            let (line, function) = spell(frame);
            let (key, title) = (format!("{number} {depth}"), format!("{function}  {line}"));
            let cells = vec![Name(function), Path(line)];
            rows.push(Row { key, parent, title, cells, ..Row::default() });
        }
    }
    let headings = &["function", "line", "current", "at peak", "total"];
    Sheet { headings, names: 2, sorted_by: None, estimated: estimated(stacks), rows }
}

fn arenas(snapshot: &Snapshot, past: &mut Past) -> Sheet {
    let rows = snapshot.arenas.iter().map(|arena| {
        let trend = past.advance(&arena.name, arena.total_used, 0).remember(Some(arena.used));
        let title = printable(&arena.name);
        let cells = vec![
            Name(title.clone()),
            Bytes(arena.used),
            History,
            Bytes(arena.reserved),
            Bytes(arena.max_used),
            Bytes(arena.max_reserved),
            trend.byte_rate(),
        ];
        Row { key: arena.name.clone(), title, cells, trend, ..Row::default() }
    });
    let headings = &["arena", "used", "history", "reserved", "max used", "max reserved", "bytes/s"];
    Sheet { headings, names: 1, sorted_by: Some(1), estimated: None, rows: rows.collect() }
}

fn estimated(stacks: &Stacks) -> Option<String> {
    (!stacks.exact).then(|| format!("estimates from {}", counted(stacks.samples, "sample")))
}

/// A frame's line of source and its function.
fn spell(frame: &Frame) -> (String, String) {
    let line = match (&frame.file, frame.line) {
        (Some(file), Some(line)) => format!("{}:{line}", printable(file)),
        (Some(file), None) => printable(file),
        (None, _) => "(no line)".to_owned(),
    };
    (line, printable(frame.function.as_deref().unwrap_or("(unknown)")))
}

fn sum<T>(rows: impl Iterator<Item = T>, figure: fn(T) -> u64) -> u64 {
    rows.map(figure).fold(0, u64::saturating_add)
}
