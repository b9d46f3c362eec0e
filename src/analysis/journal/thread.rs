//! Which thread an event happened on.

use crate::runtime::this_thread;
use std::cell::Cell;

const NAME_BYTES: usize = 63;

/// A thread's number and name. It is a plain copy: std's handle would keep the host's blocks
/// alive, and needs a destructor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thread {
    /// From 1, as in a snapshot.
    pub(crate) id: u32,
    name: [u8; NAME_BYTES],
    name_len: u8,
}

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
            let (id, name) = this_thread();
            let thread = Self::new(id as u32, name.as_deref().unwrap_or(""));
            CURRENT.set(Some(thread));
            thread
        })
    }

    /// Empty if the thread has none.
    pub(crate) fn name(&self) -> &str {
        str::from_utf8(&self.name[..self.name_len.into()]).unwrap_or("")
    }
}
