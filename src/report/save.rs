//! Writing a report's file whole or not at all.
//!
//! A file is written under a temporary name beside its place, and then renamed. Its writer locks it
//! from the start, so a temporary file without a lock is one whose writer was killed.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{process, thread};

use crate::os::file_lock::FileLock;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

const TEMPORARY_PREFIX: &str = ".heapzones-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Writes a file's contents. It is called again if the first way of saving them is refused.
pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// `path` with each `%p` replaced by the process id.
pub fn with_process_id(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) => text.replace("%p", &process::id().to_string()).into(),
        None => path.to_owned(),
    }
}

/// Saves `bytes` as [`save_with`] does.
#[cfg(feature = "cli")]
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    save_with(path, &|out| out.write_all(bytes))
}

/// Saves `contents` so that a failure leaves the old file as it was. What can't be replaced is
/// written in place, and a missing folder is made.
#[cfg(feature = "cli")]
pub fn save_with(path: &Path, contents: Contents) -> io::Result<()> {
    if is_stream(path) {
        return write_buffered(&File::options().append(true).open(path)?, contents);
    }
    let path = follow_links(path)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    replace(&path, contents, &mut None)
}

/// Whether `path` is a pipe, a device or one of the process's open files. If the last is redirected
/// to a regular file, a rename would throw away the program's other output.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    descriptors.iter().any(|start| path.starts_with(start))
        || fs::metadata(path).is_ok_and(|old| !old.is_file())
}

/// The file that `path` leads to, which need not exist. A symbolic link stays when it is replaced.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Replaces the file at `path`, which is no link. `lock` is the caller's lock on the old file, if it
/// has one, and becomes its lock on the new one.
pub(crate) fn replace(
    path: &Path,
    contents: Contents,
    lock: &mut Option<FileLock>,
) -> io::Result<()> {
    let permissions = fs::metadata(path).ok().map(|old| old.permissions());
    let renamed = Temporary::beside(path, contents, permissions).and_then(|temporary| {
        // Windows doesn't replace an open file, even if it is this process that has it open.
        if cfg!(windows) {
            *lock = None;
        }
        temporary.rename(path)
    });
    match renamed {
        Ok(new) => *lock = Some(new),
        Err(error) if forbids_replacing(&error) && path.is_file() => {
            write_buffered(&open_emptied(path, lock.as_ref())?, contents)?;
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Makes a file at `path`, whole and locked. It fails with `AlreadyExists` if there is one.
pub(crate) fn create(
    path: &Path,
    contents: Contents,
    permissions: Option<Permissions>,
) -> io::Result<FileLock> {
    let Temporary { name, lock } = Temporary::beside(path, contents, permissions)?;
    // Unlike a rename, a link never replaces a file. Windows could not remove the first name.
    if !cfg!(windows) && fs::hard_link(&name.0, path).is_ok() {
        return Ok(lock);
    }
    if path.exists() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    Temporary { name, lock }.rename(path)
}

/// Fails if no file can be made in `folder`.
pub(crate) fn check_writable(folder: &Path) -> io::Result<()> {
    Temporary::inside(folder).map(drop)
}

/// Opens a file in order to lock it, which on NFS needs the right to write.
pub(crate) fn open_to_lock(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path).or_else(|_| File::open(path))
}

/// Removes the temporary files that killed writers have left in `folder`.
pub(crate) fn remove_abandoned(folder: &Path) {
    let is_temporary = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let rest = name.to_str().and_then(|name| name.strip_prefix(TEMPORARY_PREFIX));
        rest.is_some_and(|rest| rest.ends_with(TEMPORARY_SUFFIX))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
    };
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    for path in entries.filter(is_temporary).map(|entry| entry.path()) {
        let lock = open_to_lock(&path).ok().and_then(FileLock::try_new);
        if lock.as_ref().is_some_and(|lock| lock.is_exclusive && lock.is_at(&path)) {
            let _ = fs::remove_file(path);
        }
    }
}

/// A locked file under a temporary name.
///
/// The crate `tempfile` would ask for the current thread, which panics in an exit handler on macOS.
struct Temporary {
    name: TemporaryName,
    lock: FileLock,
}

/// A path that is removed when this is dropped. No later file gets the same one.
struct TemporaryName(PathBuf);

impl Drop for TemporaryName {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Temporary {
    fn inside(folder: &Path) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        loop {
            // Containers that share a folder may have the same process id, but not the same time.
            let (id, time) = (process::id(), crate::os::now().as_nanos());
            let unique = format!("{id}-{time:x}-{}", COUNT.fetch_add(1, Relaxed));
            let path = folder.join(format!("{TEMPORARY_PREFIX}{unique}{TEMPORARY_SUFFIX}"));
            let file = File::create_new(&path)?;
            let name = TemporaryName(path);
            // Until it is locked, another process may take it for abandoned.
            if let Some(lock) = FileLock::try_new(file).filter(|_| name.0.exists()) {
                return Ok(Self { name, lock });
            }
        }
    }

    fn beside(
        path: &Path,
        contents: Contents,
        permissions: Option<Permissions>,
    ) -> io::Result<Self> {
        let temporary = Self::inside(path.parent().unwrap_or(path))?;
        let file = temporary.lock.file()?;
        if let Some(permissions) = permissions {
            // Some file systems have no permissions, which is no reason to lose the report.
            let _ = file.set_permissions(permissions);
        }
        write_buffered(file, contents)?;
        file.sync_all()?;
        Ok(temporary)
    }

    fn rename(self, path: &Path) -> io::Result<FileLock> {
        // Windows doesn't replace a file while a reader has it open.
        let mut retries = if cfg!(windows) { 200 } else { 0 };
        loop {
            match fs::rename(&self.name.0, path) {
                Err(error) if retries > 0 && forbids_replacing(&error) => retries -= 1,
                result => return result.map(|()| self.lock),
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

/// Opens `path` to write it in place. A program that has given up its privileges since it made the
/// file can do that only through the descriptor of its lock.
fn open_emptied(path: &Path, lock: Option<&FileLock>) -> io::Result<File> {
    File::create(path).or_else(|refusal| {
        let reuse = |lock: &FileLock| {
            let mut file = lock.file()?.try_clone()?;
            file.set_len(0)?;
            file.rewind().map(|()| file)
        };
        lock.and_then(|lock| reuse(lock).ok()).ok_or(refusal)
    })
}

fn write_buffered(file: &File, contents: Contents) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    contents(&mut out).and_then(|()| out.flush())
}

/// A read-only folder, or a file that is mounted by itself, as in a container.
fn forbids_replacing(error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}
