//! What each view shows of a report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heapzones::internal::frame_name;
use heapzones::internal::sites::{self, Figures, Site};
use heapzones::{Frame, Report, ScopeReport, Snapshot, StackRow, Stacks, ZoneReport};

use super::sheet::Cell::{self, Bytes, Count, History, Name, Path};
use super::sheet::{Past, Row, Sheet};
use crate::text::names::{NO_ZONE, printable, printable_zone, readable_zone};
use crate::text::units::counted;

/// How many of the sites inside dependencies stand below a line of the program.
const SITES_BENEATH: usize = 5;

const NO_LINE: &str = "(no line)";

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
    let mut rows: Vec<Row> = Vec::new();
    for mut site in sites::sites(&stacks.rows) {
        let (parent, mut beneath) = (rows.len(), std::mem::take(&mut site.beneath));
        rows.push(site_row(site, "", past));
        beneath.sort_by_key(|site| Reverse(site.figures.live.bytes));
        for site in beneath.into_iter().take(SITES_BENEATH) {
            rows.push(Row { parent: Some(parent), ..site_row(site, &rows[parent].key, past) });
        }
    }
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
    Sheet { headings, names: 3, sorted_by: Some(3), estimated: estimated(stacks), rows }
}

/// `above` is the key of the row that it stands below, if any.
fn site_row(site: Site, above: &str, past: &mut Past) -> Row {
    let Figures { live, at_peak, total, temporary, growing } = site.figures;
    let line = Some(site.place()).filter(|it| !it.is_empty()).unwrap_or_else(|| NO_LINE.to_owned());
    let zone = if site.zone == "/" { NO_ZONE } else { site.zone };
    let title = format!("{line}  {}  {}", site.function(), printable(zone));
    // The instances of a generic function share their line, and take turns at naming it.
    let key = match site.frame.and_then(|frame| frame.line) {
        Some(_) => format!("{above}{line}  {}", printable(zone)),
        None => format!("{above}{title}"),
    };
    let trend = past.advance(&key, total.bytes, total.blocks).remember(Some(live.bytes));
    let cells = vec![
        Path(line),
        Name(site.function()),
        Path(printable(zone)),
        Bytes(live.bytes),
        History,
        Bytes(at_peak.bytes),
        trend.byte_rate(),
        Bytes(total.bytes),
        Bytes(temporary.bytes),
    ];
    let (zone, warning) = (Some(zone.to_owned()), growing.then_some("growing"));
    Row { key, parent: None, zone, title, warning, cells, trend, stacks: site.rows }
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
    let line = sites::place(frame).unwrap_or_else(|| NO_LINE.to_owned());
    (line, printable(frame_name(frame).as_deref().unwrap_or("(unknown)")))
}

fn sum<T>(rows: impl Iterator<Item = T>, figure: fn(T) -> u64) -> u64 {
    rows.map(figure).fold(0, u64::saturating_add)
}
