//! The library's own allocations while memory is short.
//!
//! A failed allocation aborts the process. A host may be ready for its own to fail, but not for those
//! of a thread that it doesn't know about. So the library's threads wait for memory to come back.

use super::local::LOCAL;
use std::hint::black_box;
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

/// Whether a block of this size can be had now. Call it as the library.
pub(crate) fn has_room(bytes: u64) -> bool {
    let waits = LOCAL.with(|local| local.waits_for_memory.take());
    let mut block = Vec::<u8>::new();
    let has_room = block.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX)).is_ok();
    black_box(block);
    LOCAL.with(|local| local.waits_for_memory.set(waits));
    has_room
}
