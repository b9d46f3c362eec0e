//! From return addresses to functions, files and lines.

use crate::analysis::figures::Frame;
use crate::os::unwind;
use crate::runtime::library;
use crate::runtime::shared::Shared;
use std::collections::{BTreeMap, HashMap};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

/// The `backtrace` crate and the loader have locks that a forked child must not inherit. They are
/// taken only under this one, which a fork waits for.
pub(super) static NAMES: Shared<Names> = Shared::new(Names::new());

/// Whether `backtrace` has listed the process's libraries, which it does once, with the loader's
/// lock. Relaxed: a stale value costs one needless call.
static HAS_LISTED: AtomicBool = AtomicBool::new(false);

/// Stands for a distinct frame.
pub(super) type FrameId = u32;

/// A frame's function, file and line.
type Key = (Option<String>, Option<String>, Option<u32>);

/// A frame, and what it is: a stack has many, and judging one takes long.
struct Known {
    frame: Frame,
    is_shim: bool,
    is_own: bool,
    is_hosts: bool,
}

/// Every address that has been resolved.
pub(super) struct Names {
    /// A frame for each function that was inlined at the address, innermost first.
    by_address: BTreeMap<usize, Vec<FrameId>>,
    ids: Option<HashMap<Key, FrameId>>,
    frames: Vec<Known>,
    /// The folder of this crate's package, as the debug information spells it.
    own_folder: Option<String>,
    is_prepared: bool,
}

/// Gets ready to take stacks through all the libraries that are loaded now.
pub(crate) fn prepare() {
    /// A host's thread may hold the loader's lock at a fork, and then the child can never have it.
    extern "C" fn list_libraries() {
        if !HAS_LISTED.swap(true, Ordering::Relaxed) {
            library(|| {
                let _names = NAMES.lock();
                backtrace::resolve(ptr::null_mut(), |_| {});
            });
        }
    }

    library(|| {
        let mut names = NAMES.lock();
        unwind::find_libraries();
        let is_first = !std::mem::replace(&mut names.is_prepared, true);
        drop(names);
        if is_first {
            unwind::before_each_fork(list_libraries);
        }
    });
}

impl Names {
    const fn new() -> Self {
        Self {
            by_address: BTreeMap::new(),
            ids: None,
            frames: Vec::new(),
            own_folder: None,
            is_prepared: false,
        }
    }

    /// The frames of a stack that was taken inside the allocator, from the first outside it.
    pub(super) fn resolve(&mut self, addresses: &[usize]) -> Vec<FrameId> {
        let (mut ids, mut ends) = (Vec::new(), Vec::with_capacity(addresses.len()));
        for &address in addresses {
            match self.by_address.get(&address) {
                Some(known) => ids.extend(known),
                None => ids.extend(self.learn(address)),
            }
            ends.push(ids.len());
        }
        // The allocator's paths differ in depth, which must not move the place where a stack is cut.
        let start = self.inside_allocator(&ids);
        let last_call = ends.into_iter().filter(|&end| end > start).take(unwind::CALLS).last();
        ids[start..last_call.unwrap_or(start)].to_vec()
    }

    pub(super) fn frame(&self, id: FrameId) -> &Frame {
        &self.frames[id as usize].frame
    }

    /// The first of these frames that is the host's.
    pub(super) fn site(&self, ids: &[FrameId]) -> Option<&Frame> {
        ids.iter().map(|&id| &self.frames[id as usize]).find(|it| it.is_hosts).map(|it| &it.frame)
    }

    /// How many of the innermost frames are the allocator's own and those of its shims.
    fn inside_allocator(&self, ids: &[FrameId]) -> usize {
        let frames = || ids.iter().map(|&id| &self.frames[id as usize]);
        if let Some(first) = frames().position(|frame| frame.is_shim) {
            return first + frames().skip(first).take_while(|frame| frame.is_shim).count();
        }
        // A shim that ends in a jump leaves no frame.
        let libraries = frames().take_while(|frame| !frame.is_hosts).count();
        frames().take(libraries).rposition(|frame| frame.is_own).map_or(0, |last| last + 1)
    }

    fn learn(&mut self, address: usize) -> &[FrameId] {
        if self.by_address.is_empty() {
            self.own_folder = own_folder();
        }
        let mut ids = Vec::new();
        for mut frame in frames_at(address) {
            // The package may be in a folder of any name, and a saved report must tell its frames.
            let inside = |file: &str| {
                let path = file.strip_prefix(self.own_folder.as_deref()?)?;
                (path.split(['/', '\\']).next()? == "src").then(|| format!("heapzones/{path}"))
            };
            frame.file = frame.file.map(|file| inside(&file).unwrap_or(file));
            let key = (frame.function.clone(), frame.file.clone(), frame.line);
            ids.push(*self.ids.get_or_insert_default().entry(key).or_insert_with(|| {
                let (is_shim, is_own, is_hosts) =
                    (frame.is_shim(), frame.is_own(), frame.is_hosts());
                self.frames.push(Known { frame, is_shim, is_own, is_hosts });
                self.frames.len() as FrameId - 1
            }));
        }
        self.by_address.entry(address).or_insert(ids)
    }
}

/// At least one frame, which is blank if nothing is known.
fn frames_at(address: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
        frames.push(Frame {
            function: symbol.name().map(|name| format!("{name:#}")),
            file: symbol.filename().map(|file| file.to_string_lossy().into_owned()),
            line: symbol.lineno(),
        });
    });
    if frames.is_empty() {
        frames.push(Frame { function: None, file: None, line: None });
    }
    frames
}

/// Looks this very function up. `None` if the paths are relative, and so like the host's own.
#[inline(never)]
fn own_folder() -> Option<String> {
    let file = frames_at((own_folder as *const ()).addr() + 1).pop()?.file?;
    let length = file.replace('\\', "/").strip_suffix("src/analysis/stacks/names.rs")?.len();
    Some(file[..length].to_owned()).filter(|folder| !matches!(&**folder, "" | "./"))
}
