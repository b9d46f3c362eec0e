//! One reading of every zone.

use crate::analysis::arena::read_arenas;
use crate::analysis::figures::{
    ArenaReport, Failure, OpenRun, PhaseStats, RequestReport, RequestStats, ScopeReport,
    ThreadReport,
};
use crate::analysis::phase::read_phases;
use crate::analysis::requests::{read_ended, read_in_flight};
use crate::handles::zone::Zone;
use crate::handles::zone::child_path;
use crate::ledger::Stats;
use crate::ledger::{UNLIMITED, Unowned, ZoneRecord, attribute_open_peak};
use crate::os;
use crate::runtime::failures::{self, Refusal};
use crate::runtime::identity::ThreadReading;
use crate::runtime::{self, LEDGER, ScopeHandle, ScopeName};
use std::cmp::Reverse;

/// How many named scopes a snapshot lists.
const SCOPES: usize = 1024;

/// Reads every zone, on all threads. No thread has to stop or cooperate.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let _tokens = heapzones::Zone::named("lex").run(|| vec![1u32; 1000]);
///
/// let snapshot = heapzones::snapshot();
/// assert_eq!(snapshot.get("/lex").unwrap().stats.current, 4000);
/// println!("{snapshot}");
/// # }
/// ```
pub fn snapshot() -> Snapshot {
    let installation = runtime::installation();
    // `at_peak` covers only reported peaks, and with one thread it must be exact.
    runtime::with_writer(|writer| writer.report_to_peak());
    let overhead = runtime::overhead();
    runtime::library(|| {
        let mut survey = LEDGER.read_zones();
        attribute_open_peak(&mut survey);
        let records: Vec<_> = survey.iter().map(|row| row.zone).collect();
        let (mut phase_of, running) = read_phases();
        let report = |(zone, path): (&'static ZoneRecord, String)| {
            let row = &survey[zone.id as usize];
            ZoneReport {
                path,
                name: zone.name.to_owned(),
                depth: zone.depth as usize,
                stats: row.stats,
                own_current: row.own_current,
                own_total: row.own_total,
                at_peak: row.at_peak,
                own_at_peak: row.own_at_peak,
                phase: phase_of(Zone::of(zone)),
                requests: read_ended(Zone::of(zone)),
                threads: zone.counters().count() as u64,
            }
        };
        let (failed, failures) = failures::read();
        let (scopes, scopes_left_out) = named_scopes();
        Snapshot {
            zones: tree_order(&records).into_iter().map(report).collect(),
            installed: installation.is_some(),
            exact: installation == Some(true),
            overhead,
            uncounted: LEDGER.unowned(Unowned::Uncounted).bytes,
            refused: runtime::refused(),
            arenas: read_arenas(),
            running,
            scopes,
            scopes_left_out,
            threads: runtime::threads().into_iter().map(thread_report).collect(),
            failed,
            requests: read_in_flight(),
            resident: os::resident(),
            governor_limit: runtime::shortage::governor_limit().map(|limit| limit.bytes),
            failures: failures.map(|kept| failure(&kept.refusal())).collect(),
        }
    })
}

/// The largest named scopes, and how many others there are.
fn named_scopes() -> (Vec<ScopeReport>, u64) {
    let read = |handle: ScopeHandle| {
        let scope = handle.record();
        let budget = Some(scope.owned.lowest_limit()).filter(|&it| it != UNLIMITED);
        Some((ScopeName::own(scope)?, scope.stats(), budget.map(|it| it as u64)))
    };
    let mut scopes: Vec<_> = ScopeHandle::listed().filter_map(read).collect();
    scopes
        .sort_by(|a, b| (Reverse(a.1.current), &a.0.path).cmp(&(Reverse(b.1.current), &b.0.path)));
    let left_out = scopes.len().saturating_sub(SCOPES) as u64;
    let largest = scopes.into_iter().take(SCOPES);
    let rows =
        largest.map(|(name, stats, budget)| ScopeReport { path: name.path.clone(), stats, budget });
    (rows.collect(), left_out)
}

fn thread_report(ThreadReading { id, name, allocated, freed }: ThreadReading) -> ThreadReport {
    ThreadReport { id, name, allocated, freed }
}

fn failure(refusal: &Refusal<'_>) -> Failure {
    Failure {
        size: refusal.size,
        zone: Zone::of(refusal.zone).path(),
        scope: refusal.scope.map(str::to_owned),
        label: refusal.label.map(str::to_owned),
        budget: refusal.budget,
    }
}

/// Takes all zones by number, and gives them with their paths: depth first, siblings in order of
/// creation.
pub(crate) fn tree_order(zones: &[&'static ZoneRecord]) -> Vec<(&'static ZoneRecord, String)> {
    let parent = |zone: &ZoneRecord| zone.parent.map(|parent| parent.id as usize);
    // Parents come before their children, so one pass backwards gives the size of every subtree.
    let mut sizes = vec![1; zones.len()];
    for (id, zone) in zones.iter().enumerate().rev() {
        parent(zone).inspect(|&parent| sizes[parent] += sizes[id]);
    }
    // For each zone: its own row, and the row of its next child.
    let mut rows = vec![(0, 1); zones.len()];
    let mut ordered = vec![(LEDGER.root(), String::new()); zones.len()];
    for (id, &zone) in zones.iter().enumerate() {
        let Some(parent) = parent(zone) else {
            ordered[0].1.push('/');
            continue;
        };
        let (parent_row, row) = rows[parent];
        rows[parent].1 += sizes[id];
        rows[id] = (row, row + 1);
        ordered[row] = (zone, child_path(&ordered[parent_row].1, zone.name));
    }
    ordered
}

/// The figures of every zone. `Display` prints the table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// Every zone, depth first from the root, siblings in order of creation.
    pub zones: Vec<ZoneReport>,
    /// Whether a `ZoneAlloc` was the global allocator. If not, the zeros mean nothing.
    pub installed: bool,
    /// Whether that allocator was made with `exact()`.
    pub exact: bool,
    /// The library's own live bytes, without tags.
    pub overhead: u64,
    /// Live bytes that were allocated during `uncounted`.
    pub uncounted: u64,
    /// Requests for a zone or kind past a limit.
    pub refused: u64,
    /// A row for each name of an arena.
    pub arenas: Vec<ArenaReport>,
    /// The runs of phases that have not ended.
    pub running: Vec<OpenRun>,
    /// The 1,024 largest named scopes by `current`, largest first.
    pub scopes: Vec<ScopeReport>,
    /// How many more named scopes there were than `scopes` lists.
    pub(crate) scopes_left_out: u64,
    /// The living threads.
    pub threads: Vec<ThreadReport>,
    /// How many allocations gave null.
    pub failed: u64,
    /// The last 8 of those, earliest first.
    pub failures: Vec<Failure>,
    /// The 32 largest requests in flight by `current`, largest first.
    pub requests: Vec<RequestReport>,
    /// The resident size of the process in bytes, where the system tells it.
    pub resident: Option<u64>,
    /// The limit of the governor, if one was running.
    pub(crate) governor_limit: Option<u64>,
}

impl Snapshot {
    /// The row of the zone with this path, such as `"/"` or `"/compile/parse"`.
    pub fn get(&self, path: &str) -> Option<&ZoneReport> {
        self.zones.iter().find(|zone| zone.path == path)
    }
}

/// One zone's row in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ZoneReport {
    /// The names from the root down, with `/` and `\` inside a name written `\/` and `\\`.
    pub path: String,
    /// The zone's name, unescaped. The root's is empty.
    pub name: String,
    /// The number of ancestors: 0 for the root.
    pub depth: usize,
    /// The figures, with all descendants.
    pub stats: Stats,
    /// Live bytes, without descendants.
    pub own_current: u64,
    /// Bytes ever charged, without descendants.
    pub own_total: u64,
    /// Bytes held when the process was at its peak, with descendants.
    pub at_peak: u64,
    /// Bytes held when the process was at its peak, without descendants.
    pub own_at_peak: u64,
    /// The zone's runs as a phase, if it had any.
    pub phase: Option<PhaseStats>,
    /// The requests that have ended in this zone, without its descendants, if any have.
    pub requests: Option<RequestStats>,
    /// The most threads that have had counters in the zone at once. A thread that starts after
    /// another has ended takes over that one's counters.
    pub(crate) threads: u64,
}
