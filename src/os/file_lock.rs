//! Advisory locks on files, which the system releases when their process dies.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::mem::ManuallyDrop;
use std::path::Path;

/// An open file whose lock this process holds. Others can still read and write the file.
#[derive(Debug)]
pub(crate) struct FileLock {
    file: ManuallyDrop<File>,
    /// Which file the descriptor stood for when it was locked.
    #[cfg(unix)]
    inode: Option<(u64, u64)>,
    /// False on a file system without locks, where holding one proves nothing.
    pub(crate) is_exclusive: bool,
}

impl FileLock {
    /// Locks `file`. Returns `None` if somebody else has.
    pub(crate) fn try_new(file: File) -> Option<Self> {
        let is_exclusive = match try_lock(&file) {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => return None,
            Err(TryLockError::Error(_)) => false,
        };
        Some(Self {
            #[cfg(unix)]
            inode: file.metadata().ok().map(identity),
            file: ManuallyDrop::new(file),
            is_exclusive,
        })
    }

    /// The open file, unless the host has closed it. A daemon closes all descriptors, and may since
    /// have opened a file of its own with this one's number.
    pub(crate) fn file(&self) -> io::Result<&File> {
        #[cfg(unix)]
        if Some(identity(self.file.metadata()?)) != self.inode {
            return Err(io::Error::other("the program has closed the file"));
        }
        Ok(&self.file)
    }

    /// Whether `path` still leads to the locked file.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        #[cfg(unix)]
        let locked = self.inode;
        #[cfg(not(unix))]
        let locked = self.file.metadata().ok().map(identity);
        fs::metadata(path).is_ok_and(|found| Some(identity(found)) == locked)
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if self.file().is_ok() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

#[cfg(unix)]
fn identity(file: Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// The standard library gives no file numbers here. The time of creation would not do: Windows
/// passes it on to a file that replaces another.
#[cfg(not(unix))]
fn identity(file: Metadata) -> (u64, Option<std::time::SystemTime>) {
    (file.len(), file.modified().ok())
}

#[cfg(not(windows))]
fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// A lock on Windows keeps readers from the bytes that it covers, so this one lies far past the end.
#[cfg(windows)]
fn try_lock(file: &File) -> Result<(), TryLockError> {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    const ERROR_LOCK_VIOLATION: i32 = 33;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LockFile(file: RawHandle, low: u32, high: u32, length_low: u32, length_high: u32)
        -> i32;
    }
    // SAFETY: the handle is open.
    if unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) } != 0 {
        return Ok(());
    }
    match io::Error::last_os_error() {
        error if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION) => {
            Err(TryLockError::WouldBlock)
        }
        error => Err(TryLockError::Error(error)),
    }
}
