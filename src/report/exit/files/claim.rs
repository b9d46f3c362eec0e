//! Which process writes to a path, when several have the same setting.
//!
//! A process holds an advisory lock on the file that it wrote last, and locks each new version before
//! it renames that into place. So the file at a path is locked for as long as its writer lives and
//! has a guard. Process ids could not tell that: every container's first process has the id 1.
//!
//! A process that finds the file locked yields, and takes a name with its id in it.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::{fs, process};

use super::earlier;
use crate::os::file_lock::FileLock;
use crate::report::save::{self, Contents, follow_links};
use crate::runtime::shared::Shared;

/// How often to look again at a file that other processes keep replacing, before yielding.
const ATTEMPTS: usize = 8;

/// How many names to try.
const NAMES: usize = 10_000;

/// Each path that this process or an ancestor has had a claim on, with that process's id.
static CLAIMS: Shared<Vec<(PathBuf, u32, Weak<Claim>)>> = Shared::new(Vec::new());

/// One process's use of one path. All its guards share it, so that they don't yield to each other.
#[derive(Debug)]
pub(super) struct Claim {
    wanted: PathBuf,
    /// The path is that of the process which forked this one, even if that has ended since.
    is_ancestors: bool,
    /// `None` until the first write. No other process locks this mutex, so a fork can't strand it.
    held: Mutex<Option<Held>>,
}

/// The file that a claim has led to.
#[derive(Debug)]
struct Held {
    /// Which of the names it has: see [`Claim::name`].
    number: usize,
    lock: Option<FileLock>,
}

/// What was decided for a process's earlier files, which its later ones follow.
#[derive(Default)]
pub(super) struct Precedent {
    /// A path was another process's.
    pub(super) has_yielded: bool,
    /// The old JSON file was kept as the previous run's.
    keeps_old: bool,
}

impl Claim {
    /// This process's claim on `wanted`.
    pub(super) fn on(wanted: PathBuf) -> Arc<Self> {
        let (mut claims, id) = (CLAIMS.lock(), process::id());
        let is_own = |(path, process, _): &(PathBuf, u32, _)| *path == wanted && *process == id;
        if let Some(claim) = claims.iter().find(|it| is_own(it)).and_then(|it| it.2.upgrade()) {
            return claim;
        }
        claims.retain(|it| !is_own(it));
        let is_ancestors = claims.iter().any(|(path, ..)| *path == wanted);
        let claim = Arc::new(Self { wanted: wanted.clone(), is_ancestors, held: Mutex::new(None) });
        claims.push((wanted, id, Arc::downgrade(&claim)));
        claim
    }

    pub(super) fn has_file(&self) -> bool {
        self.held().is_some()
    }

    /// Saves `contents` in this process's file. If that is new and not at the wanted path, it
    /// returns the file's name.
    pub(super) fn write(
        &self,
        contents: Contents,
        is_json: bool,
        must_yield: bool,
        precedent: &mut Precedent,
    ) -> io::Result<Option<OsString>> {
        let mut held = self.held();
        let mut first = usize::from(must_yield || self.is_ancestors);
        if let Some(Held { number, lock }) = &mut *held {
            let place = follow_links(&self.name(*number))?;
            if lock.as_ref().is_none_or(|lock| lock.is_at(&place)) {
                return save::replace(&place, contents, lock).map(|()| None);
            }
            // Somebody has removed the file. Whatever is there now is not this process's.
            first = *number + usize::from(place.exists());
        }
        for number in first..NAMES {
            if let Some(taken) = self.take(number, contents, is_json, precedent)? {
                *held = Some(taken);
                precedent.has_yielded |= number > 0;
                return Ok(self.name(number).file_name().filter(|_| number > 0).map(Into::into));
            }
        }
        Err(io::Error::other("every name for it is another process's"))
    }

    /// Writes `contents` under the name of this number, unless another process has that file.
    fn take(
        &self,
        number: usize,
        contents: Contents,
        is_json: bool,
        precedent: &mut Precedent,
    ) -> io::Result<Option<Held>> {
        let place = &follow_links(&self.name(number))?;
        let folder = place.parent().unwrap_or(place);
        fs::create_dir_all(folder)?;
        save::remove_abandoned(folder);

        let permissions = fs::metadata(place).ok().map(|old| old.permissions());
        for _ in 0..ATTEMPTS {
            let mut lock = match save::open_to_lock(place).map(FileLock::try_new) {
                Ok(None) => break,
                // Its owner has put a new version there, and unlocked this one.
                Ok(Some(lock)) if !lock.is_at(place) => continue,
                Ok(lock) => lock,
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    match save::create(place, contents, permissions.clone()) {
                        Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                        created => {
                            return created.map(|lock| Some(Held { number, lock: Some(lock) }));
                        }
                    }
                }
                // A file that can't be opened may still be replaced.
                Err(_) => None,
            };
            let previous = with_infix(place, "previous");
            if is_json {
                precedent.keeps_old = earlier::is_worth_keeping(place, &previous);
            }
            if precedent.keeps_old {
                if fs::rename(place, &previous).is_ok() {
                    continue;
                }
                // A file that is mounted by itself can only be copied.
                let _ = fs::copy(place, &previous);
            }
            save::replace(place, contents, &mut lock)?;
            return Ok(Some(Held { number, lock }));
        }
        Ok(None)
    }

    /// The wanted path, then `STEM.PID.EXTENSION`, `STEM.PID-2.EXTENSION` and so on.
    fn name(&self, number: usize) -> PathBuf {
        match number {
            0 => self.wanted.clone(),
            1 => with_infix(&self.wanted, &process::id().to_string()),
            _ => with_infix(&self.wanted, &format!("{}-{number}", process::id())),
        }
    }

    fn held(&self) -> MutexGuard<'_, Option<Held>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `STEM.INFIX.EXTENSION`.
fn with_infix(path: &Path, infix: &str) -> PathBuf {
    path.with_extension(infix).with_added_extension(path.extension().unwrap_or_default())
}
