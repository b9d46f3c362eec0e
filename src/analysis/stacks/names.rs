//! From this process's return addresses to frames.
//!
//! Debug information can be larger than the program's heap. So it is opened only for addresses that
//! have not been seen, only if there is room for it, and closed again at once. That can take
//! seconds, so it is done outside the lock that a fork waits for.

use super::libraries::Libraries;
use crate::analysis::debug_file::{Symbol, folder_of_heapzones, named_frames};
use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::merge::outside_allocator;
use crate::analysis::figures::stacks::source::Folders;
use crate::analysis::figures::stacks::{fingerprint, hash};
use crate::os;
use crate::os::purge::release_free_pages;
use crate::os::unwind::{self, Trace};
use crate::runtime::library;
use crate::runtime::shared::Shared;
use crate::runtime::shortage::has_room_to_spare;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// The `backtrace` crate and the loader have locks that a forked child must not inherit. They are
/// taken only under this one, which a fork waits for.
static NAMES: Shared<Names> = Shared::new(Names {
    libraries: Libraries::new(),
    known: BTreeMap::new(),
    first_with_lines: BTreeMap::new(),
    turn: None,
    is_prepared: false,
});

/// Whether `backtrace` has listed the process's libraries, which it does once, with the loader's
/// lock. Relaxed: a stale value costs one needless call.
static HAS_LISTED: AtomicBool = AtomicBool::new(false);

/// What the `backtrace` crate is assumed to need, as nothing tells which files it will read.
const BYTES_TO_RESOLVE: u64 = 128 << 20;

/// What a row's frames take for each of its addresses, at four inlined functions to an address.
const BYTES_PER_CALL: u64 = 4 * size_of::<Frame>() as u64;

/// What the names at one address take, likewise.
const BYTES_PER_ADDRESS: u64 = 2 << 10;

/// How much a frame says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Addresses,
    /// Also functions, files and lines, if there is room to read them.
    Names,
}

struct Names {
    libraries: Libraries,
    /// For each address that has been looked up, a frame for each function there, innermost first.
    known: BTreeMap<usize, Vec<Frame>>,
    /// The first address that was seen with each list of lines. Later ones share its frames, so a
    /// row that merges several stacks has the same addresses in every report.
    first_with_lines: BTreeMap<u64, usize>,
    /// The lock of [`Names::turn`], and `os::forks()` in the process that made it.
    turn: Option<(Arc<Mutex<()>>, u32)>,
    is_prepared: bool,
}

/// Gets ready to take stacks through all the libraries that are loaded now.
pub(crate) fn prepare() {
    /// A host's thread may hold the loader's lock at a fork, and then the child can never have it.
    extern "C" fn list_libraries() {
        if !HAS_LISTED.swap(true, Ordering::Relaxed) {
            library(|| {
                let _names = NAMES.lock();
                unwind::resolve(0, |_, _, _| {});
            });
        }
    }

    library(|| {
        let mut names = NAMES.lock();
        if unwind::find_libraries().is_some_and(|loaded| names.libraries.update(loaded)) {
            (names.known, names.first_with_lines) = Default::default();
        }
        let is_first = !std::mem::replace(&mut names.is_prepared, true);
        drop(names);
        if is_first {
            unwind::before_each_fork(list_libraries);
        }
    });
}

impl Names {
    /// The lock under which threads read debug information, so that only one at a time takes the
    /// memory. A fork doesn't wait for it, so a child gets a new one.
    fn turn(&mut self) -> Arc<Mutex<()>> {
        self.turn.take_if(|(_, forks)| *forks != os::forks());
        Arc::clone(&self.turn.get_or_insert_with(|| (Arc::default(), os::forks())).0)
    }

    fn knows(&self, addresses: &BTreeSet<usize>) -> bool {
        addresses.iter().all(|address| self.known.contains_key(address))
    }

    fn remember(&mut self, address: usize, frames: Vec<Frame>) {
        let lines = hash((&frames[0].module, fingerprint(&frames)));
        let first = self.first_with_lines.entry(lines).or_insert(address);
        self.known.insert(address, self.known.get(first).cloned().unwrap_or(frames));
    }
}

/// Looks up the addresses that are new, as far as there is room.
fn learn(addresses: &BTreeSet<usize>) {
    if NAMES.lock().knows(addresses) {
        return;
    }
    let turn = NAMES.lock().turn();
    // The thread whose turn it is may be waiting for a fork that is waiting for this one.
    let _turn = (!os::is_holding_up_fork()).then(|| turn.lock());
    let names = NAMES.lock();
    let new = Vec::from_iter(addresses.iter().copied().filter(|it| !names.known.contains_key(it)));
    let libraries = names.libraries.clone();
    drop(names);

    let id = |libraries: &Libraries, address| libraries.at(address).map(ptr::from_ref);
    for addresses in new.chunk_by(|&a, &b| id(&libraries, a) == id(&libraries, b)) {
        let Some(frames) = look_up(&libraries, addresses) else { break };
        let mut names = NAMES.lock();
        for (&address, frames) in addresses.iter().zip(frames) {
            // Another library may have been loaded there meanwhile.
            if id(&names.libraries, address) == id(&libraries, address) {
                names.remember(address, frames);
            }
        }
    }
    if !new.is_empty() {
        // A child could inherit an allocator's half-finished purge.
        let _delay = os::delay_fork();
        release_free_pages();
    }
}

/// The frames at each of one library's addresses. `None` if there is no room to read its names.
fn look_up(libraries: &Libraries, addresses: &[usize]) -> Option<Vec<Vec<Frame>>> {
    let raw: Vec<_> = addresses.iter().map(|&address| libraries.raw_frame(address)).collect();
    let has_room = |bytes| has_room_to_spare(bytes + raw.len() as u64 * BYTES_PER_ADDRESS);
    let Some(library) = libraries.at(addresses[0]) else {
        return has_room(BYTES_TO_RESOLVE).then(|| {
            let _names = NAMES.lock();
            let anchor = resolve((Trace::capture as *const ()).addr() + 1).pop();
            let folders =
                Folders { workspace: None, heapzones: anchor.and_then(folder_of_heapzones) };
            let frames = |(raw, &address)| named_frames(raw, resolve(address), &folders);
            raw.iter().zip(addresses).map(frames).collect()
        });
    };
    let named = match library.debug_file() {
        Some(file) if !has_room(file.bytes_to_read()) => return None,
        file => file.and_then(|file| file.frames(&raw).ok()),
    };
    // Without a sound file the frames stay raw, and the command can still name them.
    Some(named.unwrap_or_else(|| raw.into_iter().map(|raw| vec![Frame::new(raw)]).collect()))
}

fn resolve(address: usize) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    unwind::resolve(address, |function, file, line| symbols.push(Symbol { function, file, line }));
    symbols
}

/// Gives the frames of the stacks that it was made for.
pub(super) struct Reader {
    by_address: BTreeMap<usize, Vec<Frame>>,
    /// A buffer, so that each row's own list is allocated once and at its exact size.
    stack: Vec<Frame>,
}

impl Reader {
    /// Either all of the stacks get names, or none. Hold no `Shared` value meanwhile, or a fork
    /// would wait while debug information is read.
    pub(super) fn new<'s>(stacks: impl IntoIterator<Item = &'s [usize]>, detail: Detail) -> Self {
        let (mut addresses, mut calls) = (BTreeSet::new(), 0);
        for stack in stacks {
            addresses.extend(stack);
            calls += stack.len() as u64;
        }
        let wants_names = detail == Detail::Names && {
            learn(&addresses);
            has_room_to_spare(calls * BYTES_PER_CALL)
        };
        let names = NAMES.lock();
        let has_names = wants_names && names.knows(&addresses);
        let frames = |address| match has_names {
            true => (address, names.known[&address].clone()),
            false => (address, vec![Frame::new(names.libraries.raw_frame(address))]),
        };
        Self { by_address: addresses.into_iter().map(frames).collect(), stack: Vec::new() }
    }

    /// The frames of a stack that was captured inside the allocator.
    pub(super) fn frames(&mut self, addresses: &[usize]) -> Vec<Frame> {
        self.stack.clear();
        for address in addresses {
            self.stack.extend_from_slice(&self.by_address[address]);
        }
        outside_allocator(&self.stack).to_vec()
    }
}
