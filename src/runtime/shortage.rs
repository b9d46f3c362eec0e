//! The library's own allocations while memory is short.
//!
//! A failed allocation aborts the process. A host may be ready for its own to fail, but not for those
//! of a thread that it doesn't know about. So the library's threads wait for memory to come back.

use super::local::LOCAL;
use super::shared::Shared;
use crate::os::{self, pressure::MemoryLimit};
use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(10);

/// Ten seconds. The thread may hold a lock that the host needs before it can free anything.
const MOST_PAUSES: u32 = 1000;

/// Pauses after a failed allocation, if the thread is one of the library's and `pauses` so far are
/// not too many. Returns whether to try again.
#[cold]
pub(crate) fn wait_for_memory(pauses: u32) -> bool {
    let waits = pauses < MOST_PAUSES && LOCAL.with(|local| local.waits_for_memory.get());
    if waits {
        thread::sleep(PAUSE);
    }
    waits
}

/// The limit of the running governor, and `os::forks()` in the process that started it.
static GOVERNOR_LIMIT: Shared<Option<(Arc<MemoryLimit>, u32)>> = Shared::new(None);

pub(crate) fn set_governor_limit(limit: Option<Arc<MemoryLimit>>) {
    *GOVERNOR_LIMIT.lock() = limit.map(|limit| (limit, os::forks()));
}

pub(crate) fn governor_limit() -> Option<Arc<MemoryLimit>> {
    GOVERNOR_LIMIT.lock().clone().filter(|(_, forks)| *forks == os::forks()).map(|(limit, _)| limit)
}

/// The level at which a governor with this limit stops requests: 85%.
pub(crate) fn stop_level(limit: u64) -> u64 {
    (u128::from(limit) * 85 / 100) as u64
}

/// Whether this many more bytes can be had now: from the allocator, and under the limits of the
/// container and the governor. Call it as the library.
pub(crate) fn has_room(bytes: u64) -> bool {
    fits_under(bytes, |limit| limit)
}

/// As [`has_room`], and taking the bytes would leave the process below the level at which requests
/// are stopped. It is for what a report can do without.
#[cfg(feature = "stacks")]
pub(crate) fn has_room_to_spare(bytes: u64) -> bool {
    fits_under(bytes, stop_level)
}

fn fits_under(bytes: u64, usable: fn(u64) -> u64) -> bool {
    let fits = |limit: &MemoryLimit| {
        let usage = limit.usage().ok().flatten();
        usage.is_none_or(|usage| usage.saturating_add(bytes) <= usable(limit.bytes))
    };
    // The allocator is asked first, since reading the limits takes a little memory itself.
    can_allocate(bytes)
        && governor_limit().is_none_or(|limit| fits(&limit))
        && MemoryLimit::of_container().ok().flatten().is_none_or(|limit| fits(&limit))
}

fn can_allocate(bytes: u64) -> bool {
    let waits = LOCAL.with(|local| local.waits_for_memory.take());
    let mut block = Vec::<u8>::new();
    let is_granted = block.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX)).is_ok();
    black_box(block);
    LOCAL.with(|local| local.waits_for_memory.set(waits));
    is_granted
}
