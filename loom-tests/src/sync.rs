//! The names of the library's `sync.rs`, from loom.

pub(crate) use loom::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU32, AtomicUsize};
pub(crate) use loom::sync::atomic::{Ordering, fence};

pub(crate) const fn sized(_real: usize, model: usize) -> usize {
    model
}

pub(crate) fn pause(_attempt: u32) {
    loom::thread::yield_now();
}

macro_rules! constructor {
    ($($function:tt)*) => { $($function)* };
}

macro_rules! repeat {
    ($value:expr) => {
        std::array::from_fn(|_| $value)
    };
}

pub(crate) use {constructor, repeat};
