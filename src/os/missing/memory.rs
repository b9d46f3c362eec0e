//! For a system that is not asked about its memory.

use crate::os::SystemHeap;

pub(crate) fn resident() -> Option<u64> {
    None
}

pub(crate) fn peak_resident() -> Option<u64> {
    None
}

pub(crate) fn stack_left() -> Option<usize> {
    None
}

pub(crate) fn system_heap() -> Option<SystemHeap> {
    None
}
