//! How near the process is to the memory that it may use.

use super::cgroup::Cgroup;
use std::io;

/// A limit on the process's memory, and the way to read what counts against it.
#[derive(Debug)]
pub(crate) struct MemoryLimit {
    pub(crate) bytes: u64,
    /// Without one, the process's anonymous resident size counts.
    cgroup: Option<Cgroup>,
}

impl MemoryLimit {
    pub(crate) fn of_resident_size(bytes: u64) -> Self {
        Self { bytes, cgroup: None }
    }

    /// The limit of the process's container, if it has one below the machine's memory.
    pub(crate) fn of_container() -> io::Result<Option<Self>> {
        let is_lower = |cgroup: &Cgroup| machine_memory().is_none_or(|all| cgroup.limit < all);
        let cgroup = Cgroup::limiting()?.filter(is_lower);
        Ok(cgroup.map(|cgroup| Self { bytes: cgroup.limit, cgroup: Some(cgroup) }))
    }

    /// The bytes that count against the limit, or `None` if the system doesn't tell.
    pub(crate) fn usage(&self) -> io::Result<Option<u64>> {
        self.cgroup.as_ref().map_or_else(|| Ok(anonymous_resident()), |it| it.usage().map(Some))
    }
}

/// The resident pages of files and of shared memory, in bytes. Only Linux tells them.
pub(crate) fn file_backed() -> Option<u64> {
    resident_and_file_backed()?.1
}

/// The resident size without the pages of files, which the kernel can drop.
fn anonymous_resident() -> Option<u64> {
    resident_and_file_backed().map(|(resident, files)| resident.saturating_sub(files.unwrap_or(0)))
}

fn resident_and_file_backed() -> Option<(u64, Option<u64>)> {
    #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
    return super::resident_and_shared().map(|(resident, shared)| (resident, Some(shared)));
    #[cfg(not(all(any(target_os = "linux", target_os = "android"), not(miri))))]
    return super::resident().map(|resident| (resident, None));
}

/// The machine's physical memory in bytes.
#[cfg(all(unix, not(miri)))]
pub(crate) fn machine_memory() -> Option<u64> {
    // SAFETY: `sysconf` has no preconditions.
    let read = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    read(libc::_SC_PHYS_PAGES)?.checked_mul(read(libc::_SC_PAGESIZE)?).filter(|&bytes| bytes > 0)
}

/// The machine's physical memory in bytes.
#[cfg(all(windows, not(miri)))]
pub(crate) fn machine_memory() -> Option<u64> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
    // SAFETY: `status` is writable, and says how large it is.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullTotalPhys)
}

#[cfg(any(miri, not(any(unix, windows))))]
pub(crate) fn machine_memory() -> Option<u64> {
    None
}
