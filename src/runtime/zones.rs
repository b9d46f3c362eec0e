//! Zones by name, and their limits.

use super::guards::enter_zone_from;
use super::names::{self, Key, Named, OVERFLOW, Table};
use super::state::{Guards, Ticket};
use super::statics::{LEDGER, or_abort};
use super::thread::{self, Visit};
use crate::ledger::{MAX_ZONES, ZoneRecord};
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_DEPTH: u32 = 64;
const MAX_NAME: usize = 1024;

static ZONES: Table<ZoneRecord> = Table::new();

/// Zones other than the root and the overflows. Relaxed: used under the names' lock.
static NAMED: AtomicUsize = AtomicUsize::new(0);

impl Named for ZoneRecord {
    #[inline]
    fn key(&self) -> Key<'_> {
        (self.parent.map_or(0, |parent| parent.id), self.name)
    }
}

/// `id` is that of a zone which was made earlier.
pub(crate) fn zone_by_id(id: u32) -> &'static ZoneRecord {
    LEDGER.zone(id).expect("zones are kept for good")
}

pub(crate) fn current_zone() -> &'static ZoneRecord {
    thread::with_state(|state| state.zone().zone)
}

pub(crate) fn is_overflow(zone: &ZoneRecord) -> bool {
    zone.name == OVERFLOW
}

#[inline]
fn or_unnamed(name: &str) -> &str {
    if name.is_empty() { "(unnamed)" } else { name }
}

/// What a name is taken as, below so many others in a scope's path: the limits are a zone's.
pub(crate) fn name_at(depth: u32, name: &str) -> Option<&str> {
    match depth {
        ..MAX_DEPTH if name.len() <= MAX_NAME => Some(or_unnamed(name)),
        ..=MAX_DEPTH => Some(OVERFLOW),
        _ => None,
    }
}

pub(crate) fn child(parent: &'static ZoneRecord, name: &str) -> &'static ZoneRecord {
    let (names, name) = (&or_abort(Visit::begin()).names, or_unnamed(name));
    names.zones.get_or((2 * parent.id, name), || find_child(parent, name))
}

/// Enters the zone that [`zone_for`] gives.
#[inline]
#[track_caller]
pub(crate) fn enter_named(name: &str) -> Ticket {
    let site = Some(Location::caller());
    let quick = thread::registered().and_then(|thread| {
        let current = thread.state.try_borrow_mut().ok()?.zone().zone;
        thread.try_enter_zone(thread.names.zones.get(folding_key(current, name))?.id, site)
    });
    match quick {
        Some(ticket) => ticket,
        None => enter_named_slowly(name),
    }
}

#[inline(never)]
#[track_caller]
fn enter_named_slowly(name: &str) -> Ticket {
    enter_zone_from(zone_for(name).id, Some(Location::caller()))
}

/// The current zone's child of this name, unless the call is recursion. That folds into the current
/// zone if it has the name, or else into an ancestor of the name that the same call site entered.
#[track_caller]
pub(crate) fn zone_for(name: &str) -> &'static ZoneRecord {
    let (thread, name, site) = (or_abort(Visit::begin()), or_unnamed(name), Location::caller());
    let current = thread.state.borrow_mut().zone().zone;
    let key = folding_key(current, name);
    if let Some(known) = thread.names.zones.get(key) {
        return known;
    }
    let enter_child = || {
        let child = child(current, name);
        child.first_site.fill(site);
        child
    };
    if current.name == name {
        return thread.names.zones.get_or(key, || current);
    }
    let mut namesakes = current.chain().filter(|zone| zone.name == name).peekable();
    if namesakes.peek().is_none() {
        return thread.names.zones.get_or(key, enter_child);
    }
    // This answer depends on the call site, so the cache must not keep it.
    let recursion =
        namesakes.find(|zone| was_entered_from(&thread.state.borrow().guards, zone, site));
    recursion.unwrap_or_else(enter_child)
}

/// Whether this call site entered a zone that the thread is in. The thread's guards say so, unless
/// the zone came with a context or a future: then the site that first named the zone stands for it.
fn was_entered_from(guards: &Guards, zone: &ZoneRecord, site: &Location<'_>) -> bool {
    let entries = guards.zones.newest_first().filter(|(counters, _)| counters.id == zone.id);
    let mut sites = entries.filter_map(|(_, site)| site).peekable();
    match sites.peek() {
        Some(_) => sites.any(|entered| entered == site),
        None => zone.first_site.get() == Some(site),
    }
}

/// Odd, to differ from the key under which [`child`] caches the same name.
#[inline(always)]
fn folding_key<'a>(current: &ZoneRecord, name: &'a str) -> Key<'a> {
    (2 * current.id + 1, name)
}

#[cold]
fn find_child(parent: &'static ZoneRecord, name: &str) -> &'static ZoneRecord {
    if name != OVERFLOW {
        let is_allowed = parent.depth < MAX_DEPTH && name.len() <= MAX_NAME && !is_overflow(parent);
        let create = || {
            if NAMED.load(Ordering::Relaxed) == MAX_ZONES {
                return Ok(None);
            }
            let zone = LEDGER.add_zone(parent, LEDGER.memory.leak_str(name)?)?;
            NAMED.fetch_add(1, Ordering::Relaxed);
            Ok(Some(zone))
        };
        if is_allowed && let Some(zone) = ZONES.intern((parent.id, name), create) {
            return zone;
        }
        names::refuse();
    }
    if is_overflow(parent) {
        return parent;
    }
    let create = || LEDGER.add_zone(parent, OVERFLOW).map(Some);
    ZONES.intern((parent.id, OVERFLOW), create).unwrap_or(parent)
}
