//! Linux, with glibc, musl or Android's C library.

use std::fs::{self, File};
use std::io::Read;

pub(crate) use super::linux_stack::stack_left;
use crate::os::SystemHeap;

pub(crate) fn resident() -> Option<u64> {
    resident_and_shared().map(|(resident, _)| resident)
}

/// The resident size, and its part in files and shared memory: the second and third fields of
/// `/proc/self/statm`, which are in pages.
pub(crate) fn resident_and_shared() -> Option<(u64, u64)> {
    let mut buffer = [0; 160];
    let length = File::open("/proc/self/statm").ok()?.read(&mut buffer).ok()?;
    let mut fields = str::from_utf8(&buffer[..length]).ok()?.split(' ').skip(1);
    // SAFETY: `sysconf` has no preconditions.
    let page_size = u64::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
    let mut next = || fields.next()?.parse::<u64>().ok()?.checked_mul(page_size);
    // An emulator or a sandbox that doesn't know the figure writes 0.
    Some((next().filter(|&bytes| bytes > 0)?, next()?))
}

/// `getrusage` would include the peak of the program that this process ran before `exec`.
pub(crate) fn peak_resident() -> Option<u64> {
    // The program's name is in there too, and need not be UTF-8.
    let status = fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let figure = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kib: u64 = figure.strip_suffix("kB")?.trim().parse().ok()?;
    kib.checked_mul(1024).filter(|&bytes| bytes > 0)
}

#[cfg(target_env = "gnu")]
pub(crate) fn system_heap() -> Option<SystemHeap> {
    let mut text = std::ptr::null_mut();
    let mut length = 0;
    // SAFETY: both places outlive the stream, which is closed below.
    let stream = unsafe { libc::open_memstream(&mut text, &mut length) };
    if stream.is_null() {
        return None;
    }
    // SAFETY: the stream is open, and isn't used after `fclose`. 0 is the only valid option.
    let statuses = unsafe { [libc::malloc_info(0, stream), libc::fclose(stream)] };
    let xml = (statuses == [0, 0] && !text.is_null()).then(|| {
        // SAFETY: after a successful `fclose`, `text` points at `length` bytes.
        let bytes = unsafe { std::slice::from_raw_parts(text.cast::<u8>(), length) };
        String::from_utf8_lossy(bytes).into_owned()
    });
    // SAFETY: the stream's buffer is null or from `malloc`, and is the caller's to free.
    unsafe { libc::free(text.cast()) };
    xml.map(SystemHeap::MallocInfo)
}

/// musl's allocator has no statistics, and Android's `malloc_info` has a format of its own.
#[cfg(not(target_env = "gnu"))]
pub(crate) fn system_heap() -> Option<SystemHeap> {
    None
}
