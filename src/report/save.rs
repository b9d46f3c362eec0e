//! Writing a report's file whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process;

/// `path` with each `%p` replaced by the process id.
pub(crate) fn with_process_id(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) => text.replace("%p", &process::id().to_string()).into(),
        None => path.to_owned(),
    }
}

/// Writes `bytes` to a temporary file beside `path` and renames it, so that a failure leaves the
/// old file as it was. A pipe or a device can't be replaced, and is written directly.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if is_descriptor(path) || old.as_ref().is_some_and(|old| !old.is_file()) {
        return File::options().append(true).open(path)?.write_all(bytes);
    }
    // A symbolic link stays, and what it points to is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let (temporary, file) = create_beside(&path)?;
    let result = fill(file, bytes, old).and_then(|()| fs::rename(&temporary, &path));
    if result.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    result
}

/// Whether `path` names one of the process's open files. If that is redirected to a regular file,
/// a rename would throw away the program's other output.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|start| path.starts_with(start))
}

fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0;
    loop {
        let temporary = path.with_file_name(format!(".heapzones-{}-{attempt}.tmp", process::id()));
        match File::create_new(&temporary) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && attempt < 100 => attempt += 1,
            file => return Ok((temporary, file?)),
        }
    }
}

fn fill(mut file: File, bytes: &[u8], old: Option<fs::Metadata>) -> io::Result<()> {
    if let Some(old) = old {
        // Some file systems have no permissions, which is no reason to lose the report.
        let _ = file.set_permissions(old.permissions());
    }
    file.write_all(bytes)?;
    file.sync_all()
}
