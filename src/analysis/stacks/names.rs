//! From this process's return addresses to frames.
//!
//! Debug information can be larger than the program's heap. So it is opened only for addresses that
//! have not been seen, only if there is room for it, and closed again at once.

use super::libraries::Libraries;
use crate::analysis::debug_file::{Symbol, folder_of_heapzones, named_frames};
use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::merge::outside_allocator;
use crate::analysis::figures::stacks::source::Folders;
use crate::analysis::figures::stacks::{fingerprint, hash};
use crate::os::purge::release_free_pages;
use crate::os::unwind::{self, Trace};
use crate::runtime::library;
use crate::runtime::shared::Shared;
use crate::runtime::shortage::has_room_to_spare;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

/// The `backtrace` crate and the loader have locks that a forked child must not inherit. They are
/// taken only under this one, which a fork waits for.
pub(super) static NAMES: Shared<Names> = Shared::new(Names {
    libraries: Libraries::new(),
    known: BTreeMap::new(),
    first_with_lines: BTreeMap::new(),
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

pub(super) struct Names {
    libraries: Libraries,
    /// For each address that has been looked up, a frame for each function there, innermost first.
    known: BTreeMap<usize, Vec<Frame>>,
    /// The first address that was seen with each list of lines. Later ones share its frames, so a
    /// row that merges several stacks has the same addresses in every report.
    first_with_lines: BTreeMap<u64, usize>,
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
    /// Gets ready to give the frames of these stacks. Either all of them get names, or none.
    pub(super) fn reader<'s>(
        &mut self,
        stacks: impl IntoIterator<Item = &'s [usize]>,
        detail: Detail,
    ) -> Reader<'_> {
        let has_names = detail == Detail::Names && self.learn(stacks);
        Reader { names: self, has_names, raw: BTreeMap::new(), stack: Vec::new() }
    }

    /// Looks up the addresses that are new. Returns whether there was room for that.
    fn learn<'s>(&mut self, stacks: impl IntoIterator<Item = &'s [usize]>) -> bool {
        let (mut new, mut calls) = (BTreeSet::new(), 0);
        for address in stacks.into_iter().flatten() {
            new.extend(Some(*address).filter(|address| !self.known.contains_key(address)));
            calls += 1;
        }
        let new = Vec::from_iter(new);
        let libraries = &self.libraries;
        let id = |address: &usize| libraries.at(*address).map(ptr::from_ref);
        let mut fits = true;
        for addresses in new.chunk_by(|a, b| id(a) == id(b)) {
            let Some(frames) = look_up(libraries, addresses) else {
                fits = false;
                break;
            };
            for (&address, frames) in addresses.iter().zip(frames) {
                let lines = hash((&frames[0].module, fingerprint(&frames)));
                let first = self.first_with_lines.entry(lines).or_insert(address);
                self.known.insert(address, self.known.get(first).cloned().unwrap_or(frames));
            }
        }
        if !new.is_empty() {
            release_free_pages();
        }
        fits && has_room_to_spare(calls * BYTES_PER_CALL)
    }
}

/// The frames at each of one library's addresses. `None` if there is no room to read its names.
fn look_up(libraries: &Libraries, addresses: &[usize]) -> Option<Vec<Vec<Frame>>> {
    let raw: Vec<_> = addresses.iter().map(|&address| libraries.raw_frame(address)).collect();
    let has_room = |bytes| has_room_to_spare(bytes + raw.len() as u64 * BYTES_PER_ADDRESS);
    let Some(library) = libraries.at(addresses[0]) else {
        return has_room(BYTES_TO_RESOLVE).then(|| {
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
pub(super) struct Reader<'a> {
    names: &'a Names,
    has_names: bool,
    raw: BTreeMap<usize, Frame>,
    /// A buffer, so that each row's own list is allocated once and at its exact size.
    stack: Vec<Frame>,
}

impl Reader<'_> {
    /// The frames of a stack that was captured inside the allocator.
    pub(super) fn frames(&mut self, addresses: &[usize]) -> Vec<Frame> {
        self.stack.clear();
        for address in addresses {
            match self.names.known.get(address).filter(|_| self.has_names) {
                Some(frames) => self.stack.extend_from_slice(frames),
                None => {
                    let new = || Frame::new(self.names.libraries.raw_frame(*address));
                    self.stack.push(self.raw.entry(*address).or_insert_with(new).clone());
                }
            }
        }
        outside_allocator(&self.stack).to_vec()
    }
}
