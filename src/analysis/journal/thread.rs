//! Which thread an event happened on.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const NAME_BYTES: usize = 63;

/// A thread's number and name. It is a plain copy: std's handle would keep the host's blocks
/// alive, and needs a destructor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thread {
    /// From 1, in the order of the threads' first events.
    pub(crate) id: u32,
    name: [u8; NAME_BYTES],
    name_len: u8,
}

/// Only has to give each thread a different number.
static NEXT_ID: AtomicU32 = AtomicU32::new(1);

thread_local! {
    static CURRENT: Cell<Option<Thread>> = const { Cell::new(None) };
}

impl Thread {
    pub(crate) fn new(id: u32, name: &str) -> Self {
        let name = &name.as_bytes()[..name.floor_char_boundary(NAME_BYTES)];
        let mut thread = Self { id, name: [0; NAME_BYTES], name_len: name.len() as u8 };
        thread.name[..name.len()].copy_from_slice(name);
        thread
    }

    pub(crate) fn current() -> Self {
        CURRENT.get().unwrap_or_else(|| {
            // Late in a thread's teardown std has destroyed its handle, and panics if asked. Our exit
            // hook is older than std's and runs first, unless the allocator is not installed.
            let ask = || catch_unwind(std::thread::current).ok();
            let handle = if crate::runtime::has_exited() { None } else { ask() };
            let name = handle.as_ref().and_then(|handle| handle.name());
            let thread = Self::new(NEXT_ID.fetch_add(1, Relaxed), name.unwrap_or(""));
            CURRENT.set(Some(thread));
            thread
        })
    }

    /// Empty if the thread has none.
    pub(crate) fn name(&self) -> &str {
        str::from_utf8(&self.name[..self.name_len.into()]).unwrap_or("")
    }
}
