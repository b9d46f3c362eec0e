//! Writing a report's file whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{process, thread};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// `path` with each `%p` replaced by the process id.
pub fn with_process_id(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) => text.replace("%p", &process::id().to_string()).into(),
        None => path.to_owned(),
    }
}

/// Writes `bytes` to a temporary file beside `path` and renames it, so that a failure leaves the
/// old file as it was. What can't be replaced so is written in place.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return File::options().append(true).open(path)?.write_all(bytes);
    }
    let path = follow_links(path)?;
    match replace(&path, bytes) {
        Err(error) if forbids_replacing(&error) && path.is_file() => fs::write(&path, bytes),
        result => result,
    }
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

/// A new file in `folder`, which goes when it is dropped.
pub fn temporary_in(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    // `create_new` gives it the permissions of any new file, where the default is the owner's alone.
    let create = |path: &Path| File::create_new(path);
    tempfile::Builder::new().prefix(".heapzones-").suffix(".tmp").make_in(folder, create)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut temporary = temporary_in(path.parent().unwrap_or(path))?;
    let file = temporary.as_file_mut();
    if let Ok(old) = fs::metadata(path) {
        // Some file systems have no permissions, which is no reason to lose the report.
        let _ = file.set_permissions(old.permissions());
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    // Windows doesn't replace a file while a reader has it open.
    let retries = if cfg!(windows) { 200 } else { 0 };
    for _ in 0..retries {
        match temporary.persist(path) {
            Err(refusal) if forbids_replacing(&refusal.error) => temporary = refusal.file,
            result => return result.map(drop).map_err(io::Error::from),
        }
        thread::sleep(Duration::from_millis(10));
    }
    temporary.persist(path)?;
    Ok(())
}

/// A read-only folder, or a file that is mounted by itself, as in a container.
fn forbids_replacing(error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}
